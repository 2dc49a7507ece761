//! Leaving pieces out.

use std::ops::RangeInclusive;
use std::sync::Arc;

use crate::contents::DataReader;
use crate::error::{Error, Result};
use crate::{Contents, Gap, Writer};

/// What to withhold.
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct Withholding {
    entries: Vec<(Writer, RangeInclusive<u64>)>,
}

impl Withholding {
    /// Nothing.
    pub fn new() -> Self {
        Self::default()
    }

    /// These entries, whole. Each call adds some.
    pub fn entries(mut self, writer: Writer, numbers: RangeInclusive<u64>) -> Self {
        self.entries.push((writer, numbers));
        self
    }
}

impl Contents {
    /// Withholds pieces, and gives the gaps that are new or wider.
    ///
    /// # Errors
    /// A failed read.
    pub fn withhold(&mut self, what: &Withholding) -> Result<Vec<Gap>> {
        let before: Vec<_> = self.gaps().collect();
        let mut data = DataReader::default();
        let failed = |error| Error::io("read the bundle", error);
        for (writer, chain) in &mut Arc::make_mut(&mut self.table).chains {
            data.go_to(&self.places[writer]).map_err(failed)?;
            let mut seq = 1;
            for (index, piece) in chain.pieces.iter_mut().enumerate() {
                let mut hasher = piece.hasher();
                data.copy(piece.stored_length(), &mut hasher).map_err(failed)?;
                if !piece.is_withheld()
                    && what.entries.iter().any(|it| it.0 == *writer && it.1.contains(&seq))
                {
                    chain.commitments.insert(index, hasher.digest());
                    piece.withhold();
                }
                seq += u64::from(piece.ends_entry());
            }
        }
        Ok(self.gaps().filter(|gap| !before.contains(gap)).collect())
    }
}
