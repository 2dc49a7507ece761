//! How a line filter is set up.

use std::fmt;

use crate::dialect::{Dialect, DialectRules};
use crate::options::ProjectorOptions;

/// The dialects and limits of a [`LineFilter`](crate::LineFilter).
#[must_use]
pub struct FilterOptions {
    pub(super) dialect: Dialect,
    pub(super) rules: Vec<Box<dyn DialectRules>>,
    pub(super) projector: ProjectorOptions,
    pub(super) max_held_bytes: usize,
}

impl FilterOptions {
    /// [`Dialect::Auto`], the projector's default limits, and 64 MiB for held lines.
    pub fn new() -> Self {
        Self {
            dialect: Dialect::Auto,
            rules: Vec::new(),
            projector: ProjectorOptions::new(),
            max_held_bytes: 64 << 20,
        }
    }

    /// Chooses among the built-in dialects.
    pub fn dialect(self, dialect: Dialect) -> Self {
        Self { dialect, ..self }
    }

    /// Adds a dialect of your own. These are asked in the order added, before the built-in ones.
    pub fn rules(mut self, rules: impl DialectRules + 'static) -> Self {
        self.rules.push(Box::new(rules));
        self
    }

    /// Sets how many streams and id bytes are tracked. An evicted stream's held line is released.
    pub fn projector(self, projector: ProjectorOptions) -> Self {
        Self { projector, ..self }
    }

    /// Sets how much memory held lines may take. Past it, the stalest streams are released early.
    pub fn max_held_bytes(self, max_held_bytes: usize) -> Self {
        Self { max_held_bytes, ..self }
    }
}

impl Default for FilterOptions {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for FilterOptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("FilterOptions")
            .field("dialect", &self.dialect)
            .field("rules", &self.rules.len())
            .field("projector", &self.projector)
            .field("max_held_bytes", &self.max_held_bytes)
            .finish()
    }
}
