//! A tool call, and what it asks for: commands to run and files to change.

mod input;
mod patch;
pub(crate) mod script;
pub(crate) mod shell;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use self::input::Members;
use crate::Outcome;
use crate::draft::Ending;
use crate::json::{Object, Raw, Text};
pub use input::Input;

/// A call of a tool, joined with its result.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Tool {
    /// The agent's id for the call. It may be empty.
    pub id: String,
    /// The tool's name, as the agent has it.
    pub name: String,
    /// What the model passed.
    pub input: Input,
    /// What came back, less the agent's wrapping. An image is named in brackets.
    pub output: Option<String>,
    /// How it ended.
    pub outcome: Outcome,
    /// A command's exit status, where the agent gives it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exit_code: Option<i64>,
    /// The shell command lines that it asks to run.
    pub commands: Vec<String>,
    /// The paths that it asks to write, edit or delete, sorted and as given. A move has both.
    pub files: Vec<String>,
    /// The subagent that it started, whose steps have this id in [`Step::subagent`](crate::Step).
    #[serde(skip_serializing_if = "Option::is_none")]
    pub started: Option<String>,
}

/// A change that a call asks for in one file.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Edit {
    /// The file, as given.
    pub path: String,
    /// Where it is to be moved.
    pub moved_to: Option<String>,
    /// What is to change.
    pub change: Change,
}

/// The forms that an [`Edit`] takes.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Change {
    /// The file is to hold this text.
    Write(String),
    /// One passage is to become another.
    Replace {
        /// The passage as it is.
        before: String,
        /// The passage as it is to be.
        after: String,
    },
    /// Lines that begin with `+`, `-`, a space or `@@`. Empty if the agent only names the file.
    Patch(String),
    /// The file is to go.
    Delete,
}

impl Edit {
    fn new(path: &str, change: Change) -> Self {
        Self { path: path.to_owned(), moved_to: None, change }
    }
}

/// The tools whose input we understand.
#[derive(PartialEq)]
enum Family {
    Shell,
    File,
    Patch,
    /// Codex's report of the files that a patch changes.
    Changes,
    /// JavaScript that calls other tools.
    Script,
    Other,
}

impl Family {
    fn of(name: &str) -> Self {
        match name {
            "Bash" | "PowerShell" | "bash" | "run_shell_command" | "shell" | "shell_command"
            | "exec_command" | "local_shell" | "container.exec" | "command_execution" => {
                Self::Shell
            }
            "Write" | "Edit" | "MultiEdit" | "NotebookEdit" | "write" | "edit" | "multiedit"
            | "write_file" | "replace" => Self::File,
            "apply_patch" | "patch" => Self::Patch,
            "file_change" => Self::Changes,
            "exec" => Self::Script,
            _ => Self::Other,
        }
    }
}

/// The arguments of those tools. They stay unparsed, because a path is wanted far more often than
/// the text beside it.
#[derive(Default)]
struct Arguments<'a> {
    command: Raw<'a>,
    cmd: Raw<'a>,
    file_path: Text<'a>,
    path: Text<'a>,
    content: Raw<'a>,
    old_string: Raw<'a>,
    new_string: Raw<'a>,
    edits: Raw<'a>,
    patch: Text<'a>,
    changes: Raw<'a>,
}

impl<'a> Arguments<'a> {
    /// Not derived: a model that repeats a name must not be able to hide its command by that.
    fn read(input: Raw<'a>) -> Self {
        let mut it = Self::default();
        for (name, value) in input.parse::<Members>().0 {
            match &*name {
                "command" => it.command = value,
                "cmd" => it.cmd = value,
                "file_path" | "filePath" | "notebook_path" => it.file_path = value.parse(),
                "path" => it.path = value.parse(),
                "content" | "new_source" => it.content = value,
                "old_string" | "oldString" | "oldText" => it.old_string = value,
                "new_string" | "newString" | "newText" => it.new_string = value,
                "edits" => it.edits = value,
                "patch" | "patchText" | "input" => it.patch = value.parse(),
                "changes" => it.changes = value,
                _ => {}
            }
        }
        it
    }

    fn path(&self) -> Option<&str> {
        self.file_path.given().or(self.path.given())
    }

    fn change(&self) -> Option<Change> {
        let text = |raw: Raw| raw.parse::<Text>().0.into_owned();
        if self.old_string.is_set() || self.new_string.is_set() {
            return Some(Change::Replace {
                before: text(self.old_string),
                after: text(self.new_string),
            });
        }
        self.content.is_set().then(|| Change::Write(text(self.content)))
    }
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct FileChange<'a> {
    path: Text<'a>,
    kind: Raw<'a>,
    r#type: Text<'a>,
    #[serde(alias = "unified_diff", alias = "content")]
    diff: Text<'a>,
    #[serde(alias = "movePath")]
    move_path: Text<'a>,
}

