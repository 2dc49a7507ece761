use std::fs;
use std::ops::Bound::{Excluded, Included, Unbounded};

use evidence_session::{ErrorKind, FindingKind, VerifyOptions, Writer, verify};

use crate::scene::Scene;

#[test]
fn every_kind_of_range_selects_what_it_says_or_is_refused() {
    let scene = Scene::new();
    scene.record("1\n2\n3\n");
    let mut session = scene.open();
    let mut export = |seqs| {
        let mut bytes = Vec::new();
        let done = session.export(&Writer::default(), seqs, &mut bytes);
        done.map(|()| String::from_utf8(bytes).unwrap()).map_err(|error| error.kind())
    };
    assert_eq!(export((Excluded(1), Unbounded)).unwrap(), "2\n3\n");
    assert_eq!(export((Unbounded, Excluded(3))).unwrap(), "1\n2\n");
    for seqs in [
        (Included(0), Included(1)),
        (Included(2), Excluded(2)),
        (Included(4), Unbounded),
        (Excluded(u64::MAX), Unbounded),
        (Unbounded, Included(u64::MAX)),
    ] {
        assert_eq!(export(seqs), Err(ErrorKind::InvalidInput), "{seqs:?}");
    }
}

#[test]
fn an_unsealed_session_with_no_finding_is_still_not_verified() {
    let scene = Scene::new();
    scene.record("1\n");
    let verdict = verify(&scene.folder, &VerifyOptions::new()).unwrap();
    assert!(verdict.findings.is_empty() && !verdict.is_verified());
}

#[test]
fn a_sealed_log_that_changes_after_its_check_is_not_given_out() {
    let scene = Scene::new();
    scene.record("paid 100\n");
    scene.seal();
    let mut session = scene.open();

    let log = scene.folder.join("log.sqlite");
    let mut bytes = fs::read(&log).unwrap();
    let at = bytes.windows(8).position(|window| window == b"paid 100").unwrap();
    bytes[at + 5] = b'9';
    let modified = fs::metadata(&log).unwrap().modified().unwrap();
    fs::write(&log, bytes).unwrap();
    fs::File::options().write(true).open(&log).unwrap().set_modified(modified).unwrap();

    let mut out = Vec::new();
    let error = session.export(&Writer::default(), .., &mut out).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::EvidenceFails);
    assert_eq!(error.findings()[0].kind(), FindingKind::LogUnusable);
    assert_eq!(out, b"");
}
