//! Follows the links from each entry to its parent, to find the branches that were left.

use std::collections::VecDeque;

use crate::Topic;
use crate::draft::Draft;
use crate::recent::Recent;
use crate::window::Position;

const NODES_KEPT: usize = 100_000;

/// Nodes are numbered from 1, in the order of their entries.
type Number = usize;
const ROOT: Number = 0;

#[derive(Clone, Copy, Debug)]
struct Node {
    parent: Number,
    first_step: Position,
}

/// What an entry that does not follow the one before it means.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Link {
    /// The conversation went back.
    Strict,
    /// The conversation went back, if this passes over an earlier prompt.
    Prompt,
    /// Nothing: parallel calls and their results branch too.
    Loose,
}

#[derive(Debug, Default)]
pub(crate) struct Branches {
    nodes: VecDeque<Node>,
    forgotten: usize,
    numbers: Recent<Number>,
    last_prompt: Number,
    /// Some entry has named a parent, so naming none means a return to the start.
    is_linked: bool,
}

impl Branches {
    /// Takes note of an entry, before its steps are made.
    pub(crate) fn enter(&mut self, id: &str, parent: &str, link: Link, draft: &mut Draft) {
        let key = draft.key(id);
        if id.is_empty() || self.numbers.get(key).is_some() {
            return;
        }
        let tip = self.forgotten + self.nodes.len();
        self.is_linked |= !parent.is_empty();
        let parent = match parent {
            "" if self.is_linked => ROOT,
            _ => self.numbers.get(draft.key(parent)).copied().unwrap_or(tip),
        };
        let went_back = match link {
            Link::Strict => parent != tip,
            Link::Prompt => parent < self.last_prompt,
            Link::Loose => false,
        };
        if went_back {
            self.switch(tip, parent, draft);
        }
        if link == Link::Prompt {
            self.last_prompt = tip + 1;
        }
        self.numbers.insert(key, tip + 1);
        self.nodes.push_back(Node { parent, first_step: draft.window.end() });
        if self.nodes.len() > NODES_KEPT {
            self.nodes.pop_front();
            self.forgotten += 1;
        }
    }

    fn node(&self, number: Number) -> Option<Node> {
        self.nodes.get(number.checked_sub(self.forgotten + 1)?).copied()
    }

    /// Leaves the branch that ends at `old` for the one that ends at `new`.
    fn switch(&self, mut old: Number, mut new: Number, draft: &mut Draft) {
        let parent = |number| self.node(number).map_or(ROOT, |node| node.parent);
        let mut resumed = Vec::new();
        while old != new {
            if old > new {
                old = parent(old);
            } else {
                resumed.push(new);
                new = parent(new);
            }
        }
        draft.window.rewind(self.node(old + 1).map_or(0, |node| node.first_step));
        for number in resumed {
            if let (Some(node), Some(next)) = (self.node(number), self.node(number + 1)) {
                draft.window.mark(node.first_step..next.first_step, false);
            }
        }
        draft.note(Topic::Rewind, "");
    }
}
