//! Prints the commands in a transcript: `cargo run --example list_commands < session.jsonl`

use std::io::{self, Write};

fn main() -> io::Result<()> {
    let transcript = agent_transcript::read(io::stdin().lock())?;
    let mut out = io::stdout().lock();
    for call in transcript.steps.iter().filter_map(|step| step.tool.as_ref()) {
        for command in &call.commands {
            writeln!(out, "{:?}\t{command:?}", call.outcome)?;
        }
    }
    Ok(())
}
