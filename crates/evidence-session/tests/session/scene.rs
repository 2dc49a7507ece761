//! A session in a temporary folder.

use std::path::{Path, PathBuf};

use evidence_session::{
    Ending, RecordOptions, Recorder, Run, SealOptions, Session, Summary, VerifyOptions, Writer,
    seal, verify,
};

pub(crate) struct Scene {
    pub(crate) folder: PathBuf,
    scratch: tempfile::TempDir,
}

impl Scene {
    pub(crate) fn new() -> Self {
        let scratch = tempfile::tempdir().unwrap();
        Self { folder: scratch.path().join("run"), scratch }
    }

    pub(crate) fn beside(&self) -> &Path {
        self.scratch.path()
    }

    pub(crate) fn start(&self) -> Recorder {
        Recorder::start(&self.folder, &RecordOptions::new()).unwrap()
    }

    pub(crate) fn record(&self, bytes: impl AsRef<[u8]>) -> Summary {
        let mut recorder = self.start();
        recorder.record(bytes.as_ref()).unwrap();
        recorder.finish(Ending::EndOfInput).unwrap()
    }

    /// Seals, verifies, and gives the runs.
    pub(crate) fn seal(&self) -> Vec<Run> {
        let digest = seal(&self.folder, &SealOptions::new()).unwrap().pack_digest;
        let verdict =
            verify(&self.folder, &VerifyOptions::new().expect(digest).strict(true)).unwrap();
        assert!(verdict.is_verified(), "{:?}", verdict.findings);
        verdict.runs
    }

    pub(crate) fn open(&self) -> Session {
        Session::open(&self.folder, &VerifyOptions::new()).unwrap()
    }

    pub(crate) fn export(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        self.open().export(&Writer::default(), .., &mut bytes).unwrap();
        bytes
    }
}

/// A cumulative update in pi's dialect, whose text is `length` long.
pub(crate) fn snapshot(length: usize) -> String {
    let result = format!(r#"{{"content":[{{"text":"{}"}}]}}"#, "a".repeat(length));
    format!(r#"{{"type":"tool_execution_update","toolCallId":"c","partialResult":{result}}}"#)
        + "\n"
}

pub(crate) fn snapshots(lengths: impl IntoIterator<Item = usize>) -> Vec<u8> {
    lengths.into_iter().map(snapshot).collect::<String>().into_bytes()
}
