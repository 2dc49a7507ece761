//! An edit as coloured lines.

use agent_transcript::Change;
use similar::{Algorithm, ChangeTag, capture_diff_slices};

use super::{Html, Pen};

/// Finding what two passages share takes the product of their lines. Past this, all of one is
/// removed and all of the other added. A time limit would make the page depend on the machine.
const MOST_LINE_PAIRS: u64 = 250_000;

/// Lines that begin with `+`, `-`, a space or `@@`.
pub(crate) fn patch(change: &Change) -> String {
    let (before, after) = match change {
        Change::Write(text) => ("", text.as_str()),
        Change::Replace { before, after } => (before.as_str(), after.as_str()),
        Change::Patch(patch) => return patch.clone(),
        _ => return String::new(),
    };
    let [before, after] = [before, after].map(|it| it.split_terminator('\n').collect::<Vec<_>>());
    let mut patch = String::new();
    let mut add = |sign, line| patch.extend([sign, line, "\n"]);
    if before.len() as u64 * after.len() as u64 > MOST_LINE_PAIRS {
        before.iter().for_each(|line| add("-", line));
        after.iter().for_each(|line| add("+", line));
        return patch;
    }
    for operation in capture_diff_slices(Algorithm::Myers, &before, &after) {
        for line in operation.iter_changes(&before, &after) {
            let sign = match line.tag() {
                ChangeTag::Equal => " ",
                ChangeTag::Delete => "-",
                ChangeTag::Insert => "+",
            };
            add(sign, line.value());
        }
    }
    patch
}

/// How many lines are added and removed.
#[derive(Clone, Copy, Default)]
pub(crate) struct Tally {
    pub(crate) added: u64,
    pub(crate) removed: u64,
}

impl Tally {
    pub(crate) fn of(patch: &str) -> Self {
        let starting = |sign| patch.lines().filter(|line| line.starts_with(sign)).count() as u64;
        Self { added: starting('+'), removed: starting('-') }
    }
}

impl std::ops::AddAssign for Tally {
    fn add_assign(&mut self, other: Self) {
        self.added += other.added;
        self.removed += other.removed;
    }
}

/// The last `bytes` of a patch. If they begin inside a line, they keep that line's sign.
pub(crate) fn end_of(patch: &str, bytes: usize) -> String {
    let (before, end) = patch.split_at(patch.len() - bytes);
    let sign = before.rsplit('\n').next().and_then(|line| line.chars().next());
    sign.into_iter().chain(end.chars()).collect()
}

/// The style sheet draws the signs. A carriage return shows here, since it may be all that changes.
pub(crate) fn colour(patch: &str, pen: Pen) -> Html {
    let mut html = String::new();
    for line in patch.split_terminator('\n') {
        let (open, text, close) = match line.split_at_checked(1) {
            Some(("+", text)) => ("<ins>", text, "\n</ins>"),
            Some(("-", text)) => ("<del>", text, "\n</del>"),
            Some((" ", text)) => ("<span>", text, "\n</span>"),
            _ => ("<span class=\"hunk\">", line, "\n</span>"),
        };
        html.push_str(open);
        pen.write(text, &mut html);
        html.push_str(close);
    }
    Html(html)
}
