//! Lists the sessions in a home folder, with their sources: `cargo run --example list_sessions -- HOME`.
#![allow(clippy::print_stdout, clippy::print_stderr)]

use std::io;

use agent_homes::Home;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let folder = std::env::args_os().nth(1).ok_or("name a home folder")?;
    let scan = Home::new(folder).scan();
    for error in &scan.errors {
        eprintln!("{error}");
    }
    for found in &scan.found {
        for session in found.sessions()? {
            let cwd = session.context()?.cwd.unwrap_or_default();
            println!("{} {} {}", session.agent(), session.id(), cwd.display());
            for source in session.sources() {
                let size = io::copy(&mut source.open()?, &mut io::sink())?;
                println!("  {size:>9} {}", source.name());
            }
        }
    }
    Ok(())
}
