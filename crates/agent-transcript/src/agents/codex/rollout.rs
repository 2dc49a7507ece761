//! A rollout file. The conversation is read from the model's history, which every version has. The
//! events beside it mostly repeat that.

use std::collections::VecDeque;

use super::scripts::Scripts;
use super::wire::{Body, Item};
use super::{facts, is_subagent, live, output, user_message};
use crate::draft::{Draft, Stage, Voice};
use crate::json::{self, Raw, Text};
use crate::recent::{Key, Recent};
use crate::window::Position;
use crate::{Input, Outcome, Tokens, Tool, Topic};

const TURNS_KEPT: usize = 10_000;

#[derive(Debug, Default)]
pub(super) struct Rollout {
    has_header: bool,
    subagent: Option<String>,
    is_fork: bool,
    /// Lines with a lower ordinal repeat the parent's.
    own_from: u64,
    /// Calls that the parent's writer has shown.
    inherited: Recent<()>,
    /// A fork's running total starts from its parent's.
    inherited_tokens: Tokens,
    has_turn: bool,
    /// Where each turn that has not been rolled back begins.
    turns: VecDeque<Position>,
    scripts: Scripts,
}

impl Rollout {
    pub(super) fn line(
        &mut self,
        kind: &str,
        ordinal: Raw,
        body: Body,
        draft: &mut Draft,
    ) -> Option<()> {
        draft.by(self.subagent.as_deref());
        if ordinal.is_set() && ordinal.count() < self.own_from {
            return Some(());
        }
        match kind {
            "session_meta" if !self.has_header => self.header(&body, draft),
            "turn_context" => {
                self.has_turn = true;
                draft.model(&body.model);
            }
            "response_item" => self.history(body, draft)?,
            "event_msg" => self.event(body, draft),
            "compacted" => draft.note(Topic::Compaction, body.message.0),
            "session_meta"
            | "world_state"
            | "token_usage_record"
            | "inter_agent_communication_metadata" => {}
            _ => return None,
        }
        Some(())
    }

    fn header(&mut self, session: &Body, draft: &mut Draft) {
        self.has_header = true;
        facts(session, draft);
        self.subagent = is_subagent(session).then(|| session.id.to_string());
        draft.by(self.subagent.as_deref());
        self.is_fork = !session.forked_from_id.is_empty();
        self.own_from = session.subagent_history_start_ordinal.count();
        if self.is_fork {
            draft.note(Topic::Fork, &*session.forked_from_id);
        }
    }

    pub(super) fn history(&mut self, item: Body, draft: &mut Draft) -> Option<()> {
        let key = draft.part_key(&item.id, ());
        match (&*item.r#type, &*item.role) {
            ("message", _) if !matches!(item.content, json::Content::Blocks(_)) => return None,
            ("message", "user") => {
                let start = draft.window.end();
                user_message(key, item.content.texts(), draft);
                let last = draft.window.get(draft.window.end().saturating_sub(1));
                if draft.window.end() > start && last.is_some_and(|held| held.step.topic.is_none())
                {
                    self.turns.push_front(start);
                    self.turns.truncate(TURNS_KEPT);
                }
            }
            ("message", "assistant") => draft.say(key, Voice::Reply, item.content.text()),
            ("message", _) => draft.say(key, Voice::Note(Topic::Context), item.content.text()),
            ("agent_message", _) => draft.say(key, Voice::Note(Topic::Notice), item.content.text()),
            ("reasoning", _) => {
                draft.say(
                    key,
                    Voice::Reasoning,
                    json::join(item.summary.texts().chain(item.content.texts())),
                );
            }
            ("additional_tools" | "ghost_snapshot" | "compaction" | "compaction_summary", _) => {}
            (kind, _) if kind.ends_with("_call") => self.call(&item, draft),
            (kind, _) if kind.ends_with("_output") => {
                let key = draft.call_key(&item.call_id);
                if self.inherited.get(key).is_none() {
                    let mut ending = output::ending(item.output.texts());
                    self.scripts.end(key, &mut ending, draft);
                    draft.result(key, ending);
                    link_spawned(key, draft);
                }
            }
            _ => return None,
        }
        Some(())
    }

