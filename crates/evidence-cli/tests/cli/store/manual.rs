//! The commands of docs/store.md and docs/store-format.md, run as they are written.

use super::{A, SECRET, User};
use crate::manual::script_of;

#[test]
#[ignore = "needs jq and sqlite3"]
fn the_stores_pages() {
    let user = User::new();
    user.say(A, &format!("Use {SECRET}"));
    let follow = |page| {
        let start =
            r#"set -e; unset EVIDENCE_STORE EVIDENCE_KEY_FILE; PATH="${EVIDENCE%/*}:$PATH""#;
        user.sh(&format!("{start}\n{}", script_of(page))).exits(0)
    };
    follow("store.md").says("1 new").says("bytes were erased").says("nothing to erase");
    follow("store-format.md").says("\tturn\t").says("\tpieces_erased\t");
}
