//! Packs with no folder.

use std::collections::BTreeMap;
use std::io::{self, Read};

use audit_pack::{ErrorKind, Pack, PackBuilder, PackChecker, Summary, VerifyOptions, VerifyReport};
use proptest::prelude::*;

use crate::scene::{MANIFEST, PACK, SIGNATURE, Scene, findings, paths, seeded};

fn builder() -> PackBuilder {
    PackBuilder::new(Summary::new("from-caller", "completed"))
}

fn build(files: &[(&str, &str)]) -> Pack {
    let mut builder = builder();
    files.iter().rev().for_each(|(name, text)| builder.add(name, text.as_bytes()).unwrap());
    builder.finish().unwrap()
}

fn check(pack: &Pack, files: &[(&str, &str)]) -> VerifyReport {
    let mut checker = PackChecker::new(pack);
    files.iter().rev().for_each(|(name, text)| checker.add(name, text.as_bytes()).unwrap());
    checker.finish()
}

#[test]
fn the_packs_own_files_are_excused_only_if_they_are_what_their_names_say() {
    let pack = build(&[("a", "1"), (PACK, "earlier"), (SIGNATURE, "earlier")]);
    assert_eq!(paths(&pack), ["a"]);
    let with = |copy: &str| findings(&check(&pack, &[("a", "1"), (PACK, copy), (SIGNATURE, "")]));
    assert_eq!(with(&pack.to_string()), [""; 0]);
    for other in ["", "{}", &format!("{pack} and more")] {
        assert_eq!(with(other), [format!("+ {PACK}")]);
    }
}

#[test]
fn a_manifest_gives_the_summary_and_contradicts_an_edited_one() {
    let files = [("manifest.json", MANIFEST)];
    let pack = build(&files);
    assert_eq!(pack.summary().session_id, "from-manifest");
    assert!(check(&pack, &files).is_strictly_verified());
    let edited = pack.to_string().replace("active", "completed").parse().unwrap();
    assert!(findings(&check(&edited, &files))[0].contains("the pack disagrees"));
}

#[test]
fn a_size_edited_in_the_pack_does_not_pass() {
    for size in ["0", "2", "4", "18446744073709551615"] {
        let text = build(&[("a", "abc")]).to_string().replace(": 3,", &format!(": {size},"));
        assert!(!check(&text.parse().unwrap(), &[("a", "abc")]).is_verified());
    }
}

#[test]
fn an_unsafe_or_repeated_name_is_refused() {
    let pack = build(&[("a", "")]);
    let (mut builder, mut checker) = (builder(), PackChecker::new(&pack));
    builder.add("a", io::empty()).and(checker.add("a", io::empty())).unwrap();
    for name in ["a", "", "/a", "./a", "../a", "b//c"] {
        assert_eq!(builder.add(name, io::empty()).unwrap_err().kind(), ErrorKind::InvalidName);
        assert_eq!(checker.add(name, io::empty()).unwrap_err().kind(), ErrorKind::InvalidName);
    }
}

#[test]
fn a_reader_that_fails_is_an_error_and_its_file_stays_missing() {
    let scene = Scene::with(&[]);
    let failing = || b"abc".chain(std::fs::File::open(scene.folder.path()).unwrap());
    let pack = build(&[("a", "abc")]);
    let mut checker = PackChecker::new(&pack);
    for error in [builder().add("a", failing()), checker.add("a", failing())] {
        assert!(error.unwrap_err().to_string().starts_with("a: cannot read"));
    }
    assert_eq!(findings(&checker.finish()), ["- a"]);
}

fn files() -> impl Strategy<Value = BTreeMap<String, String>> {
    prop::collection::btree_map("(a/|a-/){0,1}(a\\.|B|b)", "x?y?", 0..8)
}

proptest! {
    #![proptest_config(seeded(64))]

    #[test]
    fn packs_and_reports_equal_those_of_a_folder(sealed in files(), later in files()) {
        let [sealed, later] = [&sealed, &later].map(|files| {
            files.iter().map(|(name, text)| (&**name, &**text)).collect::<Vec<_>>()
        });
        let (pack, of_folder) = (build(&sealed), Scene::with(&sealed).create());
        prop_assert_eq!(pack.entries(), of_folder.entries());
        let expected = Scene::with(&later).folder.verify(&pack, &VerifyOptions::new()).unwrap();
        prop_assert_eq!(check(&pack, &later), expected);
    }
}
