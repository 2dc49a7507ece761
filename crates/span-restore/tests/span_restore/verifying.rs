use proptest::prelude::*;
use span_restore::Code::{DigestMismatch, RangeMismatch};
use span_restore::*;

use crate::scene::*;

/// Nodes `a` and `b` come back, and `x` and `y` do not.
fn scene() -> (RestoreRequest, RestoreResult) {
    let request = ask(&[
        pin("a", 1..=1, "a"),
        pin("x", 8..=8, "x"),
        pin("b", 2..=2, "b"),
        pin("y", 9..=9, "y"),
    ]);
    let result = restore(&request, &NoSource, &ledger(&[(1, "a"), (2, "b")]));
    (request, result)
}

#[track_caller]
fn check_fails(alter: impl FnOnce(&mut RestoreResult), codes: &[Code], findings: &[&str]) {
    let (request, mut result) = scene();
    alter(&mut result);
    let report = verify(&request, &result);
    assert_eq!(report.findings.iter().map(Finding::to_string).collect::<Vec<_>>(), findings);
    assert_eq!(report.codes(), codes);
    assert!(!report.is_verified() && !report.is_complete() && report.insertable().is_empty());
}

#[test]
fn an_honest_loss_is_verified_but_not_complete() {
    let (request, result) = scene();
    let report = verify(&request, &result);
    assert!(report.is_verified() && !report.is_complete());
    assert_eq!(report.insertable(), result.restored);
}

#[test]
fn one_altered_byte_holds_back_every_span() {
    let altered = r#"the bytes of node "b" do not match their digest"#;
    check_fails(|result| result.restored[1].bytes[0] ^= 1, &[DigestMismatch], &[altered]);
}

#[test]
fn other_bytes_with_their_own_digest_are_not_the_pinned_ones() {
    let replace = |result: &mut RestoreResult| {
        result.restored[1].bytes = b"B".to_vec();
        result.restored[1].digest = Sha256Digest::of(b"B");
    };
    let finding = r#"node "b" is neither restored as pinned nor missing, in its turn"#;
    check_fails(replace, &[RangeMismatch], &[finding]);
}

#[test]
fn spans_dropped_repeated_renamed_or_reordered_fail() {
    let count = |listed| format!("the result lists {listed} spans for a request of 4");
    let turn =
        |node| format!("node \"{node}\" is neither restored as pinned nor missing, in its turn");
    let codes = &[RangeMismatch];
    check_fails(|result| result.restored.truncate(1), codes, &[&count(3)]);
    check_fails(|result| result.missing.truncate(1), codes, &[&count(3)]);
    check_fails(|result| result.restored.extend_from_within(..1), codes, &[&count(5)]);
    check_fails(|result| result.restored[1] = result.restored[0].clone(), codes, &[&turn("b")]);
    check_fails(|result| result.restored[1].node_id = "c".into(), codes, &[&turn("b")]);
    check_fails(|result| result.restored.reverse(), codes, &[&turn("a")]);
    check_fails(|result| result.missing.reverse(), codes, &[&turn("x")]);
}

#[test]
fn session_mode_and_loss_flag_must_agree() {
    let codes = &[RangeMismatch];
    let session = r#"the result names the session "t", which is not the request's"#;
    check_fails(|result| result.session_id = "t".into(), codes, &[session]);
    let mode = "the result states mode B, but its spans make it C";
    check_fails(|result| result.mode = Mode::B, codes, &[mode]);
    let flag = "the result states no loss, but spans are missing";
    check_fails(|result| result.semantic_loss_stated = false, codes, &[flag]);
}

#[test]
fn a_whole_result_may_claim_neither_mode_a_for_the_ledger_nor_a_loss() {
    let request = ask([&pin("a", 1..=1, "a")]);
    let mut result = restore(&request, &NoSource, &ledger(&[(1, "a")]));
    assert!(verify(&request, &result).is_complete());
    (result.mode, result.semantic_loss_stated) = (Mode::A, true);
    assert_eq!(
        verify(&request, &result).findings,
        [
            Finding::WrongMode { stated: Mode::A, actual: Mode::B },
            Finding::WrongLossFlag { stated: true }
        ]
    );
}

#[test]
fn a_span_of_another_session_may_not_pass_as_restored() {
    let (mut request, result) = scene();
    request.spans[2].range.session_id = "t".into();
    assert_eq!(verify(&request, &result).findings, [Finding::Unaccounted { node_id: "b".into() }]);
}

#[test]
fn taking_the_findings_does_not_open_the_gate() {
    let (request, mut result) = scene();
    result.restored[0].bytes.clear();
    let mut report = verify(&request, &result);
    report.findings.clear();
    assert!(!report.is_verified() && report.insertable().is_empty());
}

/// Tries every way to deal the spans into the two lists.
fn interleaves(spans: &[Span], restored: &[RestoredSpan], missing: &[MissingSpan]) -> bool {
    let [span, rest @ ..] = spans else { return restored.is_empty() && missing.is_empty() };
    let is_restored = restored
        .first()
        .is_some_and(|first| (&first.node_id, first.digest) == (&span.node_id, span.digest));
    let is_missing = missing.first().is_some_and(|first| first.node_id == span.node_id);
    (is_restored && interleaves(rest, &restored[1..], missing))
        || (is_missing && interleaves(rest, restored, &missing[1..]))
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 2000, ..seeded() })]

    #[test]
    fn with_repeated_node_ids_exactly_the_interleavings_pass(
        picks in prop::collection::vec((0..2usize, 1..=2u64, 0..2usize), 1..8),
        swaps in prop::collection::vec((0..8usize, 0..8usize), 0..3),
    ) {
        let spans: Vec<_> = picks.iter().map(|&(node, seq, text)| pin(["m", "n"][node], seq..=seq, ["a", "b"][text])).collect();
        let mut request = ask(&spans);
        let result = restore(&request, &NoSource, &ledger(&[(1, "a"), (2, "b")]));
        for (one, other) in swaps {
            request.spans.swap(one % spans.len(), other % spans.len());
        }
        let expected = interleaves(&request.spans, &result.restored, &result.missing);
        prop_assert_eq!(verify(&request, &result).is_verified(), expected);
    }
}
