//! A pack means what serde_json reads in it and stays in its folder. A signature fits no other pack.
#![no_main]

use std::path::{Component, Path};
use std::sync::LazyLock;

use audit_pack::{PackBytes, PackChecker, PublicKey};
use evidence_fuzz::fixture;
use serde_json::Value;

static KEY: LazyLock<PublicKey> =
    LazyLock::new(|| PublicKey::from_openssh(fixture("stored/v1/key.pub")).unwrap());

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    if let Some(named) = PublicKey::named_in(input) {
        let unsigned = PackBytes::new("never signed");
        assert!(![&named, &KEY].iter().any(|key| key.verify(&unsigned, input).is_verified()));
    }
    let Ok(pack) = PackBytes::new(input).parse() else { return };
    assert_eq!(pack.bytes().as_bytes(), input);
    assert_eq!(pack.checksums().matches('\n').count(), pack.entries().len());
    assert_eq!(PackChecker::new(&pack).finish().missing.len(), pack.entries().len());
    for entry in pack.entries() {
        let path = entry.path.as_str();
        assert!(Path::new(path).components().all(|part| matches!(part, Component::Normal(_))));
        assert_eq!(pack.entry(path), Some(entry));
    }

    // It refuses some fields that a pack's reader skips, such as a huge number.
    let Ok(twin) = serde_json::from_slice::<Value>(input) else { return };
    assert_eq!(twin["session_id"], pack.summary().session_id);
    let listed = twin["entries"].as_array().unwrap();
    assert_eq!(listed.len(), pack.entries().len());
    for theirs in listed {
        let ours = pack.entry(theirs["path"].as_str().unwrap()).unwrap();
        assert_eq!(theirs["bytes"], ours.bytes);
        assert!(theirs["sha256"].as_str().unwrap().eq_ignore_ascii_case(&ours.sha256.to_string()));
    }
});
