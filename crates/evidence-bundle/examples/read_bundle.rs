//! Checks a bundle, and prints its entries: `cargo run --example read_bundle -- BUNDLE KEY.pub`

use std::io::Write;

use evidence_bundle::{Bundle, PublicKey, VerifyOptions};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let [_, bundle, key] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err("expected a bundle and a public key".into());
    };
    let verdict = Bundle::open(bundle)?.verify(&VerifyOptions::new().key(PublicKey::read(key)?))?;
    let contents = verdict.into_contents().map_err(|findings| findings[0].to_string())?;
    let mut out = std::io::stdout().lock();
    for entry in contents.entries() {
        let entry = entry?;
        writeln!(out, "{}:{} {}", entry.writer(), entry.seq(), entry.marked().escape_ascii())?;
    }
    Ok(())
}
