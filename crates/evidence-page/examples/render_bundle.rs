//! Writes a bundle's page: `cargo run --example render_bundle -- IN.evidence OUT.html`.

use std::{env, fs};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut paths = env::args_os().skip(1);
    let (bundle, page) = paths.next().zip(paths.next()).ok_or("give IN.evidence and OUT.html")?;
    Ok(fs::write(page, evidence_page::render(&fs::read(bundle)?)?)?)
}
