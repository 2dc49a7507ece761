//! Checking one bundle against a ledger on a server, here an SQLite file.

use crate::measure::Bench;
use crate::measure::Work::Program;

const NAME: &str = "verify_on_ledger_of_1000_stores";
const CHECKPOINTS: u32 = 1_000;
const TURNS: u32 = 20;

/// Beside the same with 10 stores.
pub(crate) fn check_one_bundle(bench: &Bench) {
    if !bench.wants(&[NAME]) {
        return;
    }
    for _ in 0..TURNS {
        bench.run(&format!("evidence capture {}", bench.add_to_session(1, 10_000, "Go on.")));
    }
    bench.run(&format!(
        "evidence bundle {} --output one.evidence",
        crate::transcript::session_id(1)
    ));
    let [large, small] = [1_000, 10].map(|stores| {
        let file = format!("{stores}.sqlite");
        bench.run(&format!("evidence push {file}"));
        fill(&rusqlite::Connection::open(bench.path(&file)).unwrap(), stores);
        format!("evidence verify one.evidence --strict --key key.pub --ledger {file}")
    });
    bench.compare(
        NAME,
        21,
        |_| (),
        &[("ours", Program(&large)), ("with_10_stores", Program(&small))],
    );
}

/// Signing a million entries would take minutes. So the other rows are copies of a true one, filed under stores,
/// keys and sessions of their own, which is all that the indexes see.
fn fill(server: &rusqlite::Connection, stores: u32) {
    let label = |number: &str, bytes: u32| {
        format!(
            "unhex(printf('%08x', ({number}) * 2654435761 % 4294967296) || hex(zeroblob({bytes} - 4)))"
        )
    };
    let (store, session) = (format!("n / {CHECKPOINTS}"), format!("n / {TURNS}"));
    let (source, signer, store) = (label(&session, 10), label(&store, 32), label(&store, 16));
    let sql = format!(
        "PRAGMA journal_mode = OFF; PRAGMA cache_size = -200000; \
         WITH RECURSIVE numbers (n) AS \
             (SELECT {TURNS} UNION ALL SELECT n + 1 FROM numbers WHERE n + 1 < {stores} * {CHECKPOINTS}) \
         INSERT INTO _evidence_ledger (heard, seq, source, signer, store, entry) \
         SELECT 0, n % {CHECKPOINTS} + 1, {source}, {signer}, {store}, \
             (SELECT entry FROM _evidence_ledger LIMIT 1) FROM numbers"
    );
    server.execute_batch(&sql).unwrap();
}
