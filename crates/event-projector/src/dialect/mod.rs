//! Dialects say which lines are snapshots, and where on them the growing string is.

mod acp;
mod harn;
mod opencode;
mod pi;
mod rules;
mod vtcode;

use std::fmt;
use std::str::FromStr;

pub use self::rules::{DialectRules, LineEvent, LineSnapshot};
use crate::error::{Cause, Error};

/// A choice among the built-in dialects. For another agent, implement [`DialectRules`].
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(rename_all = "snake_case")
)]
#[non_exhaustive]
pub enum Dialect {
    /// All of them, each line being recognised by its fields.
    #[default]
    Auto,
    /// None of them: every line is kept, and damage is still reported.
    None,
    /// Harn's agent events.
    Harn,
    /// pi's JSON and RPC modes.
    Pi,
    /// The Agent Client Protocol.
    Acp,
    /// opencode's event bus, bare or as server-sent events.
    Opencode,
    /// VT Code's events, from its harness or from `exec`.
    Vtcode,
}

impl Dialect {
    /// Every choice.
    pub const ALL: &'static [Self] =
        &[Self::Auto, Self::None, Self::Harn, Self::Pi, Self::Acp, Self::Opencode, Self::Vtcode];

    /// The lower-case name that it prints as. It parses from that in any letter case.
    #[must_use]
    pub const fn name(self) -> &'static str {
        match self {
            Self::Auto => "auto",
            Self::None => "none",
            Self::Harn => "harn",
            Self::Pi => "pi",
            Self::Acp => "acp",
            Self::Opencode => "opencode",
            Self::Vtcode => "vtcode",
        }
    }

    pub(crate) fn rules(self) -> Vec<Box<dyn DialectRules>> {
        match self {
            Self::Auto => {
                Self::ALL.iter().filter(|&&one| one != self).flat_map(|one| one.rules()).collect()
            }
            Self::None => Vec::new(),
            Self::Harn => vec![Box::new(harn::Harn)],
            Self::Pi => vec![Box::new(pi::Pi)],
            Self::Acp => vec![Box::new(acp::Acp)],
            Self::Opencode => vec![Box::new(opencode::Opencode)],
            Self::Vtcode => vec![Box::new(vtcode::Vtcode)],
        }
    }
}

impl fmt::Display for Dialect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Dialect {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        let found = Self::ALL.iter().find(|dialect| dialect.name().eq_ignore_ascii_case(name));
        found.copied().ok_or_else(|| {
            let known = Self::ALL.iter().map(|dialect| dialect.name()).collect();
            Error(Cause::UnknownDialect { name: name.to_owned(), known })
        })
    }
}
