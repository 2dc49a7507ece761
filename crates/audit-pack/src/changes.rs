use crate::pack::Pack;
use crate::path::EntryPath;

/// How the files of one pack differ from those of an earlier one. Each list is sorted.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[must_use]
#[non_exhaustive]
pub struct Changes {
    /// Listed only in the later pack.
    pub added: Vec<EntryPath>,
    /// Listed only in the earlier pack.
    pub removed: Vec<EntryPath>,
    /// Listed in both, with another size or digest.
    pub changed: Vec<EntryPath>,
}

impl Changes {
    pub(crate) fn between(earlier: &Pack, later: &Pack) -> Self {
        let mut changes = Self::default();
        let mut earlier = earlier.entries().iter().peekable();
        for entry in later.entries() {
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

    /// Whether both packs list the same files with the same contents.
    #[must_use]
    pub fn is_empty(&self) -> bool {
        self.added.is_empty() && self.removed.is_empty() && self.changed.is_empty()
    }
}
