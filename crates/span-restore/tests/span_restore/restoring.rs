use std::ops::RangeInclusive;
use std::sync::Arc;

use span_restore::Code::{DigestMismatch, RangeMismatch, SourceMissing};
use span_restore::*;

use crate::scene::*;

#[test]
fn an_empty_request_is_mode_a() {
    check(&restore(&ask([]), &NoSource, &NoSource), Mode::A, &[], &[]);
}

#[test]
fn a_good_shard_spares_the_ledger() {
    let span = pin("n", 1..=1, "one");
    let ledger = Counted::new(ledger(&[(1, "one")]));
    let result = restore(&ask([&span]), &shards(&[(&span, "one")]), &ledger);
    check(&result, Mode::A, &["one"], &[]);
    assert_eq!((result.restored[0].source, ledger.calls.get()), (Source::ExactShard, 0));
}

#[test]
fn spans_come_back_in_request_order_from_either_source() {
    let spans = [pin("c", 3..=3, "c"), pin("x", 9..=9, "x"), pin("ab", 1..=2, "ab")];
    let ledger = ledger(&[(1, "a"), (2, "b")]);
    let result = restore(&ask(&spans), &shards(&[(&spans[0], "c")]), &ledger);
    check(&result, Mode::C, &["c", "ab"], &[SourceMissing]);
    assert_eq!(result.restored[1].source, Source::LedgerScan);
    assert_eq!(result.missing[0].node_id, "x");
    assert_eq!(causes(&result), [neither(ShardMiss::Absent, LedgerMiss::Absent)]);
}

#[test]
fn bytes_that_are_not_text_come_back_verbatim() {
    let bytes = b"\xef\xbb\xbf\xff\0\r\n\xc3";
    let mut ledger = MemoryLedger::new();
    ledger.insert("s", Record::new(1, &bytes[..2]));
    ledger.insert("s", Record::new(2, &bytes[2..]));
    assert_eq!(
        restore(&ask([&pin("n", 1..=2, bytes)]), &NoSource, &ledger).restored[0].bytes,
        bytes
    );
}

#[test]
fn a_shard_must_have_the_range_in_all_five_parts() {
    let span = pin("n", 1..=2, "ab");
    for range in [
        SpanRange::new("t", 1..=2, 0..2),
        SpanRange::new("s", 0..=2, 0..2),
        SpanRange::new("s", 1..=3, 0..2),
        SpanRange::new("s", 1..=2, 1..2),
        SpanRange::new("s", 1..=2, 0..3),
    ] {
        let shards = shards(&[(&Span::new("n", range, span.digest), "ab")]);
        check(&restore(&ask([&span]), &shards, &NoSource), Mode::C, &[], &[SourceMissing]);
    }
}

#[test]
fn a_damaged_shard_is_reported_even_when_the_ledger_makes_up_for_it() {
    let span = pin("n", 1..=1, "one");
    let shards = shards(&[(&span, "onE")]);
    let result = restore(&ask([&span]), &shards, &ledger(&[(1, "one")]));
    check(&result, Mode::B, &["one"], &[DigestMismatch]);
    assert_eq!(result.restored[0].rejected_shard, Some(ShardMiss::Damaged));

    let result = restore(&ask([&span]), &shards, &ledger(&[(1, "onE")]));
    check(&result, Mode::C, &[], &[DigestMismatch, SourceMissing]);
    assert_eq!(causes(&result), [neither(ShardMiss::Damaged, LedgerMiss::OtherBytes)]);
}

#[test]
fn an_intact_copy_is_used_wherever_it_is_listed() {
    let (span, stale) = (pin("n", 1..=1, "one"), pin("n", 1..=1, "two"));
    let from = |stored: &[_]| restore(&ask([&span]), &shards(stored), &NoSource);
    check(&from(&[(&span, "onE"), (&span, "one")]), Mode::A, &["one"], &[DigestMismatch]);
    check(&from(&[(&span, "one"), (&span, "onE")]), Mode::A, &["one"], &[]);
    check(&from(&[(&stale, "two"), (&span, "one")]), Mode::A, &["one"], &[]);
}

#[test]
fn a_shard_under_another_label_is_not_used() {
    let span = pin("n", 1..=1, "one");
    for label in [Some(Sha256Digest::of(b"two")), None] {
        let mut shards = MemoryShards::new();
        shards.insert(span.range.clone(), label, "one");
        let result = restore(&ask([&span]), &shards, &NoSource);
        check(&result, Mode::C, &[], &[DigestMismatch, SourceMissing]);
        assert_eq!(causes(&result), [neither(ShardMiss::OtherLabel, LedgerMiss::Absent)]);
    }
}

#[test]
fn records_are_sorted_with_ties_kept_in_order_and_repeats_counted_once() {
    let records = [(9, "e"), (4, "c"), (1, "a"), (4, "d"), (4, "c"), (2, "a"), (9, "e"), (10, "!")];
    let request = ask([&pin("n", 1..=9, "aacde")]);
    check(&restore(&request, &NoSource, &careless(&records)), Mode::B, &["aacde"], &[]);
    check(&restore(&request, &NoSource, &ledger(&records)), Mode::B, &["aacde"], &[]);
}

