//! Gets a time stamp for a file and keeps it beside it, or checks one that is there.
//!
//! ```text
//! cargo run --example stamp_file -- stamp FILE URL
//! cargo run --example stamp_file -- verify FILE ROOTS.pem
//! ```
#![allow(clippy::print_stdout)]

use std::error::Error;
use std::fs::{self, File};

use evidence_timestamp::{Request, Roots, Sha256Digest, Stamp};

const USAGE: &str = "usage: stamp_file stamp FILE URL | verify FILE ROOTS.pem";

fn main() -> Result<(), Box<dyn Error>> {
    let args: Vec<String> = std::env::args().skip(1).collect();
    let [verb, file, authority] = &args[..] else { return Err(USAGE.into()) };
    let (digest, _) = Sha256Digest::of_reader(File::open(file)?)?;
    let kept = format!("{file}.tsr");
    match verb.as_str() {
        "stamp" => fs::write(kept, Request::new(digest)?.send(authority)?.as_der())?,
        "verify" => {
            let time =
                Stamp::from_der(fs::read(kept)?)?.verify(digest, &Roots::read(authority)?)?;
            println!("existed by {time}");
        }
        _ => return Err(USAGE.into()),
    }
    Ok(())
}
