//! `Display`, `FromStr` and serde.

use audit_pack::{EntryPath, Pack};

use crate::scene::Scene;

#[test]
fn a_pack_prints_as_the_bytes_that_it_was_parsed_from() {
    let text = format!("\u{feff}{}\r\n", Scene::with(&[("a", "1")]).create());
    assert_eq!(text.parse::<Pack>().unwrap().to_string(), text);
    assert_eq!("a/b\n".parse::<EntryPath>().unwrap().as_str(), "a/b\n");
}

#[cfg(feature = "sign")]
#[test]
fn keys_and_fingerprints_parse_back() {
    use audit_pack::{Fingerprint, PublicKey};

    let key: PublicKey = crate::keys::PUBLIC.parse().unwrap();
    assert_eq!(key.to_string(), crate::keys::PUBLIC.trim_end());
    let text = key.fingerprint().to_string();
    assert_eq!(text.parse::<Fingerprint>().unwrap(), key.fingerprint());
    for other in [&text[..40], &text[7..], &format!("SHA512:{}", "A".repeat(86))] {
        assert!(other.parse::<Fingerprint>().is_err());
    }
}

#[cfg(feature = "serde")]
mod serde {
    use std::ffi::OsStr;
    use std::os::unix::ffi::OsStrExt;

    use audit_pack::{Pack, VerifyReport};
    use serde_json::{Value, from_value, json, to_value};

    use crate::scene::Scene;

    #[test]
    fn a_pack_is_the_object_in_its_file_and_is_checked_on_the_way_back() {
        let pack = Scene::with(&[("a", "1"), ("b", "2")]).create();
        let value = to_value(&pack).unwrap();
        assert_eq!(value, pack.to_string().parse::<Value>().unwrap());
        assert_eq!(from_value::<Pack>(value.clone()).unwrap().digest(), pack.digest());
        for (field, bad) in [
            ("/entries/0/path", json!("../a")),
            ("/entries/0/path", json!("b")),
            ("/schema_version", json!(2)),
        ] {
            let mut value = value.clone();
            *value.pointer_mut(field).unwrap() = bad;
            assert!(from_value::<Pack>(value).is_err(), "{field}");
        }
    }

    #[test]
    fn a_report_keeps_its_field_names_and_every_name_exactly() {
        let scene = Scene::sealed(&[("a", "1"), ("b", "")]);
        scene.append("a", "2");
        scene.remove("b");
        scene.link("B", "a");
        scene.put(OsStr::from_bytes(b"\xe9"), "");
        let grown = json!({"grown": {"listed": 1, "found": 2}});
        let expected = json!({
            "mismatches": [{"path": "a", "reason": grown, "hint": null}],
            "missing": [{"path": "b", "hint": {"letter_case": "B"}}],
            "unaccounted": [
                {"path": "B", "kind": "symlink"},
                {"path": {"Unix": [0xe9]}, "kind": "file"},
            ],
        });
        assert_eq!(to_value(scene.verify()).unwrap(), expected);
        assert_eq!(from_value::<VerifyReport>(expected).unwrap(), scene.verify());
    }

    #[cfg(feature = "sign")]
    #[test]
    fn a_verdict_names_a_key_by_its_fingerprint() {
        let key = audit_pack::PublicKey::from_openssh(crate::keys::PUBLIC).unwrap().fingerprint();
        let verdict = audit_pack::SignatureVerdict::OtherKey(key);
        assert_eq!(to_value(&verdict).unwrap(), json!({"other_key": key.to_string()}));
    }
}
