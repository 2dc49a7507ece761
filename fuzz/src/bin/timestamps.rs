//! Time stamps and their roots. Only a time and a digest that the authority signed are believed.
#![no_main]

use std::sync::LazyLock;

use evidence_fuzz::fixture;
use evidence_timestamp::{Roots, Sha256Digest, Stamp};
use serde_json::Value;

static ROOTS: LazyLock<Roots> =
    LazyLock::new(|| Roots::from_pem(fixture("timestamps/root.pem")).unwrap());
static CASES: LazyLock<Vec<Value>> =
    LazyLock::new(|| serde_json::from_slice(&fixture("timestamps/expected.json")).unwrap());
static HELLO: LazyLock<Stamp> =
    LazyLock::new(|| Stamp::from_der(fixture("timestamps/hello.tsr")).unwrap());

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let (stamped, other) = (Sha256Digest::of(b"hello"), Sha256Digest::of(b"never stamped"));
    if let Ok(roots) = Roots::from_pem(input) {
        let _ = HELLO.verify(stamped, &roots);
    }
    let Ok(stamp) = Stamp::from_der(input) else { return };
    assert!(stamp.verify(other, &ROOTS).is_err());
    if let Ok(time) = stamp.verify(stamped, &ROOTS) {
        assert!(CASES.iter().any(|case| case["valid"] == true && case["time"] == time.to_string()));
    }
});
