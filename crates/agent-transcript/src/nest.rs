//! Puts each subagent's steps under the call that started it.

use std::collections::HashMap;

use crate::Step;

/// Orders a session's steps for reading, and gives each with its depth. A subagent's steps follow
/// the call that started it, one level deeper. If no call did, they stay where they are, at
/// depth 1. Every step is returned once.
pub fn nest(steps: Vec<Step>) -> Vec<(usize, Step)> {
    let mut members: HashMap<&str, Vec<usize>> = HashMap::new();
    let mut starters: HashMap<&str, usize> = HashMap::new();
    for (index, step) in steps.iter().enumerate() {
        if let Some(subagent) = &step.subagent {
            members.entry(subagent).or_default().push(index);
        }
        if let Some(started) = started(step) {
            starters.entry(started).or_insert(index);
        }
    }
    let has_no_starter = |&index: &usize| {
        steps[index].subagent.as_deref().is_none_or(|id| !starters.contains_key(id))
    };
    // The second round finds subagents that claim to have started each other.
    let roots: Vec<_> = (0..steps.len()).filter(has_no_starter).chain(0..steps.len()).collect();
    let mut is_placed = vec![false; steps.len()];
    let mut order = Vec::with_capacity(steps.len());
    for root in roots {
        let mut pending = vec![(usize::from(steps[root].subagent.is_some()), root)];
        while let Some((depth, index)) = pending.pop() {
            if std::mem::replace(&mut is_placed[index], true) {
                continue;
            }
            order.push((depth, index));
            let children = started(&steps[index]).and_then(|id| members.remove(id));
            pending.extend(children.into_iter().flatten().rev().map(|child| (depth + 1, child)));
        }
    }
    let mut steps: Vec<_> = steps.into_iter().map(Some).collect();
    order.into_iter().filter_map(|(depth, index)| Some((depth, steps[index].take()?))).collect()
}

fn started(step: &Step) -> Option<&str> {
    step.tool.as_ref()?.started.as_deref()
}
