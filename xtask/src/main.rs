//! The maintainers' chores.
#![allow(clippy::print_stdout, clippy::print_stderr)]

mod conformance;
mod files;
mod table;

use std::process::ExitCode;

use clap::Parser;

#[derive(Parser)]
#[command(name = "cargo xtask", about = "The maintainers' chores")]
enum Chore {
    /// Run the conformance cases in fixtures/, or in another folder laid out like it
    Conformance(conformance::Args),
}

fn main() -> ExitCode {
    let done = match Chore::parse() {
        Chore::Conformance(args) => conformance::run(&args),
    };
    done.unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::FAILURE
    })
}
