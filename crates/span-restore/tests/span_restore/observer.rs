use std::sync::mpsc;

use serde_json::{Value, json};
use span_restore::*;

use crate::scene::*;

fn events(options: RestoreOptions, request: &RestoreRequest, shards: &MemoryShards) -> Vec<Value> {
    let (sender, receiver) = mpsc::channel();
    let options = options.observer(move |event| sender.send((event.name(), json!(event))).unwrap());
    let _ = options.restore(request, shards, &ledger(&[(1, "one")]));
    receiver
        .try_iter()
        .inspect(|(name, event)| assert_eq!(event["event"], *name))
        .map(|(_, event)| event)
        .collect()
}

fn ended(restored: usize, missing: usize, mode: &str) -> Value {
    json!({
        "event": "vector_cortex_source_restored",
        "sessionId": "s",
        "restoredCount": restored,
        "missingCount": missing,
        "mode": mode,
    })
}

fn rejected(code: &str, mode: &str) -> Value {
    json!({ "event": "vector_cortex_restore_digest_rejected", "sessionId": "s", "code": code, "mode": mode })
}

#[test]
fn the_observer_hears_counts_modes_and_rejections_and_nothing_else() {
    let (span, gone) = (pin("n", 1..=1, "one"), pin("gone", 2..=2, "two"));
    let new = RestoreOptions::new;
    assert_eq!(events(new(), &ask([&span, &gone, &gone]), &shards(&[])), [ended(1, 2, "C")]);
    assert_eq!(
        events(new(), &ask([&span]), &shards(&[(&span, "onE")])),
        [ended(1, 0, "B"), rejected("HEAL_RESTORE_DIGEST_MISMATCH", "B")]
    );
    assert_eq!(
        events(new().max_spans(0), &ask([&span]), &shards(&[])),
        [ended(0, 1, "C"), rejected("HEAL_RESTORE_LIMIT", "C")]
    );
}

#[test]
fn an_observer_that_panics_does_not_change_the_result() {
    let options = RestoreOptions::new().observer(|_| panic!("metrics are down"));
    let result =
        options.restore(&ask([&pin("n", 1..=1, "one")]), &NoSource, &ledger(&[(1, "one")]));
    check(&result, Mode::B, &["one"], &[]);
}
