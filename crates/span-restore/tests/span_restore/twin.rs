//! Compares the streaming join with a slow, plain one.

use proptest::prelude::*;
use span_restore::*;

use crate::scene::*;

fn plain_join(records: &[(u64, &str)], first: u64, last: u64) -> Option<String> {
    let mut kept = Vec::new();
    for record in records {
        if (first..=last).contains(&record.0) && !kept.contains(record) {
            kept.push(*record);
        }
    }
    kept.sort_by_key(|(seq, _)| *seq);
    (!kept.is_empty()).then(|| kept.iter().map(|(_, text)| *text).collect())
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 2000, ..seeded() })]

    #[test]
    fn any_ledger_joins_as_the_twin_does_and_fits_exactly_its_length(
        records in prop::collection::vec((0..6u64, prop::sample::select(&["", "a", "b", "ab", "ccc"][..])), 0..12),
        first in 0..4u64,
        last in 1..7u64,
    ) {
        let expected = plain_join(&records, first, last);
        let text = expected.as_deref().unwrap_or_default();
        let request = ask([&declaring(0, 0, pin("n", first..=last, text))]);
        for source in [&careless(&records) as &dyn LedgerSource, &ledger(&records)] {
            let within = |limit: usize| RestoreOptions::new().max_bytes(limit as u64).restore(&request, &NoSource, source);
            let result = within(text.len());
            prop_assert!(verify(&request, &result).is_verified());
            match &expected {
                Some(text) => check(&result, Mode::B, &[text], &[]),
                None => check(&result, Mode::C, &[], &[Code::SourceMissing]),
            }
            if !text.is_empty() {
                check(&within(text.len() - 1), Mode::C, &[], &[Code::Limit]);
            }
        }
    }
}
