use crate::pack::Pack;
use crate::path::EntryPath;

/// How the files of one pack differ from those of an earlier one. Each list is sorted.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[must_use]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct Changes {
    /// Listed only in the later pack.
    pub added: Vec<EntryPath>,
    /// Listed only in the earlier pack.
    pub removed: Vec<EntryPath>,
    /// Listed in both, with another size or digest.
    pub changed: Vec<EntryPath>,
}

impl Pack {
    /// The files that were added, removed and changed between `earlier` and this pack.
    pub fn changes_since(&self, earlier: &Pack) -> Changes {
        let mut changes = Changes::default();
        let mut earlier = earlier.entries().iter().peekable();
        for entry in self.entries() {
            while let Some(gone) = earlier.next_if(|old| old.path < entry.path) {
                changes.removed.push(gone.path.clone());
            }
            match earlier.next_if(|old| old.path == entry.path) {
                None => changes.added.push(entry.path.clone()),
                Some(old) if old != entry => changes.changed.push(entry.path.clone()),
                Some(_) => {}
            }
        }
        changes.removed.extend(earlier.map(|gone| gone.path.clone()));
        changes
    }
}

impl Changes {
    /// Whether both packs list the same files with the same contents.
    #[must_use]
    pub fn is_empty(&self) -> bool {
        self.added.is_empty() && self.removed.is_empty() && self.changed.is_empty()
    }
}
