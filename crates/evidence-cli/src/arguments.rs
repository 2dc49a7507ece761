//! Parses the command line, and keeps a password or a private key that is in the wrong place out of messages.

use std::env;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use clap::Parser;

use crate::commands::{Command, help};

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

/// Whether an argument is a string such as `user=app dbname=evidence`, and not a file in some folder.
pub(crate) fn is_connection_string(argument: &OsStr) -> bool {
    const KEYWORDS: [&str; 8] =
        ["host", "hostaddr", "port", "dbname", "database", "service", "user", "password"];
    let text = argument.to_string_lossy().to_ascii_lowercase();
    let mut names =
        text.rsplit('=').skip(1).flat_map(|before| before.trim_end().rsplit([' ', ';']).next());
    names.any(|name| KEYWORDS.contains(&name))
        && !Path::new(argument).parent().is_some_and(Path::is_dir)
}

/// Whether an argument is surely no path. Taken for one, it would put a password in messages and in a file's name.
fn is_no_path(argument: &OsStr) -> bool {
    let text = argument.to_string_lossy().to_ascii_lowercase();
    let login = text.split_once(":/").and_then(|(_, rest)| rest.rsplit_once('@'));
    let has_password =
        text.contains("password=") || login.is_some_and(|(login, _)| login.contains(':'));
    holds_postgres_url(argument) || (has_password && may_hold_password(argument))
}

/// The path in an environment variable, unless that is unset or empty.
pub(crate) fn path_in_variable(name: &str) -> Result<Option<PathBuf>> {
    let value = env::var_os(name).unwrap_or_default();
    ensure!(
        private_key_at(&value.to_string_lossy()).is_none(),
        "{name} holds the text of a private key, and must hold a path. \
         To sign with a key that is in a variable, give --key-env its name"
    );
    ensure!(!is_no_path(&value), "{name} names a database, and must hold a path");
    Ok((!value.is_empty()).then(|| value.into()))
}

/// Where the text of a private key begins: its armour, its body, or the whole file in base64.
fn private_key_at(text: &str) -> Option<usize> {
    let signs = ["PRIVATE KEY-----", "b3BlbnNzaC1rZXktdjE", "LS0tLS1CRUdJTiB"];
    signs.iter().filter_map(|sign| text.find(sign)).min()
}

/// A key can also come from a variable, or from a file that was given to another parser.
pub(crate) fn without_private_key(message: &str) -> String {
    match private_key_at(message) {
        Some(start) => format!("{}[a private key, not shown]", &message[..start]),
        None => message.to_owned(),
    }
}

/// Parses the arguments. Usage errors quote the argument at fault, and so do errors about a path.
pub(crate) fn parse_command() -> Result<Command> {
    const MISPLACED: &str = "a database URL can only be the TARGET of `evidence log`, \
                             or be given to `push`, `setup --push` or `--ledger`; write a file as ./NAME";
    let arguments: Vec<_> = env::args_os().collect();
    let parsed = Command::try_parse_from(&arguments);
    let is_hook = arguments.get(1).is_some_and(|name| name == "hook");
    if is_hook && parsed.as_ref().is_err_and(clap::Error::use_stderr) {
        // An agent answers status 2 with another model turn, and shows the user any other complaint.
        std::process::exit(0);
    }
    // What follows `--` belongs to the program that is recorded.
    let ours = match &parsed {
        Ok(Command::Record(_) | Command::Capture(_)) => {
            arguments.split(|argument| argument == "--").next().unwrap_or_default()
        }
        _ => &arguments[..],
    };
    // A search may be for just such a thing.
    let mut ours = ours.to_vec();
    if let Ok(Command::Search(search)) = &parsed {
        ours.iter_mut().filter(|it| **it == *search.pattern).take(1).for_each(OsString::clear);
    }
    // Joined, since a key that was not quoted arrives as many arguments.
    ensure!(
        is_hook || private_key_at(&ours.join(OsStr::new(" ")).to_string_lossy()).is_none(),
        "an argument holds the text of a private key, where other users can see it. \
         Give --key the path of the key's file, or give --key-env the name of a variable"
    );
    let Ok(command) = parsed else {
        help::definition().get_matches_from(arguments.into_iter().map(hide));
        bail!(MISPLACED);
    };
    let is_expected = |index: usize| {
        let is_flag = |flag: &str| {
            ours[index - 1] == flag
                || ours[index].to_string_lossy().starts_with(&format!("{flag}="))
        };
        let is_first = ours.iter().position(|it| *it == ours[index]) == Some(index);
        match &command {
            Command::Log(log) => log.target_as_given() == ours[index] && is_first,
            Command::Push(_) => !is_flag("--store") && !is_flag("--key"),
            Command::Timestamp(_) => is_flag("--tsa") && !holds_postgres_url(&ours[index]),
            _ => is_flag("--push") || is_flag("--ledger"),
        }
    };
    let mut urls = (1..ours.len()).filter(|&index| is_no_path(&ours[index]));
    ensure!(is_hook || urls.all(is_expected), MISPLACED);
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
