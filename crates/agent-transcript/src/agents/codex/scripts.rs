//! Joins Codex's reports of commands and patches with the script that asked for them. The reports
//! do not name the script.

use std::collections::VecDeque;

use super::live;
use super::wire::Item;
use crate::draft::{Draft, Ending, Stage};
use crate::recent::Key;
use crate::{Outcome, Tool};

/// A command may be reported after its script, and a few more, have returned.
const SCRIPTS_KEPT: usize = 16;

#[derive(Debug)]
struct Script {
    key: Key,
    is_running: bool,
    /// It is replayed history, and so are its reports.
    is_repeat: bool,
    /// Its commands that have not been reported. They come after those that have.
    planned: Vec<String>,
    reported: usize,
    has_files: bool,
}

#[derive(Debug, Default)]
pub(super) struct Scripts(VecDeque<Script>);

impl Scripts {
    pub(super) fn begin(&mut self, key: Key, tool: Tool, draft: &mut Draft) {
        self.0.truncate(SCRIPTS_KEPT - 1);
        let (planned, has_files) = (tool.commands.clone(), !tool.files.is_empty());
        let end = draft.window.end();
        draft.call(key, tool, Stage::Whole);
        let is_repeat = draft.window.end() == end;
        let script = Script { key, is_running: true, is_repeat, planned, reported: 0, has_files };
        self.0.push_front(script);
    }

    /// Takes a call's result. A script that prints nothing keeps what was reported.
    pub(super) fn end(&mut self, key: Key, ending: &mut Ending, draft: &mut Draft) {
        let Some(script) = self.0.iter_mut().find(|script| script.key == key) else { return };
        script.is_running = false;
        if matches!(ending.output.trim(), "" | "{}") {
            draft
                .amend_call(key, |tool, _| ending.output = tool.output.clone().unwrap_or_default());
        }
    }

    /// Takes the report of a command or a patch that is no call of the model's own.
    pub(super) fn report(&mut self, item: Item, draft: &mut Draft) {
        let Some((tool, ending)) = live::call(item, Stage::Whole) else { return };
        let command = tool.commands.first();
        let has_planned = |script: &Script| command.is_some_and(|it| script.planned.contains(it));
        let running = || self.0.iter().position(|script| script.is_running);
        let Some(index) = self.0.iter().position(has_planned).or_else(running) else {
            let key = draft.call_key(&tool.id);
            draft.call(key, tool, Stage::Whole);
            return draft.result(key, ending);
        };
        let script = &mut self.0[index];
        if script.is_repeat {
            return;
        }
        draft.amend_call(script.key, |call, is_settled| {
            if let Some(command) = command {
                // A template's text is not what ran.
                let planned = script.planned.iter().position(|it| it == command);
                let planned =
                    planned.or_else(|| script.planned.iter().position(|it| it.contains("${")));
                if let Some(planned) = planned {
                    script.planned.remove(planned);
                }
                call.commands.truncate(script.reported);
                call.commands.push(command.clone());
                script.reported = call.commands.len();
                call.commands.extend_from_slice(&script.planned);
            } else if !script.has_files {
                call.add_files(tool.edits());
            }
            if !is_settled {
                call.output.get_or_insert_default().push_str(&ending.output);
            }
            if ending.outcome != Outcome::Ok {
                (call.outcome, call.exit_code) = (ending.outcome, ending.exit_code);
            }
        });
    }
}
