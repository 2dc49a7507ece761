//! The pack file: how it is written, and what is read.

use audit_pack::{EntryPath, Error, ErrorKind, Pack, PackBytes, Sha256Digest, Summary};
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::scene::{MANIFEST, PACK, Scene, options, paths, seeded, utf16};

const ABC: &str = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";

fn listing(paths: &[&str]) -> Value {
    let entries: Vec<_> =
        paths.iter().map(|path| json!({"path": path, "bytes": 3, "sha256": ABC})).collect();
    json!({
        "schema_version": 1, "session_id": "s", "generated_at": "then", "status": "active",
        "turn_count": 0, "event_count": 0, "entries": entries,
    })
}

fn parse(value: &Value) -> Result<Pack, Error> {
    PackBytes::new(value.to_string()).parse()
}

#[track_caller]
fn refused(bytes: impl Into<Vec<u8>>, kind: ErrorKind, cause: &str) {
    let error = PackBytes::new(bytes).parse().unwrap_err();
    assert_eq!(error.kind(), kind, "{error}");
    assert!(error.to_string().contains(cause), "{error}");
}

#[test]
fn a_pack_has_one_spelling() {
    let scene = Scene::with(&[("é\"\n", "abc"), ("z", "abc")]);
    let pack = scene.seal();
    let time = pack.generated_at();
    let shape = time.replace(|c: char| c.is_ascii_digit(), "0");
    assert_eq!(shape, "0000-00-00T00:00:00.000000000+00:00");
    let expected = format!(
        r#"{{
  "schema_version": 1,
  "session_id": "from-caller",
  "generated_at": "{time}",
  "status": "completed",
  "turn_count": 0,
  "event_count": 0,
  "entries": [
    {{
      "path": "z",
      "bytes": 3,
      "sha256": "{ABC}"
    }},
    {{
      "path": "é\"\n",
      "bytes": 3,
      "sha256": "{ABC}"
    }}
  ]
}}"#
    );
    assert_eq!(scene.read(PACK), expected);
    assert_eq!(pack.digest(), Sha256Digest::of(expected.as_bytes()));
    assert!(Scene::sealed(&[]).read(PACK).ends_with("\n  \"entries\": []\n}"));
}

#[test]
fn a_pack_as_people_save_it_gives_the_same_result_and_keeps_its_bytes() {
    let scene = Scene::sealed(&[("a", "abc"), ("manifest.json", MANIFEST)]);
    let clean = scene.read(PACK);
    let entries = scene.folder.read_pack().unwrap().parse().unwrap().entries().to_vec();
    let mut reordered: Value = serde_json::from_str(&clean).unwrap();
    reordered["entries"].as_array_mut().unwrap().reverse();
    reordered["entries"][0]["mode"] = json!(420);
    reordered["note"] = json!({"entries": []});
    for saved in [
        format!("\u{feff}{clean}"),
        format!("{clean}\n\n").replace('\n', "\r\n"),
        clean.replace(ABC, &ABC.to_uppercase()),
        reordered.to_string(),
    ] {
        scene.put(PACK, &saved);
        let pack = scene.folder.read_pack().unwrap().parse().unwrap();
        assert_eq!(pack.entries(), entries);
        assert_eq!(pack.bytes().as_bytes(), saved.as_bytes());
        assert_eq!(pack.digest(), Sha256Digest::of(saved.as_bytes()));
        scene.expect(&[]);
    }
}

