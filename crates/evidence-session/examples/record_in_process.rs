//! An agent that records itself, seals with a key, and hands an auditor one entry with its proof.
//!
//! `cargo run -p evidence-session --example record_in_process`

use std::error::Error;
use std::io::{self, Write};
use std::path::Path;

use evidence_session::writer_log::{LeafHash, NoteVerifier};
use evidence_session::{
    Ending, RecordOptions, Recorder, SealOptions, Session, SigningKey, VerifyOptions, Writer, seal,
};

fn main() -> Result<(), Box<dyn Error>> {
    let folder = std::env::temp_dir().join(format!("evidence-example-{}", std::process::id()));
    std::fs::create_dir(&folder)?;
    let outcome = show(&folder);
    std::fs::remove_dir_all(&folder)?;
    outcome
}

fn show(folder: &Path) -> Result<(), Box<dyn Error>> {
    let mut out = io::stdout();

    let mut recorder = Recorder::start(folder, &RecordOptions::new())?;
    for command in ["cargo test", "git commit", "git push"] {
        writeln!(recorder, r#"{{"tool":"shell","command":"{command}"}}"#)?;
    }
    recorder.finish(Ending::EndOfInput)?;

    // In earnest, sealing is done by a process whose key the agent cannot read.
    let key = SigningKey::generate("example")?;
    let trusted = key.public_key().clone();
    let sealed = seal(folder, &SealOptions::new().key(key))?;
    writeln!(out, "sealed {} as {}", sealed.session_id, sealed.pack_digest)?;

    let mut session = Session::open(folder, &VerifyOptions::new().key(trusted.clone()))?;
    let (agent, mut entry) = (Writer::default(), Vec::new());
    session.export(&agent, 3..=3, &mut entry)?;
    let proof = session.prove(&agent, 3)?;

    // The auditor needs the key and the origin beforehand, and never sees the other entries.
    let origin = format!("evidence/v1/{}/{agent}", sealed.session_id);
    let verifier = NoteVerifier::new(&origin, trusted.as_bytes())?;
    let shown = proof.check(&verifier, &origin.parse()?, LeafHash::of(&entry))?;
    write!(out, "entry {} is in the signed log: {}", shown.seq, String::from_utf8(entry)?)?;
    Ok(())
}
