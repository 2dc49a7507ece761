//! What is shown of a step below its heading, and how much of it, for the terminal and Markdown alike.

use std::borrow::Cow;

use agent_transcript::{Change, Edit, Kind, Outcome, Step, Tool, Topic};
use similar::{Algorithm, DiffTag};

use crate::output::count;

/// Longer lines are cut wherever text is folded.
const LONGEST_LINE: usize = 400;
/// Longer passages are shown as removed and added whole, since comparing them is quadratic.
const MOST_LINES_COMPARED: usize = 2000;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    Prose,
    Aside,
    Command,
    Input,
    Diff,
    Output,
}

pub(super) struct Block<'a> {
    pub(super) role: Role,
    text: Cow<'a, str>,
    /// How many lines are kept from the start and from the end.
    fold: Option<(usize, usize)>,
}

pub(super) enum Line<'a> {
    Text(&'a str),
    /// Our words on what is left out here.
    Fold(String),
}

impl Block<'_> {
    pub(super) fn lines(&self) -> impl Iterator<Item = Line<'_>> {
        let text = self.text.trim_matches(['\n', '\r']);
        let total = text.lines().count();
        let hidden = self.fold.map(|(head, tail)| head..total.saturating_sub(tail));
        let hidden = hidden.filter(|hidden| hidden.len() > 1).unwrap_or_default();
        let shown = text.lines().enumerate().flat_map(move |(index, line)| {
            if hidden.contains(&index) {
                let fold = || Line::Fold(format!("… {} more lines", hidden.len()));
                return [(index == hidden.start).then(fold), None];
            }
            match line.char_indices().nth(LONGEST_LINE).filter(|_| self.fold.is_some()) {
                Some((at, _)) => {
                    let more = count(line[at..].chars().count(), "more character");
                    [Some(Line::Text(&line[..at])), Some(Line::Fold(format!("… {more}")))]
                }
                None => [Some(Line::Text(line)), None],
            }
        });
        shown.flatten()
    }
}

/// Prompts, replies and commands are never folded.
pub(super) fn blocks(step: &Step, is_full: bool) -> Vec<Block<'_>> {
    let (role, fold) = match (step.kind, step.topic) {
        (Kind::Prompt | Kind::Reply, _) | (_, Some(Topic::Task)) => (Role::Prose, None),
        (_, Some(Topic::Withheld)) => return Vec::new(),
        (Kind::Reasoning, _) => (Role::Aside, Some((3, 0))),
        (Kind::Unknown | Kind::Tool, _) | (_, Some(Topic::Bookkeeping | Topic::SideFile)) => {
            (Role::Output, Some((5, 0)))
        }
        _ => (Role::Aside, Some((5, 0))),
    };
    let mut blocks = vec![Block { role, text: step.text.as_str().into(), fold }];
    if let Some(tool) = &step.tool {
        blocks.extend(call(tool, is_full));
    }
    blocks.retain(|block| !block.text.trim().is_empty());
    blocks.iter_mut().for_each(|block| block.fold = block.fold.filter(|_| !is_full));
    blocks
}

fn call(tool: &Tool, is_full: bool) -> Vec<Block<'_>> {
    let command = |line| Block { role: Role::Command, text: Cow::from(line), fold: None };
    let mut blocks: Vec<_> = tool.commands.iter().map(command).collect();
    let edits = tool.edits();
    let names_files = tool.files.len() > 1;
    blocks.extend(edits.iter().map(|edit| Block {
        role: Role::Diff,
        text: diff(edit, names_files).into(),
        fold: Some((20, 0)),
    }));
    // A script can do more than its literals say.
    if blocks.is_empty() || is_full || (tool.name == "exec" && !is_one_call(&tool.input.text())) {
        blocks.insert(
            0,
            Block { role: Role::Input, text: tool.input.text().into(), fold: Some((6, 0)) },
        );
    }
    let is_routine = tool.commands.is_empty() && tool.outcome == Outcome::Ok;
    let fold = Some(if is_routine { (2, 0) } else { (4, 6) });
    blocks.extend(tool.output.as_ref().map(|it| Block {
        role: Role::Output,
        text: it.into(),
        fold,
    }));
    blocks
}

fn is_one_call(script: &str) -> bool {
    script.matches("tools.").count() == 1
}

fn diff(edit: &Edit, names_file: bool) -> String {
    let marked =
        |mark: char, lines: &[&str]| lines.iter().map(|line| format!("{mark}{line}\n")).collect();
    let heading = match (&edit.moved_to, &edit.change) {
        (Some(to), _) => format!("@@ {} moved to {to}", edit.path),
        (_, Change::Delete) => format!("@@ {} deleted", edit.path),
        _ if names_file => format!("@@ {}", edit.path),
        _ => String::new(),
    };
    let lines: String = match &edit.change {
        Change::Write(text) => marked('+', &text.lines().collect::<Vec<_>>()),
        Change::Patch(text) => text.strip_prefix("@@\n").unwrap_or(text).to_owned(),
        Change::Replace { before, after } => {
            let [old, new] = [before, after].map(|text| text.lines().collect::<Vec<_>>());
            if old.len() + new.len() > MOST_LINES_COMPARED {
                [marked('-', &old), marked('+', &new)].concat()
            } else {
                let runs = similar::capture_diff_slices(Algorithm::Myers, &old, &new);
                let runs = similar::group_diff_ops(runs, 3).into_iter().map(|group| {
                    let lines = group.iter().map(|run| match run.as_tag_tuple() {
                        (DiffTag::Equal, same, _) => marked(' ', &old[same]),
                        (_, gone, come) => {
                            [marked('-', &old[gone]), marked('+', &new[come])].concat()
                        }
                    });
                    lines.collect::<String>()
                });
                runs.collect::<Vec<_>>().join("@@\n")
            }
        }
        _ => String::new(),
    };
    format!("{}\n{lines}", heading.replace('\n', "\\n"))
}
