//! RFC 6962 tree arithmetic. It knows no storage: it says which hashes it needs, and is given them.

use std::collections::BTreeMap;
use std::io::{self, Read};
use std::ops::Range;

use evidence_digest::{Sha256Digest, Sha256Hasher};

/// The hash of one entry as a leaf: SHA-256 of a zero byte, then the payload.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct LeafHash(Sha256Digest);

impl LeafHash {
    /// Hashes a payload.
    #[must_use]
    pub fn of(payload: &[u8]) -> Self {
        Self(Sha256Hasher::new().update(&[0]).update(payload).digest())
    }

    /// Hashes a payload of any length as it is read.
    ///
    /// # Errors
    /// The reader's.
    pub fn of_reader(payload: impl Read) -> io::Result<Self> {
        Ok(Self(Sha256Digest::of_reader([0].as_slice().chain(payload))?.0))
    }

    /// Wraps a digest that already is a leaf hash. It must come from the entry, not from whoever made
    /// the proof: only hashing the entry shows that it is a leaf.
    #[must_use]
    pub const fn from_digest(digest: Sha256Digest) -> Self {
        Self(digest)
    }

    /// The hash itself.
    #[must_use]
    pub const fn digest(&self) -> Sha256Digest {
        self.0
    }
}

/// Names the full subtree over the leaves from `index << level` up to `(index + 1) << level`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NodeId {
    pub(crate) level: u8,
    pub(crate) index: u64,
}

impl NodeId {
    /// The height above the leaves, which are at 0.
    #[must_use]
    pub const fn level(&self) -> u8 {
        self.level
    }

    /// The place within the level, from 0. It fits an `i64`.
    #[must_use]
    pub const fn index(&self) -> u64 {
        self.index
    }

    pub(crate) fn leaves(self) -> Range<u64> {
        self.index << self.level..(self.index + 1) << self.level
    }
}

pub(crate) type Node = (NodeId, Sha256Digest);
pub(crate) type Nodes = BTreeMap<NodeId, Sha256Digest>;

pub(crate) fn empty_root() -> Sha256Digest {
    Sha256Digest::of(b"")
}

fn parent(left: Sha256Digest, right: Sha256Digest) -> Sha256Digest {
    let mut joined = [1; 65];
    joined[1..33].copy_from_slice(left.as_bytes());
    joined[33..].copy_from_slice(right.as_bytes());
    Sha256Digest::of(&joined)
}

/// The full subtrees that make up one subtree of an RFC 6962 tree, largest first.
pub(crate) fn parts(leaves: Range<u64>) -> impl Iterator<Item = NodeId> {
    let mut start = leaves.start;
    std::iter::from_fn(move || {
        let level = (leaves.end - start).checked_ilog2()? as u8;
        let id = NodeId { level, index: start >> level };
        start += 1 << level;
        Some(id)
    })
}

/// The hash of a subtree, if `nodes` has all its [`parts`].
pub(crate) fn subtree_hash(leaves: Range<u64>, nodes: &Nodes) -> Option<Sha256Digest> {
    let hashes: Option<Vec<_>> = parts(leaves).map(|id| nodes.get(&id).copied()).collect();
    Some(fold(hashes?.into_iter()))
}

fn fold(parts: impl DoubleEndedIterator<Item = Sha256Digest>) -> Sha256Digest {
    parts.rev().reduce(|right, left| parent(left, right)).unwrap_or_else(empty_root)
}

/// Works out the root of a tree from its leaves, given in order. It holds at most 64 hashes.
///
/// ```
/// use writer_log::{LeafHash, Tree};
///
/// let mut tree = Tree::new();
/// tree.push(LeafHash::of(b"only entry"));
/// assert_eq!((tree.size(), tree.root()), (1, LeafHash::of(b"only entry").digest()));
/// ```
#[derive(Debug, Clone, Default)]
pub struct Tree(Subtrees);

impl Tree {
    /// A tree with no leaves.
    #[must_use]
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds the next leaf.
    pub fn push(&mut self, leaf: LeafHash) {
        self.0.push((NodeId { level: 0, index: self.size() }, leaf.0), |_| ());
    }

    /// The number of leaves so far.
    #[must_use]
    pub fn size(&self) -> u64 {
        self.0.nodes().last().map_or(0, |(id, _)| id.leaves().end)
    }

