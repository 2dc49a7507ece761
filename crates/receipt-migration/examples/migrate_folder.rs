//! Migrates a task folder, and shows that a later change is noticed. It works on a copy.
//!
//! `cargo run --example migrate_folder [TASK_FOLDER]`; the default is the synthetic `examples/task`.
#![allow(clippy::print_stdout)]

use std::error::Error;
use std::path::PathBuf;
use std::{env, fs};

use receipt_migration::{Source, assess, migrate, rollback, verify};

fn main() -> Result<(), Box<dyn Error>> {
    let sample = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/task");
    let original = PathBuf::from(env::args_os().nth(1).unwrap_or_else(|| sample.into()));
    let assessment = assess(&original).map_err(|error| error.to_string())?;
    println!("task {:?}: outcome {}", assessment.record.task_id, assessment.outcome.accepted);

    let copy = tempfile::tempdir()?;
    for name in Source::ALL.map(Source::file_name) {
        fs::write(copy.path().join(name), fs::read(original.join(name))?)?;
    }
    println!("{}", migrate(&copy)?.record.to_json());
    println!("verified: {}", verify(&copy)?.is_verified());

    fs::write(copy.path().join(Source::Outcome.file_name()), "{}")?;
    for finding in verify(&copy)?.findings {
        println!("after an edit: {finding}");
    }
    if let Err(error) = rollback(&copy) {
        println!("rollback refuses: {error}");
    }
    Ok(())
}
