//! Text forms, serde, and what an error gives besides its message.

use std::error::Error as _;
use std::io;
use std::panic::{RefUnwindSafe, UnwindSafe};

use writer_log::{
    Checkpoint, CheckpointNote, ConsistencyProof, Error, ErrorKind, InclusionProof, Log,
};

use crate::support::*;

fn signed_log() -> (Log, CheckpointNote) {
    let mut log = Log::in_memory().unwrap();
    fill(&mut log, 5);
    let note = sign(&mut log);
    (log, note)
}

#[test]
fn what_displays_parses_back() {
    let ((mut log, note), old) = (signed_log(), plain_checkpoint(2));
    let inclusion = log.prove_inclusion(&chain(), PREFIX, 2, &note).unwrap();
    let consistency = log.prove_consistency(&chain(), PREFIX, &old, &note).unwrap();
    assert_eq!(old.to_string().parse::<Checkpoint>().unwrap(), old);
    assert_eq!(note.to_string().parse::<CheckpointNote>().unwrap(), note);
    assert_eq!(inclusion.to_string().parse::<InclusionProof>().unwrap(), inclusion);
    assert_eq!(consistency.to_string().parse::<ConsistencyProof>().unwrap(), consistency);
    assert_eq!(kind(note.as_str().parse::<Checkpoint>()), ErrorKind::Malformed);
}

#[test]
#[cfg(feature = "serde")]
fn reports_and_notes_pass_through_serde() {
    use serde_json::{from_value, json, to_value};
    let (mut log, note) = signed_log();
    let report = against(&mut log, &[plain_checkpoint(2), plain_checkpoint(9)]);
    let expected = json!({
        "chain": {"stream": "s", "writer": "w"},
        "entries": 5,
        "fault": null,
        "checkpoints": [{"holds": {"entries_after": 3}}, {"too_short": {"size": 9, "entries": 5}}],
        "computed": null,
    });
    assert_eq!(to_value(&report).unwrap(), expected);
    assert_eq!(from_value::<writer_log::ChainReport>(expected).unwrap(), report);
    assert_eq!(to_value(&note).unwrap(), note.as_str());
    assert_eq!(from_value::<CheckpointNote>(note.as_str().into()).unwrap(), note);
    assert!(from_value::<writer_log::Origin>("two\nlines".into()).is_err());
}

#[test]
fn an_error_gives_its_cause() {
    fn crosses_threads_and_panics(_: &(impl Send + Sync + UnwindSafe + RefUnwindSafe)) {}
    let file = tempfile::NamedTempFile::new().unwrap();
    let error: Error = Log::open_read_only(file.path().with_extension("absent")).unwrap_err();
    assert_eq!(error.io_error().map(io::Error::kind), Some(io::ErrorKind::NotFound));
    assert!(error.source().unwrap().is::<io::Error>());
    crosses_threads_and_panics(&error);

    std::fs::write(&file, "not a database\n".repeat(99)).unwrap();
    let error = Log::open_read_only(&file).unwrap_err();
    assert!(
        error.io_error().is_none() && error.source().unwrap().is::<writer_log::rusqlite::Error>()
    );
}