    fn call(&mut self, item: &Body, draft: &mut Draft) {
        let id = item.call_id.given().unwrap_or(&item.id);
        let key = draft.call_key(id);
        if self.is_fork && !id.is_empty() && draft.earlier_calls.get(key).is_some() {
            self.inherited.insert(key, ());
            return;
        }
        let name = item.name.given().unwrap_or(item.r#type.trim_end_matches("_call"));
        let input = match item.arguments.is_set() {
            true => Input::from_encoded(item.arguments),
            false => Input::from_raw(item.input),
        };
        let mut tool = Tool::new(id, name, input);
        // The provider runs a search itself, and no result follows.
        if item.call_id.is_empty() && &*item.status == "completed" {
            tool.outcome = Outcome::Ok;
        }
        match name {
            "exec" => self.scripts.begin(key, tool, draft),
            _ => draft.call(key, tool, Stage::Whole),
        }
    }

    fn event(&mut self, event: Body, draft: &mut Draft) {
        match &*event.r#type {
            "token_count" if self.is_fork && !self.has_turn => {
                self.inherited_tokens =
                    self.inherited_tokens.combine(event.info.total.tokens(), u64::max);
            }
            "token_count" => {
                let own =
                    event.info.total.tokens().combine(self.inherited_tokens, u64::saturating_sub);
                draft.spend(draft.key("total"), own);
            }
            "turn_aborted" => draft.note(Topic::Interruption, event.message.0),
            "error" | "stream_error" => draft.note(Topic::Error, event.message.0),
            "warning" => draft.note(Topic::Notice, event.message.0),
            "thread_rolled_back" => {
                let count = usize::try_from(event.num_turns.count()).unwrap_or(usize::MAX);
                if let Some(start) = self.turns.drain(..count.min(self.turns.len())).next_back() {
                    draft.window.rewind(start);
                }
                draft.note(Topic::Rewind, "");
            }
            "exec_command_end" | "patch_apply_end" => {
                let outcome = live::outcome(&event.status, event.exit_code);
                confirm(&event.call_id, outcome, event.exit_code, draft);
            }
            "collab_agent_spawn_end" if !event.new_thread_id.is_empty() => {
                draft.link(draft.call_key(&event.call_id), &event.new_thread_id);
            }
            "item_completed" => {
                self.report(json::object(event.item.json()).unwrap_or_default(), draft)
            }
            _ => {}
        }
    }

    fn report(&mut self, item: Item, draft: &mut Draft) {
        let key = draft.call_key(&item.id);
        match &*item.r#type {
            "SubAgentActivity" if &*item.kind == "started" => {
                draft.link(key, &item.agent_thread_id)
            }
            "CommandExecution" | "FileChange" if draft.has_call(key) => {
                confirm(
                    &item.id,
                    live::outcome(&item.status, item.exit_code),
                    item.exit_code,
                    draft,
                );
            }
            "CommandExecution" | "FileChange"
                if &*item.source != "user_shell" && self.inherited.get(key).is_none() =>
            {
                self.scripts.report(item, draft);
            }
            _ => {}
        }
    }
}

/// Takes Codex's word on how a call ended. A command may end long after its call has returned.
fn confirm(call: &str, outcome: Outcome, exit_code: Raw, draft: &mut Draft) {
    draft.amend_call(draft.call_key(call), |tool, _| {
        if outcome != Outcome::Unfinished {
            (tool.outcome, tool.exit_code) = (outcome, exit_code.integer().or(tool.exit_code));
        }
    });
}

/// Older versions name a subagent only in the result of `spawn_agent`.
fn link_spawned(call: Key, draft: &mut Draft) {
    #[derive(serde::Deserialize)]
    struct Spawned<'a> {
        #[serde(borrow)]
        agent_id: Text<'a>,
    }
    draft.amend_call(call, |tool, _| {
        let output = tool.output.as_deref().filter(|_| tool.name == "spawn_agent");
        if let Some(spawned) = output.and_then(json::object::<Spawned>) {
            tool.started = Some(spawned.agent_id.to_string());
        }
    });
}
