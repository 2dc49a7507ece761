//! Works out the tree from pieces that come writer by writer, as the data does.

use std::collections::{BTreeMap, VecDeque};

use evidence_digest::Sha256Digest;
use writer_log::{LeafHash, Tree};

use super::Writer;
use super::piece::Piece;
use super::table::Table;

pub(crate) struct Growth {
    pub(crate) tree: Tree,
    /// The root at each size that was asked for, once it is reached.
    roots: BTreeMap<u64, Option<Sha256Digest>>,
    /// Whose leaves the tree takes next, and how many.
    due: VecDeque<(Writer, usize)>,
    /// Leaves that wait until those before them are known.
    early: BTreeMap<Writer, VecDeque<LeafHash>>,
    scratch: Vec<u8>,
}

impl Growth {
    pub(crate) fn new(table: &Table, sizes: impl IntoIterator<Item = u64>) -> Self {
        let tree = Tree::new();
        let roots =
            sizes.into_iter().map(|size| (size, (size == 0).then(|| tree.root()))).collect();
        let due =
            table.order.iter().map(|(writer, stretch)| (writer.clone(), stretch.len())).collect();
        Self { tree, roots, due, early: BTreeMap::new(), scratch: Vec::new() }
    }

    /// Takes a writer's next piece.
    pub(crate) fn add(&mut self, writer: &Writer, piece: Piece, commitment: Sha256Digest) {
        let leaf = piece.leaf(writer, commitment, &mut self.scratch);
        if self.due.front().is_none_or(|(next, _)| next != writer) {
            return self.early.entry(writer.clone()).or_default().push_back(leaf);
        }
        let mut ready = Some(leaf);
        while let Some(leaf) = ready {
            self.tree.push(leaf);
            if let Some(root) = self.roots.get_mut(&self.tree.size()) {
                *root = Some(self.tree.root());
            }
            self.due[0].1 -= 1;
            self.due.pop_front_if(|(_, count)| *count == 0);
            ready = self.due.front().and_then(|(next, _)| self.early.get_mut(next)?.pop_front());
        }
    }

    pub(crate) fn root_at(&self, size: u64) -> Option<Sha256Digest> {
        *self.roots.get(&size)?
    }
}