    /// The RFC 6962 root over the leaves so far.
    #[must_use]
    pub fn root(&self) -> Sha256Digest {
        self.0.root()
    }
}

/// A run of leaves, held as the fewest full subtrees. Runs that adjoin can be built apart and joined.
#[derive(Debug, Clone, Default)]
pub(crate) struct Subtrees(Vec<Node>);

impl Subtrees {
    /// Adds the subtree that comes next, and shows `completed` every larger one that this completes.
    pub(crate) fn push(&mut self, (mut id, mut hash): Node, mut completed: impl FnMut(Node)) {
        while let Some((_, left)) =
            self.0.pop_if(|(left, _)| left.level == id.level && id.index % 2 == 1)
        {
            id = NodeId { level: id.level + 1, index: id.index / 2 };
            hash = parent(left, hash);
            completed((id, hash));
        }
        self.0.push((id, hash));
    }

    pub(crate) fn nodes(&self) -> &[Node] {
        &self.0
    }

    /// The tree's root, if the run starts at the first leaf.
    pub(crate) fn root(&self) -> Sha256Digest {
        fold(self.0.iter().map(|&(_, hash)| hash))
    }
}

/// Walks down from the root towards leaf `index` until `arrived`. Gives the subtree where it stopped and
/// the siblings that it passed, deepest first.
fn descend(
    index: u64,
    size: u64,
    arrived: impl Fn(&Range<u64>) -> bool,
) -> (Range<u64>, Vec<Range<u64>>) {
    let (mut here, mut siblings) = (0..size, Vec::new());
    while !arrived(&here) {
        let split = here.start + (1 << (here.end - here.start - 1).ilog2());
        let (left, right) = (here.start..split, split..here.end);
        let (next, sibling) = if index < split { (left, right) } else { (right, left) };
        here = next;
        siblings.push(sibling);
    }
    siblings.reverse();
    (here, siblings)
}

/// The subtrees whose hashes prove leaf `index < size` (RFC 6962, 2.1.1).
pub(crate) fn inclusion_path(index: u64, size: u64) -> Vec<Range<u64>> {
    descend(index, size, |here| here.end - here.start == 1).1
}

/// The subtrees whose hashes prove that `0 < old <= size` leaves are a prefix (RFC 6962, 2.1.2).
pub(crate) fn consistency_path(old: u64, size: u64) -> Vec<Range<u64>> {
    let (last, mut path) = descend(old - 1, size, |here| here.end == old);
    if last.start > 0 {
        path.insert(0, last);
    }
    path
}

/// Whether `path` shows `leaf` at `index`, from 0, in the tree with this `size` and `root`.
///
/// This is the arithmetic alone. [`InclusionProof`](crate::InclusionProof) also checks who vouches for the root.
#[must_use]
pub fn inclusion_holds(
    leaf: LeafHash,
    index: u64,
    size: u64,
    root: Sha256Digest,
    path: &[Sha256Digest],
) -> bool {
    if index >= size {
        return false;
    }
    let siblings = inclusion_path(index, size);
    let climb = |hash, (leaves, &sibling): (&Range<u64>, _)| {
        if leaves.start > index { parent(hash, sibling) } else { parent(sibling, hash) }
    };
    siblings.len() == path.len() && siblings.iter().zip(path).fold(leaf.0, climb) == root
}

/// Whether `path` shows that the new tree extends the old one. An old tree of size 0 has no such proof.
///
/// This is the arithmetic alone. [`ConsistencyProof`](crate::ConsistencyProof) also checks who vouches for
/// the new root.
#[must_use]
pub fn consistency_holds(
    old_size: u64,
    old_root: Sha256Digest,
    new_size: u64,
    new_root: Sha256Digest,
    path: &[Sha256Digest],
) -> bool {
    if old_size == 0 || old_size > new_size {
        return false;
    }
    let subtrees = consistency_path(old_size, new_size);
    let (mut old, mut new) = (old_root, old_root);
    for (leaves, &hash) in subtrees.iter().zip(path) {
        if leaves.end == old_size {
            (old, new) = (hash, hash);
        } else if leaves.end < old_size {
            (old, new) = (parent(hash, old), parent(hash, new));
        } else {
            new = parent(new, hash);
        }
    }
    subtrees.len() == path.len() && old == old_root && new == new_root
}
