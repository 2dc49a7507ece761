//! Recorders and readers that live on while the program does other things.

use std::fs;

use evidence_session::span_restore::{NoSource, restore};
use evidence_session::{
    Ending, ErrorKind, RecordOptions, Recorder, SealOptions, Session, VerifyOptions, Writer,
    ledger, seal, verify,
};

use crate::scene::Scene;

fn is_verified(scene: &Scene) -> bool {
    verify(&scene.folder, &VerifyOptions::new().strict(true)).unwrap().is_verified()
}

/// The only test of this program that uses a relative path, so the others do not mind.
#[test]
fn handles_stay_with_their_folder_when_the_program_moves() {
    let (ours, other) = (Scene::new(), Scene::new());
    ours.record("first\n");
    other.record("other\n");
    other.seal();
    std::env::set_current_dir(ours.beside()).unwrap();
    let mut recorder = Recorder::start("run", &RecordOptions::new()).unwrap();
    let (mut session, log) = (Session::open("run", &VerifyOptions::new()).unwrap(), ledger("run"));

    std::env::set_current_dir(other.beside()).unwrap();
    recorder.record(b"second\n").unwrap();
    recorder.finish(Ending::EndOfInput).unwrap();
    let request = session.pin(&Writer::default(), [1..=1], None).unwrap();
    assert_eq!(restore(&request, &NoSource, &log).restored[0].bytes, b"first\n");
    assert_eq!(ours.export(), b"first\nsecond\n");
    assert!(is_verified(&other));
    std::env::set_current_dir(env!("CARGO_MANIFEST_DIR")).unwrap();
}

#[test]
#[cfg(unix)]
fn a_recorder_leaves_alone_a_session_that_took_its_folders_place() {
    let (ours, other) = (Scene::new(), Scene::new());
    other.record("other\n");
    other.seal();
    let recorder = ours.start();
    fs::rename(&ours.folder, ours.beside().join("moved")).unwrap();
    fs::rename(&other.folder, &ours.folder).unwrap();
    recorder.finish(Ending::EndOfInput).unwrap_err();
    assert!(is_verified(&ours));
}

#[test]
fn idle_readers_hold_up_no_seal() {
    let scene = Scene::new();
    scene.record("1\n2\n");
    let (mut session, log) = (scene.open(), ledger(&scene.folder));
    let request = session.pin(&Writer::default(), [1..=2], None).unwrap();
    assert_eq!(restore(&request, &NoSource, &log).restored.len(), 1);
    let mut entries = session.entries(&Writer::default(), ..).unwrap();
    assert_eq!(entries.next().unwrap().unwrap().seq, 1);

    seal(&scene.folder, &SealOptions::new()).unwrap();
    assert_eq!(entries.next().unwrap().unwrap().bytes, b"2\n");
    assert_eq!(restore(&request, &NoSource, &log).restored.len(), 1);
}

#[test]
fn a_url_is_no_folder_and_is_not_repeated() {
    for url in ["postgres://app:hunter2@db/evidence", "host=db password=hunter2"] {
        let errors = [
            Recorder::start(url, &RecordOptions::new()).unwrap_err(),
            seal(url, &SealOptions::new()).unwrap_err(),
            Session::open(url, &VerifyOptions::new()).unwrap_err(),
        ];
        for error in errors {
            assert_eq!(error.kind(), ErrorKind::InvalidInput);
            assert!(!format!("{error} {error:?}").contains("hunter2"));
        }
    }
}

#[test]
fn an_error_gives_its_cause() {
    let error = verify(Scene::new().folder, &VerifyOptions::new()).unwrap_err();
    assert_eq!(error.io_error().unwrap().kind(), std::io::ErrorKind::NotFound);
    assert!(std::error::Error::source(&error).unwrap().is::<std::io::Error>());
}