/// Reads Codex's `changes`: a list, or an object with a member for each path.
pub(crate) fn reported_edits(changes: Raw) -> Vec<Edit> {
    let by_path = changes.parse::<BTreeMap<String, Object<FileChange>>>();
    let listed = changes.parse::<Vec<Object<FileChange>>>();
    let edit = |path: &str, change: &FileChange| {
        let (name, detail) =
            (change.kind.parse::<Text>(), change.kind.parse::<Object<FileChange>>());
        let text = change.diff.to_string();
        let moved_to = change.move_path.given().or(detail.move_path.given()).map(str::to_owned);
        let change = match name.given().or(detail.r#type.given()).unwrap_or(&change.r#type) {
            "delete" => Change::Delete,
            "add" if !text.is_empty() => Change::Write(text),
            _ => Change::Patch(text),
        };
        Edit { moved_to, ..Edit::new(path, change) }
    };
    (by_path.iter().map(|(path, change)| edit(path, change)))
        .chain(listed.iter().map(|change| edit(&change.path, change)))
        .collect()
}

impl Tool {
    pub(crate) fn new(id: &str, name: &str, input: Input) -> Self {
        let mut tool = Self {
            id: id.to_owned(),
            name: name.to_owned(),
            input,
            output: None,
            outcome: Outcome::Unfinished,
            exit_code: None,
            commands: Vec::new(),
            files: Vec::new(),
            started: None,
        };
        match Family::of(name) {
            Family::Other => return tool,
            Family::File => {
                tool.files = tool.arguments().path().map(str::to_owned).into_iter().collect();
                return tool;
            }
            Family::Shell => tool.commands.extend(tool.command_line()),
            Family::Script => tool.commands = script::commands(&tool.input.text()),
            Family::Patch | Family::Changes => {}
        }
        if tool.input.json().contains("*** ") || Family::of(name) == Family::Changes {
            tool.add_files(tool.edits());
        }
        tool
    }

    pub(crate) fn add_files(&mut self, edits: Vec<Edit>) {
        let paths = edits.into_iter().flat_map(|edit| [Some(edit.path), edit.moved_to]).flatten();
        self.files.extend(paths.filter(|path| !path.is_empty()));
        self.files.sort();
        self.files.dedup();
    }

    /// Takes a result. A failure that another record reported first still stands, unless this
    /// result `replaces` an earlier one.
    pub(crate) fn end(&mut self, ending: Ending, replaces: bool) {
        let stands = self.outcome == Outcome::Refused
            || (self.outcome == Outcome::Failed && ending.outcome == Outcome::Ok);
        if replaces || !stands {
            self.outcome = ending.outcome;
            self.exit_code = ending.exit_code.or(self.exit_code);
        }
        self.output = Some(ending.output);
    }

    fn arguments(&self) -> Arguments<'_> {
        Arguments::read(self.input.raw())
    }

    fn command(&self) -> shell::Command {
        let arguments = self.arguments();
        let is_cmd = self.name == "exec_command" && arguments.cmd.is_set();
        let command = if is_cmd { arguments.cmd } else { arguments.command };
        // Only Codex's reports have the shell's own arguments inside a string.
        shell::Command::read(command, self.name == "command_execution")
    }

    fn command_line(&self) -> Option<String> {
        match self.command() {
            shell::Command::Line(line) => Some(line),
            shell::Command::Patch(_) | shell::Command::Absent => None,
        }
    }

    /// The changes that the call asks for, whatever its outcome, worked out from its input.
    pub fn edits(&self) -> Vec<Edit> {
        let arguments = self.arguments();
        match Family::of(&self.name) {
            Family::File => {
                let several = arguments.edits.parse::<Vec<Raw>>();
                let changes = several.into_iter().filter_map(|edit| Arguments::read(edit).change());
                let Some(path) = arguments.path() else { return Vec::new() };
                changes.chain(arguments.change()).map(|change| Edit::new(path, change)).collect()
            }
            Family::Patch => match arguments.patch.given() {
                Some(patch) => patch::edits(patch),
                None => patch::edits(&self.input.text()),
            },
            Family::Shell => match self.command() {
                shell::Command::Patch(patch) => patch::edits(&patch),
                // Codex takes this over, and runs no shell.
                shell::Command::Line(line) if line.starts_with("apply_patch") => {
                    patch::edits(&line)
                }
                _ => Vec::new(),
            },
            Family::Changes => reported_edits(arguments.changes),
            Family::Script => {
                script::patches(&self.input.text()).iter().flat_map(|it| patch::edits(it)).collect()
            }
            Family::Other => Vec::new(),
        }
    }
}
