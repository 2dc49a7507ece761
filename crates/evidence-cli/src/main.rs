//! The `evidence` command: flags, signals and output. The work is done by the libraries.
#![forbid(unsafe_code)]

mod anchors;
mod arguments;
mod backlog;
mod commands;
mod exit;
mod keys;
mod live;
mod notes;
mod output;
mod platform;
mod progress;
mod seq_range;

use std::process::ExitCode;

use evidence_session::ErrorKind;

use crate::exit::Exit;

fn main() -> ExitCode {
    let done = platform::survive_file_size_limit()
        .map_err(Into::into)
        .and_then(|()| arguments::parse_command()?.run());
    done.unwrap_or_else(|error| explain(&error)).into()
}

fn explain(error: &anyhow::Error) -> Exit {
    output::error(format_args!("{error:#}"));
    let Some(error) = error.downcast_ref::<evidence_session::Error>() else { return Exit::Trouble };
    match error.kind() {
        ErrorKind::EvidenceFails => {
            error.findings().iter().skip(1).for_each(output::error);
            return Exit::Fails;
        }
        ErrorKind::Sealed => {
            output::note("to add to it, pass --reopen; the present seal is kept in seals/")
        }
        _ => {}
    }
    Exit::Trouble
}
