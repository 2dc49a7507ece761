//! Reads what `strace -y -s0` wrote.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

pub(super) struct Call {
    /// Absent when only one thread is traced.
    thread: Option<u32>,
    pub(super) name: String,
    /// The files that it names, in order and absolute.
    pub(super) paths: Vec<PathBuf>,
    pub(super) succeeded: bool,
    pub(super) is_injected: bool,
}

pub(super) fn parse(trace: &str, working_folder: &Path) -> Vec<Call> {
    trace.lines().filter_map(|line| parse_line(line, working_folder)).collect()
}

fn parse_line(line: &str, working_folder: &Path) -> Option<Call> {
    let (head, rest) = line.split_once('(')?;
    let (thread, name) = head.rsplit_once(' ').unwrap_or(("", head));
    let (arguments, result) = rest.rsplit_once(" = ").unwrap_or((rest, "?"));

    let (mut paths, mut handle) = (Vec::new(), None::<PathBuf>);
    for argument in arguments.split(", ") {
        let between = |open, close| Some(argument.split_once(open)?.1.rsplit_once(close)?.0);
        if let Some(name) = between('"', '"').filter(|name| !name.is_empty()) {
            paths.push(handle.take().as_deref().unwrap_or(working_folder).join(name));
        } else if let Some(path) = between('<', '>') {
            paths.extend(handle.replace(path.into()));
        }
    }
    paths.extend(handle);
    Some(Call {
        thread: thread.trim().parse().ok(),
        name: name.to_owned(),
        paths,
        succeeded: !result.starts_with(['-', '?']),
        is_injected: result.contains("(INJECTED)"),
    })
}

impl Call {
    pub(super) fn is_on(&self, suffixes: &[&str]) -> bool {
        let path = self.paths.first().map(|path| path.to_string_lossy()).unwrap_or_default();
        suffixes.iter().any(|suffix| path.ends_with(suffix))
    }
}

pub(super) fn most_by_one_thread(calls: &[Call], name: &str) -> usize {
    let mut counts = BTreeMap::new();
    for call in calls.iter().filter(|call| call.name == name) {
        *counts.entry(call.thread).or_insert(0) += 1;
    }
    counts.into_values().max().unwrap_or(0)
}

/// Whether every injected error is one that may end in exit 0: a message that could not be shown, or one
/// of those that SQLite keeps to itself because they cost no data.
pub(super) fn only_harmless_calls_failed(calls: &[Call]) -> bool {
    calls.iter().enumerate().filter(|(_, call)| call.is_injected).all(|(index, call)| {
        let (earlier, later) = (&calls[..index], &calls[index + 1..]);
        let is_repeated = later.iter().any(|again| {
            again.succeeded && (&again.name, &again.paths) == (&call.name, &call.paths)
        });
        let follows_journal_sync = earlier
            .iter()
            .rfind(|before| before.thread == call.thread)
            .is_some_and(|before| before.name == "fsync" && before.is_on(&["-journal", "-wal"]));
        match call.name.as_str() {
            "write" => call.is_on(&["/stderr"]),
            // Tidying up once the `-wal` has been copied into the database.
            "unlink" => call.is_on(&["-shm", "-wal"]),
            // Of a new journal's folder, which we sync again ourselves; or before a long `-wal` is copied,
            // which is tried again after the next commit.
            "fsync" if follows_journal_sync && call.is_on(&["/run", "-wal"]) => is_repeated,
            _ => false,
        }
    })
}
