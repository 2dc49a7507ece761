use std::ops::ControlFlow;

use span_restore::Code::{DigestMismatch, Limit, SourceMissing};
use span_restore::*;

use crate::scene::*;

const MIB: u64 = 1 << 20;

/// Has a record of this many bytes at every seq.
struct Endless(usize);

impl LedgerSource for Endless {
    fn read_records(
        &self,
        range: &SpanRange,
        visit: &mut dyn FnMut(Record<'_>) -> ControlFlow<()>,
    ) -> Result<(), SourceError> {
        let bytes = vec![b'x'; self.0];
        let _ =
            (range.seq_start..=range.seq_end).try_for_each(|seq| visit(Record::new(seq, &bytes)));
        Ok(())
    }
}

fn within(max_bytes: u64) -> RestoreOptions {
    RestoreOptions::new().max_bytes(max_bytes)
}

#[track_caller]
fn check_refused_untouched(options: RestoreOptions, spans: &[Span], cause: LossCause) {
    let (shards, ledger) = (Counted::new(NoSource), Counted::new(Endless(1)));
    let result = options.restore(&ask(spans), &shards, &ledger);
    check(&result, Mode::C, &[], &[Limit]);
    assert_eq!(causes(&result), vec![cause; spans.len()]);
    assert_eq!((shards.calls.get(), ledger.calls.get()), (0, 0));
    assert!(verify(&ask(spans), &result).is_verified());
}

#[test]
fn the_65th_span_is_one_too_many_unless_allowed() {
    let spans: Vec<_> = (0..65).map(|seq| pin(&format!("n{seq}"), seq..=seq, "x")).collect();
    check(&restore(&ask(&spans[..64]), &NoSource, &Endless(1)), Mode::B, &["x"; 64], &[]);
    check_refused_untouched(
        RestoreOptions::new(),
        &spans,
        LossCause::TooManySpans { spans: 65, limit: 64 },
    );
    let raised = RestoreOptions::new().max_spans(65);
    check(&raised.restore(&ask(&spans), &NoSource, &Endless(1)), Mode::B, &["x"; 65], &[]);
}

#[test]
fn declared_bytes_are_summed_and_an_inverted_range_earns_no_credit() {
    let of = |start, end| declaring(start, end, pin("n", 1..=1, "x"));
    let mut spans = vec![of(0, MIB), of(MIB, 4 * MIB), of(9 * MIB, 0)];
    check(&restore(&ask(&spans), &NoSource, &Endless(1)), Mode::B, &["x"; 3], &[]);
    spans.push(of(0, 1));
    let cause = LossCause::TooManyBytesDeclared { declared: 4 * MIB + 1, limit: 4 * MIB };
    check_refused_untouched(RestoreOptions::new(), &spans, cause);
}

#[test]
fn the_sum_cannot_overflow_and_a_vast_claim_is_not_allocated() {
    let spans = [u64::MAX, 2].map(|end| declaring(0, end, pin("n", 1..=1, "x")));
    for limit in [4 * MIB, u64::MAX] {
        let cause = LossCause::TooManyBytesDeclared { declared: u64::MAX, limit };
        check_refused_untouched(within(limit), &spans, cause);
    }
    check(
        &within(u64::MAX).restore(&ask(&spans[..1]), &NoSource, &Endless(1)),
        Mode::B,
        &["x"],
        &[],
    );
}

#[test]
fn declaring_64_bytes_over_a_gibibyte_reads_one_record_past_the_limit() {
    let ledger = Counted::new(Endless(1024));
    let spans = [pin("fine", 0..=0, [b'x'; 1024]), pin("vast", 1..=MIB, [b'x'; 64])];
    let result = restore(&ask(&spans), &NoSource, &ledger);
    check(&result, Mode::C, &[], &[Limit]);
    assert_eq!(causes(&result), vec![LossCause::TooManyBytesStored { limit: 4 * MIB }; 2]);
    assert_eq!(ledger.bytes.get() as u64, 4 * MIB + 1024);
}

#[test]
fn records_that_fail_their_digest_count_too() {
    let ledger = Counted::new(Endless(10));
    let result = within(100).restore(&ask(&vec![pin("n", 1..=9, "y"); 64]), &NoSource, &ledger);
    check(&result, Mode::C, &[], &[Limit]);
    assert_eq!((ledger.calls.get(), ledger.bytes.get()), (2, 110));
}

#[test]
fn shards_and_records_share_the_limit_to_the_byte() {
    let (a, b) = (declaring(0, 1, pin("a", 1..=1, "aaa")), declaring(1, 2, pin("b", 2..=2, "bbb")));
    let (shards, ledger) = (shards(&[(&a, "aaa")]), ledger(&[(2, "bbb")]));
    check(&within(6).restore(&ask([&a, &b]), &shards, &ledger), Mode::B, &["aaa", "bbb"], &[]);
    check(&within(6).restore(&ask([&b, &a]), &shards, &ledger), Mode::B, &["bbb", "aaa"], &[]);
    check(&within(5).restore(&ask([&a, &b]), &shards, &ledger), Mode::C, &[], &[Limit]);
    check(&within(5).restore(&ask([&b, &a]), &shards, &ledger), Mode::C, &[], &[Limit]);
}

#[test]
fn a_wrong_shard_of_any_size_leaves_the_whole_limit_to_the_ledger() {
    let span = pin("n", 1..=1, "one");
    for wrong in ["onE", "far too long"] {
        let shards = shards(&[(&span, wrong), (&span, wrong)]);
        let result = within(3).restore(&ask([&span]), &shards, &ledger(&[(1, "one")]));
        check(&result, Mode::B, &["one"], &[DigestMismatch]);
    }
}

#[test]
fn a_long_shard_under_another_label_is_no_reason_to_raise_the_limit() {
    let span = pin("n", 1..=1, "one");
    let other = declaring(0, 3, pin("n", 1..=1, "far too long"));
    let result = within(3).restore(&ask([&span]), &shards(&[(&other, "far too long")]), &NoSource);
    check(&result, Mode::C, &[], &[DigestMismatch, SourceMissing]);
}

#[test]
fn a_record_stored_twice_counts_once_against_the_limit() {
    let ledger = careless(&[(1, "a"), (2, "b"), (1, "a"), (2, "b")]);
    check(
        &within(2).restore(&ask([&pin("n", 1..=2, "ab")]), &NoSource, &ledger),
        Mode::B,
        &["ab"],
        &[],
    );
}

#[test]
fn a_source_that_ignores_the_break_cannot_undo_the_limit() {
    let ledger = careless(&[(1, "long"), (2, "b")]);
    check(
        &within(2).restore(&ask([&pin("n", 1..=2, "b")]), &NoSource, &ledger),
        Mode::C,
        &[],
        &[Limit],
    );
}

#[test]
fn empty_records_cost_nothing() {
    check(
        &within(0).restore(&ask([&pin("n", 1..=MIB, "")]), &NoSource, &Endless(0)),
        Mode::B,
        &[""],
        &[],
    );
}

#[test]
fn the_ledger_in_memory_hands_over_only_what_was_asked_for() {
    let records: Vec<_> = (0..10_000).rev().map(|seq| (seq, "x")).collect();
    let ledger = Counted::new(ledger(&records));
    check(
        &restore(&ask([&pin("n", 5000..=5002, "xxx")]), &NoSource, &ledger),
        Mode::B,
        &["xxx"],
        &[],
    );
    assert_eq!(ledger.bytes.get(), 3);
}
