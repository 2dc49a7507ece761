use std::fmt;

/// One of the five files of a task folder. None of them is ever modified.
///
/// The set is fixed by the record's format, so this enum will not grow.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Source {
    /// `baseline.json`
    Baseline,
    /// `context_plan.json`
    Plan,
    /// `execution_receipt.json`
    Receipt,
    /// `outcome.json`
    Outcome,
    /// `task_envelope.json`
    Envelope,
}

impl Source {
    /// All five, in the order in which a record lists them.
    pub const ALL: [Self; 5] =
        [Self::Baseline, Self::Plan, Self::Receipt, Self::Outcome, Self::Envelope];

    /// The file's name inside a task folder.
    #[must_use]
    pub const fn file_name(self) -> &'static str {
        match self {
            Self::Baseline => "baseline.json",
            Self::Plan => "context_plan.json",
            Self::Receipt => "execution_receipt.json",
            Self::Outcome => "outcome.json",
            Self::Envelope => "task_envelope.json",
        }
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.file_name())
    }
}
