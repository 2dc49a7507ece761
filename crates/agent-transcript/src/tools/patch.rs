//! The patch format of `apply_patch`, which Codex and opencode share.

use super::{Change, Edit};

pub(super) fn edits(patch: &str) -> Vec<Edit> {
    let mut edits: Vec<Edit> = Vec::new();
    let mut is_inside = false;
    for line in patch.lines() {
        // Codex takes an indented header, except where it may be a line of context.
        let is_in_hunk = matches!(edits.last(), Some(Edit { change: Change::Patch(_), .. }));
        let line = if is_in_hunk { line } else { line.trim_start() };
        if line.starts_with("*** ") {
            is_inside = !line.starts_with("*** End Patch");
        }
        if !is_inside {
            continue;
        }
        let header = line.strip_prefix("*** ").map(|it| it.split_once(':').unwrap_or((it, "")));
        match (header.map(|(verb, path)| (verb, path.trim())), edits.last_mut()) {
            (Some(("Add File", path)), _) => {
                edits.push(Edit::new(path, Change::Write(String::new())))
            }
            (Some(("Update File", path)), _) => {
                edits.push(Edit::new(path, Change::Patch(String::new())))
            }
            (Some(("Delete File", path)), _) => edits.push(Edit::new(path, Change::Delete)),
            (Some(("Move to", path)), Some(edit)) => edit.moved_to = Some(path.to_owned()),
            (None, Some(Edit { change: Change::Write(text), .. })) => {
                text.extend([line.strip_prefix('+').unwrap_or(line), "\n"]);
            }
            (None, Some(Edit { change: Change::Patch(text), .. })) => text.extend([line, "\n"]),
            _ => {}
        }
    }
    edits
}
