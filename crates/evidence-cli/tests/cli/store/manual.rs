//! The commands of docs/store.md, run as they are written.

use super::{A, SECRET, User};
use crate::manual::script_of;

#[test]
#[ignore = "needs jq"]
fn the_stores_page() {
    let user = User::new();
    user.say(A, &format!("Use {SECRET}"));
    let start = r#"set -e; unset EVIDENCE_STORE EVIDENCE_KEY_FILE; PATH="${EVIDENCE%/*}:$PATH""#;
    let ran = user.sh(&format!("{start}\n{}", script_of("store.md")));
    ran.exits(0).says("1 new").says("bytes were erased").says("anchor: signature");
}
