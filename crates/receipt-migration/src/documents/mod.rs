//! The sources as types. Each reader checks every rule that concerns its document alone.

mod envelope;
mod evidence;
mod loose;
mod outcome;
mod receipt;

pub use self::envelope::{Complexity, DataClassification, RiskClass, TaskEnvelope};
pub use self::evidence::{EvidenceKind, EvidenceRef, SignatureStatus};
pub(crate) use self::loose::Loose;
pub use self::outcome::{Acceptance, Outcome, SignalState, Signals};
pub use self::receipt::{CapabilityBinding, ContextBalance, ExecutionReceipt, Observations};

/// An enum whose variants are written as fixed, case-sensitive strings.
macro_rules! spelled_enum {
    ($(#[$doc:meta])* $name:ident { $($variant:ident = $spelling:literal),+ $(,)? }) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum $name {
            $(#[doc = concat!("`", $spelling, "`")] $variant),+
        }

        impl $name {
            fn read(value: crate::json::Value<'_>) -> crate::fault::Checked<Self> {
                match value.kind() {
                    $(crate::json::Kind::String(text) if text == $spelling => Ok(Self::$variant),)+
                    _ => {
                        let spellings = [$(concat!('"', $spelling, '"')),+].join(", ");
                        Err(crate::fault::Fault::must_be(format_args!("one of {spellings}"), value))
                    }
                }
            }
        }

        /// The spelling that documents use.
        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(match self { $(Self::$variant => $spelling),+ })
            }
        }
    };
}

use spelled_enum;
