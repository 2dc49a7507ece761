//! A tally of checks, in named groups.

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::ExitCode;

use anyhow::{Result, anyhow, ensure};

use crate::table;

#[derive(Default)]
struct Group {
    passed: usize,
    failures: Vec<String>,
}

#[derive(Default)]
pub(crate) struct Cases {
    groups: BTreeMap<String, Group>,
}

impl Cases {
    /// Runs one case. An error or a panic fails it, and no other.
    pub(crate) fn check(&mut self, group: &str, name: &str, case: impl FnOnce() -> Result<()>) {
        let group = self.groups.entry(group.to_owned()).or_default();
        match catch_unwind(AssertUnwindSafe(case)).unwrap_or_else(|_| Err(anyhow!("panicked"))) {
            Ok(()) => group.passed += 1,
            Err(error) => group.failures.push(format!("{name}: {error:#}")),
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.groups.is_empty()
    }

    pub(crate) fn passed(&self) -> usize {
        self.groups.values().map(|group| group.passed).sum()
    }

    pub(crate) fn failed(&self) -> usize {
        self.groups.values().map(|group| group.failures.len()).sum()
    }

    pub(crate) fn print(&self, suite: &str) {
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

/// Prints the closing line. No check at all is no success.
pub(crate) fn conclude(passed: usize, failed: usize) -> ExitCode {
    println!("{passed} passed, {failed} failed");
    if passed > 0 && failed == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

/// Fails a case with both values unless they are equal.
pub(crate) fn expect_eq<T: PartialEq + Debug>(what: &str, expected: T, actual: T) -> Result<()> {
    ensure!(expected == actual, "{what}\n    expected: {expected:?}\n    actual:   {actual:?}");
    Ok(())
}