#[test]
fn a_record_must_match_its_label_even_as_a_repeat_or_when_empty() {
    let wrong = Label::from(Sha256Digest::of(b"other"));
    for bad in [Record::new(1, b"a").label(wrong), Record::new(1, b"").label(Label::Malformed)] {
        let ledger = Careless {
            records: vec![Record::new(1, b"a"), bad, Record::new(2, b"b")],
            error: None,
        };
        let result = restore(&ask([&pin("n", 1..=2, "ab")]), &NoSource, &ledger);
        check(&result, Mode::C, &[], &[DigestMismatch, SourceMissing]);
        assert_eq!(
            causes(&result),
            [neither(ShardMiss::Absent, LedgerMiss::DamagedRecord { seq: 1 })]
        );
    }
}

#[test]
fn labels_may_be_bare_or_in_upper_case() {
    let digest = Sha256Digest::of(b"a");
    let upper = digest.to_string().to_uppercase();
    for text in [digest.to_string(), format!("sha256:{digest}"), format!("sha256:{upper}"), upper] {
        assert_eq!(Label::parse(&text), Label::Sha256(digest));
    }
    for text in ["", "sha256:", &format!("blake3:{digest}"), &format!("sha256:sha256:{digest}")] {
        assert_eq!(Label::parse(text), Label::Malformed);
    }
}

#[test]
fn offsets_never_slice_a_record() {
    let result = restore(&ask([&pin("n", 1..=1, "who")]), &NoSource, &ledger(&[(1, "whole")]));
    check(&result, Mode::C, &[], &[DigestMismatch, SourceMissing]);
}

#[test]
fn an_empty_span_still_needs_a_source() {
    let request = ask([&pin("n", 1..=1, "")]);
    check(&restore(&request, &NoSource, &NoSource), Mode::C, &[], &[SourceMissing]);
    check(&restore(&request, &NoSource, &ledger(&[(1, "")])), Mode::B, &[""], &[]);
}

#[test]
fn the_ledger_is_not_asked_for_an_inverted_range() {
    let ledger = Counted::new(ledger(&[(1, "a"), (2, "b")]));
    let result = restore(&ask([&pin("n", RangeInclusive::new(2, 1), "ab")]), &NoSource, &ledger);
    check(&result, Mode::C, &[], &[SourceMissing]);
    assert_eq!(ledger.calls.get(), 0);
}

#[test]
fn the_widest_range_finds_the_first_and_last_seq() {
    let ledger = ledger(&[(u64::MAX, "z"), (0, "a")]);
    check(
        &restore(&ask([&pin("n", 0..=u64::MAX, "az")]), &NoSource, &ledger),
        Mode::B,
        &["az"],
        &[],
    );
}

#[test]
fn no_source_is_asked_for_a_span_of_another_session() {
    let span = pin("n", 1..=1, "one");
    let (shards, ledger) =
        (Counted::new(shards(&[(&span, "one")])), Counted::new(ledger(&[(1, "one")])));
    let result = restore(&RestoreRequest::new("t", [span]), &shards, &ledger);
    check(&result, Mode::C, &[], &[RangeMismatch]);
    assert_eq!(causes(&result), [LossCause::OtherSession { session_id: "s".into() }]);
    assert_eq!((shards.calls.get(), ledger.calls.get()), (0, 0));
}

#[test]
fn a_ledger_that_fails_midway_counts_as_absent_and_keeps_its_error() {
    let ledger = Careless { error: Some("disk\x1b[2J \"gone\""), ..careless(&[(1, "a")]) };
    let result = restore(&ask([&pin("n\n", 1..=2, "ab")]), &NoSource, &ledger);
    check(&result, Mode::C, &[], &[SourceMissing]);
    assert_eq!(
        result.missing[0].to_string(),
        r#"node "n\n" is missing: no shard has its range, and the ledger could not be read"#
    );
    let [failure] = &result.source_failures[..] else { panic!("{result:?}") };
    assert!(failure.error.is::<std::io::Error>());
    assert_eq!(
        failure.to_string(),
        r#"the ledger could not be read for node "n\n": disk\u{1b}[2J \"gone\""#
    );
}

#[test]
fn a_ledger_that_fails_after_the_last_record_costs_nothing() {
    let ledger = Careless { error: Some("gone"), ..careless(&[(1, "a")]) };
    let result = restore(&ask([&pin("n", 1..=1, "a")]), &NoSource, &ledger);
    check(&result, Mode::B, &["a"], &[]);
    assert_eq!(result.source_failures.len(), 1);
}

#[test]
fn sources_may_be_optional_boxed_or_shared() {
    let spans = [pin("a", 1..=1, "a"), pin("b", 2..=2, "b")];
    let boxed: Box<dyn ShardSource> = Box::new(shards(&[(&spans[0], "a")]));
    let shared = Arc::new(ledger(&[(2, "b")]));
    check(&restore(&ask(&spans), &Some(&boxed), &Some(shared)), Mode::B, &["a", "b"], &[]);
    check(&restore(&ask(&spans), &boxed, &None::<MemoryLedger>), Mode::C, &["a"], &[SourceMissing]);
}

#[test]
fn debug_output_leaves_out_the_bytes() {
    let span = pin("n", 1..=1, "secret");
    let (shards, ledger) = (shards(&[(&span, "secret")]), ledger(&[(1, "secret")]));
    let shown = format!("{:?} {shards:?} {ledger:?}", restore(&ask([&span]), &shards, &ledger));
    assert!(shown.contains("6 bytes") && !shown.contains("secret") && !shown.contains("115, 101"));
}
