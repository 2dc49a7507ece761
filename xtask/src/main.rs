//! The maintainers' chores.
#![allow(clippy::print_stdout, clippy::print_stderr)]

mod bench;
mod conformance;
mod files;
mod peers;
#[cfg(unix)]
mod postgres;
mod table;

use std::process::ExitCode;

use clap::Parser;

#[derive(Parser)]
#[command(name = "cargo xtask", about = "The maintainers' chores")]
enum Chore {
    /// Run the conformance cases in fixtures/, or in another folder laid out like it
    Conformance(conformance::Args),
    /// Run the benchmarks and print one table
    Bench(bench::Args),
    /// Check that the published originals and our crates read what the other writes
    Interop,
    /// Run the tests that need PostgreSQL, against a throwaway server
    #[cfg(unix)]
    Postgres(postgres::Args),
}

fn main() -> ExitCode {
    let done = match Chore::parse() {
        Chore::Conformance(args) => conformance::run(&args),
        Chore::Bench(args) => bench::run(&args),
        Chore::Interop => peers::interop(),
        #[cfg(unix)]
        Chore::Postgres(args) => postgres::run(&args),
    };
    done.unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::FAILURE
    })
}
