//! The `evidence` command: flags, signals and output. The work is done by the libraries.
#![forbid(unsafe_code)]

mod anchors;
mod arguments;
mod backlog;
mod commands;
mod escape;
mod exit;
mod keys;
mod live;
mod notes;
mod output;
mod parallel;
mod platform;
mod progress;
mod seq_range;
mod target;

use std::process::ExitCode;

use crate::exit::Exit;

fn main() -> ExitCode {
    let done = platform::survive_file_size_limit()
        .map_err(Into::into)
        .and_then(|()| arguments::parse_command()?.run());
    done.unwrap_or_else(|error| Exit::after(&error)).into()
}
