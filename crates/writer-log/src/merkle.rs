//! RFC 6962 tree arithmetic. It knows no storage: it says which hashes it needs, and is given them.
//!
//! # The tree
//! A leaf's hash is SHA-256 of `0x00` and the payload. The hash of `n > 1` leaves is SHA-256 of `0x01`, the hash
//! of the first `k`, and the hash of the rest, where `k` is the largest power of two below `n` (RFC 6962, 2.1).
//! So the number of leaves alone fixes the shape:
//!
//! ```text
//!              root of 7
//!            /           \
//!        0..4             4..7
//!       /    \           /    \
//!    0..2    2..4     4..6     6
//!    /  \    /  \     /  \
//!   0    1  2    3   4    5
//! ```
//!
//! # Why a root fixes the payloads
//! Take two trees of one size with equal roots, and assume that SHA-256 has no collision. The two roots were
//! hashed from equal bytes, so the left children have equal hashes, and so have the right. The shapes are the
//! same, so this repeats down to every leaf. The first byte keeps a payload from passing for a node.
//!
//! # Why the work can be kept
//! A *full* subtree has `2^level` leaves and starts at a multiple of that. Its hash never changes as the tree
//! grows, so it can be cached under its [`NodeId`]. Every left child is full, by the choice of `k`. So any
//! subtree is a row of full ones, each smaller than the last: its [`parts`]. Above, `0..7` is `0..4`, `4..6`, `6`.

use std::collections::BTreeMap;
use std::io::{self, Read};
use std::ops::Range;

use evidence_digest::{Sha256Digest, Sha256Hasher};

/// The hash of one entry as a leaf: SHA-256 of a zero byte, then the payload.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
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
///
/// Each step takes the largest power of two that fits, as the RFC's split does, so there is one part for each
/// bit that is set in the number of leaves. The shift loses nothing: a subtree starts at a multiple of a power
/// of two that is no less than its length, and each step keeps that true of what remains.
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

/// Joins [`parts`] from the right, since each is the left sibling of all that follow it.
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

/// Consecutive leaves, held as the fewest full subtrees. Those that adjoin can be built apart and joined.
#[derive(Debug, Clone, Default)]
pub(crate) struct Subtrees(Vec<Node>);

impl Subtrees {
    /// Adds the subtree that comes next, and shows `completed` every larger one that this completes.
    ///
    /// It is a carry in binary counting. A subtree with an odd index is a right child, and a subtree of its
    /// level that ends where it starts is its sibling, so the two become their parent. If the leaves start
    /// within a subtree its left sibling is not here, and it waits to be pushed onto the leaves before it.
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

    /// The tree's root, if these start at the first leaf.
    pub(crate) fn root(&self) -> Sha256Digest {
        fold(self.0.iter().map(|&(_, hash)| hash))
    }
}

/// Walks down from the root towards leaf `index` until `arrived`. Gives the subtree where it stopped and
/// the siblings that it passed, deepest first.
///
/// Each step splits as the RFC does: `(n - 1).ilog2()` is the exponent of the largest power of two below `n`.
/// The subtree and the siblings always cover `0..size` without overlap. Each step at least halves the next
/// power of two, so there are at most 64. `arrived` must hold by the time that one leaf is left.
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
///
/// The path starts with the largest subtree that ends exactly at `old`. That one is in both trees, as are the
/// siblings to its left, and those to its right hold only new leaves. If it is the whole old tree, the checker
/// has its hash already, and it is left out.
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
///
/// ```
/// use writer_log::{LeafHash, Tree, inclusion_holds};
///
/// let [plan, act] = ["plan", "act"].map(|payload| LeafHash::of(payload.as_bytes()));
/// let mut tree = Tree::new();
/// tree.push(plan);
/// tree.push(act);
/// assert!(inclusion_holds(act, 1, 2, tree.root(), &[plan.digest()]));
/// assert!(!inclusion_holds(act, 0, 2, tree.root(), &[plan.digest()]));
/// ```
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
    // Which side each sibling is on follows from `index` and `size`, never from the proof. If the climb ends at
    // the root, then without a collision each step had the real tree's two children, and the first had its leaf.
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
    // Both roots are rebuilt in one climb: the old from the hashes that lie before `old_size`, and the new from
    // those same hashes and the rest. If both match, each shared hash is that of a subtree of both trees. These
    // cover `0..old_size`, so the trees agree on every leaf there.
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