#[test]
fn an_unsafe_or_repeated_path_makes_the_pack_invalid() {
    let invalid = |paths, cause| refused(listing(paths).to_string(), ErrorKind::InvalidPack, cause);
    invalid(&[""], "is empty");
    invalid(&["/a"], "is absolute");
    invalid(&["a\0b"], r#""a\0b" holds a NUL"#);
    invalid(&["a", "b", "a"], "\"a\" is listed twice");
    for path in [".", "..", "./a", "../a", "a/.", "a/..", "a/../b", "a/./b", "a//b", "a/"] {
        refused(listing(&[path]).to_string(), ErrorKind::InvalidPack, "component");
    }
    let odd = ["...", ".a", "C:", "a..", "a\\..\\b"];
    assert_eq!(paths(&parse(&listing(&odd)).unwrap()), odd);
}

#[test]
fn another_version_is_not_called_malformed() {
    let mut same_shape = listing(&["../a"]);
    same_shape["schema_version"] = json!(0);
    refused(same_shape.to_string(), ErrorKind::UnsupportedVersion, "schema_version 0");
    refused(
        r#"{"files":{},"schema_version":2}"#,
        ErrorKind::UnsupportedVersion,
        "schema_version 2",
    );
}

#[test]
fn a_malformed_pack_names_its_cause() {
    let invalid = |bytes: &[u8], cause| refused(bytes, ErrorKind::InvalidPack, cause);
    let clean = listing(&["a"]).to_string();
    let edited = |from, to: &str, cause| invalid(clean.replace(from, to).as_bytes(), cause);
    invalid(b" \n", "it is empty");
    invalid(&utf16(&clean), "not UTF-8 at byte 0");
    invalid(b"{\"x\":\"\xe9\"}", "not UTF-8 at byte 6");
    invalid(format!("{clean}{clean}").as_bytes(), "trailing characters");
    invalid(br#"[1,"s","then","active",0,0,[]]"#, "expected an object");
    edited("\"status\"", "\"state\"", "missing field `status`");
    edited("\"status\"", "\"entries\":[],\"status\"", "duplicate field `entries`");
    edited("\"bytes\":3", "\"bytes\":3,\"bytes\":4", "duplicate field `bytes`");
    edited("\"bytes\":3", "\"bytes\":-3", "expected u64");
    edited("\"entries\":[", &format!(r#""entries":[["b",3,"{ABC}"],"#), "expected an object");
    edited(ABC, &ABC[1..], "expected 64 hex digits");
}

#[test]
fn a_hostile_value_neither_floods_nor_steers_the_terminal() {
    let hostile = format!("\u{1b}[2J\u{202e}{}/", "é".repeat(100_000));
    let mut wrong_type = listing(&[]);
    wrong_type["turn_count"] = json!(hostile);
    for value in [wrong_type, listing(&[&hostile])] {
        let message = parse(&value).unwrap_err().to_string();
        assert!(message.len() < 500 && !message.contains(['\u{1b}', '\u{202e}']), "{message}");
    }
}

#[test]
fn deep_nesting_under_an_unknown_key_does_not_overflow_the_stack() {
    let nest = format!("{{\"x\":{}{},", "[".repeat(200_000), "]".repeat(200_000));
    let text = listing(&["a"]).to_string().replacen('{', &nest, 1);
    assert_eq!(paths(&PackBytes::new(text).parse().unwrap()), ["a"]);
}

#[test]
fn entries_are_found_by_their_exact_path() {
    let pack = parse(&listing(&["a/b", "a.b", "A"])).unwrap();
    assert_eq!(pack.entry("a/b").unwrap().sha256.to_string(), ABC);
    assert!(pack.entry("A").is_some() && pack.entry("a").is_none() && pack.entry("./A").is_none());
}

#[test]
fn changes_between_two_packs() {
    let scene = Scene::with(&[("a", "1"), ("c", "1"), ("d", "1"), ("e", "1"), ("z", "1")]);
    let earlier = scene.create();
    assert!(scene.create().changes_since(&earlier).is_empty());
    ["a", "z"].into_iter().for_each(|name| scene.remove(name));
    ["b", "c", "f"].into_iter().for_each(|name| scene.put(name, "2"));
    let changes = scene.create().changes_since(&earlier);
    let text = |paths: &[EntryPath]| paths.iter().map(EntryPath::as_str).collect::<String>();
    assert_eq!(
        [&changes.added, &changes.removed, &changes.changed].map(|it| text(it)),
        ["bf", "az", "c"]
    );
    assert!(!changes.is_empty());
}

#[test]
fn checksum_lines_escape_what_sha256sum_escapes() {
    let pack = parse(&listing(&["-", "-x", "a\nb", "a\r", "a\\n", "d/-"])).unwrap();
    let expected = "#  ./-\n#  -x\n\\#  a\\nb\n\\#  a\\r\n\\#  a\\\\n\n#  d/-\n";
    assert_eq!(pack.checksums(), expected.replace('#', ABC));
}

proptest! {
    #![proptest_config(seeded(64))]

    #[test]
    fn what_is_written_parses_back(
        id in any::<String>(),
        status in "[\\x00-\\x7f]{0,8}",
        counts in any::<(u64, u64)>(),
        names in prop::collection::btree_set("[^/\\x00.]{1,8}|[\\x01-\\x2d\\\\]{1,8}", 0..5),
    ) {
        let scene = Scene::with(&[]);
        names.iter().for_each(|name| scene.put(name, name));
        let mut summary = Summary::new(id, status);
        (summary.turn_count, summary.event_count) = counts;
        let pack = scene.folder.create(&options().fallback_summary(summary.clone())).unwrap().pack;
        let parsed = pack.bytes().clone().parse().unwrap();
        prop_assert_eq!(parsed.summary(), &summary);
        prop_assert_eq!(parsed.entries(), pack.entries());
        prop_assert_eq!(paths(&parsed), Vec::from_iter(&names));
    }
}

proptest! {
    #![proptest_config(seeded(2000))]

    #[test]
    fn a_damaged_pack_is_refused_or_read_as_any_json_reader_would(
        edits in prop::collection::vec((any::<prop::sample::Index>(), any::<u8>()), 1..3),
    ) {
        let mut bytes = listing(&["a/b.c", "a/b.d"]).to_string().into_bytes();
        for (index, byte) in edits {
            *index.get_mut(&mut bytes) = byte;
        }
        if let Ok(pack) = PackBytes::new(bytes.clone()).parse() {
            let value: Value = serde_json::from_slice(&bytes).unwrap();
            prop_assert_eq!(value["entries"].as_array().unwrap().len(), pack.entries().len());
            for stored in value["entries"].as_array().unwrap() {
                let entry = pack.entry(stored["path"].as_str().unwrap()).unwrap();
                prop_assert_eq!(Some(entry.bytes), stored["bytes"].as_u64());
                prop_assert_eq!(entry.sha256.to_string(), stored["sha256"].as_str().unwrap().to_lowercase());
            }
        }
    }

    #[test]
    fn an_accepted_path_stays_inside_the_folder(path in "[a./\\x00]{0,7}") {
        let normal = |part| matches!(part, std::path::Component::Normal(_));
        let as_path = std::path::Path::new(&path);
        let rebuilt: std::path::PathBuf = as_path.components().collect();
        let is_safe = as_path.components().all(normal) && rebuilt.to_str() == Some(&path);
        let expected = is_safe && !path.is_empty() && !path.contains('\0');
        prop_assert_eq!(parse(&listing(&[&path])).is_ok(), expected);
    }
}
