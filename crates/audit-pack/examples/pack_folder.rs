//! Seals any folder, or checks it against the digest that sealing printed.
//!
//! ```text
//! cargo run --example pack_folder -- seal DIR
//! cargo run --example pack_folder -- verify DIR DIGEST
//! ```
#![allow(clippy::print_stdout, clippy::print_stderr)]

use std::error::Error;
use std::ffi::OsString;
use std::process::ExitCode;

use audit_pack::{CreateOptions, Folder, Sha256Digest, Summary, VerifyOptions};

fn main() -> ExitCode {
    match run(&std::env::args_os().skip(1).collect::<Vec<_>>()) {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::FAILURE,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::from(2)
        }
    }
}

fn run(args: &[OsString]) -> Result<bool, Box<dyn Error>> {
    match args {
        [verb, dir] if verb == "seal" => seal(&Folder::new(dir)).map(|()| true),
        [verb, dir, digest] if verb == "verify" => {
            verify(&Folder::new(dir), digest.to_string_lossy().parse()?)
        }
        _ => Err("usage: pack_folder seal DIR | verify DIR DIGEST".into()),
    }
}

fn seal(folder: &Folder) -> Result<(), Box<dyn Error>> {
    let name = folder.path().file_name().unwrap_or_default().to_string_lossy();
    let options = CreateOptions::new().fallback_summary(Summary::new(name, "completed"));
    let created = folder.create(&options)?;
    folder.write_pack(&created.pack)?;
    created.skipped.iter().for_each(|skipped| eprintln!("not covered: {skipped}"));
    println!("{}", created.pack.digest());
    Ok(())
}

fn verify(folder: &Folder, pinned: Sha256Digest) -> Result<bool, Box<dyn Error>> {
    let bytes = folder.read_pack()?;
    if bytes.digest() != pinned {
        println!("this is not the pack that was pinned");
        return Ok(false);
    }
    let report = folder.verify(&bytes.parse()?, &VerifyOptions::new())?;
    report.mismatches.iter().for_each(|mismatch| println!("mismatch     {mismatch}"));
    report.missing.iter().for_each(|missing| println!("missing      {missing}"));
    report.unaccounted.iter().for_each(|unlisted| println!("unaccounted  {unlisted}"));
    println!("{}", if report.is_verified() { "verified" } else { "NOT verified" });
    Ok(report.is_verified())
}
