//! Keeps a database's password out of messages, also when its URL is mistyped or in the wrong place.

use std::env;
use std::ffi::{OsStr, OsString};

use anyhow::{Result, bail};
use clap::Parser;

use crate::commands::Command;

/// Whether an argument looks like any way of naming a database. `./NAME` is always a file.
pub(crate) fn may_hold_password(argument: &OsStr) -> bool {
    let text = argument.to_string_lossy().to_ascii_lowercase();
    let has_login = text.split_once(':').is_some_and(|(_, rest)| rest.contains('@'));
    let is_path = ["/", "./", "../"].iter().any(|start| text.starts_with(start));
    let has_sign =
        ["://", "postgres:", "postgresql:", "password="].iter().any(|sign| text.contains(sign));
    !is_path && (has_login || has_sign)
}

fn holds_postgres_url(argument: &OsStr) -> bool {
    let text = argument.to_string_lossy().to_ascii_lowercase();
    text.contains("postgres://") || text.contains("postgresql://")
}

/// Parses the arguments. Usage errors quote the argument at fault, and so do errors about a path.
pub(crate) fn parse_command() -> Result<Command> {
    const MISPLACED: &str = "a database URL can only be the TARGET of `evidence log`";
    let arguments: Vec<_> = env::args_os().collect();
    let Ok(command) = Command::try_parse_from(&arguments) else {
        Command::parse_from(arguments.into_iter().map(hide));
        bail!(MISPLACED);
    };
    let (ours, allowed) = match &command {
        Command::Log(log) => (&arguments[..], holds_postgres_url(log.target_as_given())),
        // What follows `--` belongs to the program that is recorded.
        Command::Record(_) => {
            (arguments.split(|argument| argument == "--").next().unwrap_or_default(), false)
        }
        _ => (&arguments[..], false),
    };
    if ours.iter().skip(1).filter(|argument| holds_postgres_url(argument)).count() > allowed.into()
    {
        bail!(MISPLACED);
    }
    Ok(command)
}

fn hide(argument: OsString) -> OsString {
    if !may_hold_password(&argument) && !holds_postgres_url(&argument) {
        return argument;
    }
    let text = argument.to_string_lossy();
    let is_flag =
        |name: &&str| name.starts_with("--") && name.chars().all(|c| c == '-' || c.is_alphabetic());
    match text.split_once('=').map(|(name, _)| name).filter(is_flag) {
        Some(flag) => format!("{flag}=[hidden]").into(),
        None => "[hidden]".into(),
    }
}
