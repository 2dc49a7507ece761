//! The tally of one suite.

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::panic::{AssertUnwindSafe, catch_unwind};

use anyhow::{Result, anyhow, ensure};

use crate::table;

#[derive(Default)]
struct Group {
    passed: usize,
    failures: Vec<String>,
}

#[derive(Default)]
pub(super) struct Cases {
    groups: BTreeMap<String, Group>,
}

impl Cases {
    /// Runs one case. An error or a panic fails it, and no other.
    pub(super) fn check(&mut self, group: &str, name: &str, case: impl FnOnce() -> Result<()>) {
        let group = self.groups.entry(group.to_owned()).or_default();
        match catch_unwind(AssertUnwindSafe(case)).unwrap_or_else(|_| Err(anyhow!("panicked"))) {
            Ok(()) => group.passed += 1,
            Err(error) => group.failures.push(format!("{name}: {error:#}")),
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.groups.is_empty()
    }

    pub(super) fn passed(&self) -> usize {
        self.groups.values().map(|group| group.passed).sum()
    }

    pub(super) fn failed(&self) -> usize {
        self.groups.values().map(|group| group.failures.len()).sum()
    }

    pub(super) fn print(&self, suite: &str) {
        let row = |(name, group): (&String, &Group)| {
            [format!("  {name}"), group.passed.to_string(), group.failures.len().to_string()]
        };
        table::print([suite, "passed", "failed"], &self.groups.iter().map(row).collect::<Vec<_>>());
        for (name, group) in &self.groups {
            for failure in &group.failures {
                println!("FAILED {suite}/{name}/{failure}");
            }
        }
        println!();
    }
}

/// Fails a case with both values unless they are equal.
pub(super) fn expect_eq<T: PartialEq + Debug>(what: &str, expected: T, actual: T) -> Result<()> {
    ensure!(expected == actual, "{what}\n    expected: {expected:?}\n    actual:   {actual:?}");
    Ok(())
}
