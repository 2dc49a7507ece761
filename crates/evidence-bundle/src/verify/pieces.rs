//! Reads `pieces` and the data, and works out the tree.

use std::collections::{BTreeMap, VecDeque};
use std::io::{BufRead, Read};

use evidence_digest::Sha256Digest;
use writer_log::{LeafHash, Tree};

use super::members::{Members, Step, malformed};
use crate::contents::Place;
use crate::format::piece::{MAX_LINE_BYTES, Piece};
use crate::format::table::Table;
use crate::format::{self, MAX_ENTRY_BYTES, PIECES};
use crate::{Writer, blob};

pub(super) fn read_table(members: &mut dyn Members, count: u64) -> Step<Table> {
    let size = members.require(PIECES)?;
    let mut member = members.body().take(size);
    let (mut table, mut line) = (Table::default(), Vec::new());
    let mut current: Option<Writer> = None;
    let (mut entry_bytes, mut recorded_bytes) = (0, 0);
    for number in 1..=count {
        let bad = |problem| malformed(format_args!("line {number} of `{PIECES}` {problem}"));
        line.clear();
        if (&mut member).take(MAX_LINE_BYTES).read_until(b'\n', &mut line)? == 0 {
            return bad("is missing");
        }
        let Some((name, piece, commitment)) = Piece::parse(&line) else {
            return bad("is malformed");
        };
        if current.as_ref().is_none_or(|writer| writer.as_str().as_bytes() != name) {
            if entry_bytes > 0 {
                return bad("breaks into another writer's entry");
            }
            current = str::from_utf8(name).ok().and_then(|name| name.parse().ok());
        }
        let Some(writer) = &current else { return bad("names no writer") };
        table.push(writer, piece, commitment);
        entry_bytes += piece.length();
        recorded_bytes += piece.length();
        format::check_limits(number, table.chains.len(), recorded_bytes)?;
        if entry_bytes > MAX_ENTRY_BYTES as u64 {
            return bad("makes an entry longer than 16 MiB");
        } else if piece.ends_entry() {
            entry_bytes = 0;
        } else if number == count {
            return bad("leaves an entry unfinished");
        }
    }
    let signed = size - member.limit();
    members.end_at(PIECES, signed, size)?;
    Ok(table)
}

/// Hashes each writer's data into `growth`, and gives where the data is.
pub(super) fn read_data(
    members: &mut dyn Members,
    table: &Table,
    growth: &mut Growth,
) -> Step<BTreeMap<Writer, Place>> {
    let (mut places, mut scratch) = (BTreeMap::new(), Vec::new());
    let mut order = table.order.iter().peekable();
    // Data comes by writer and leaves may not. A leaf waits here until those before it are known.
    let mut waiting = BTreeMap::<&Writer, VecDeque<LeafHash>>::new();
    for (writer, chain) in &table.chains {
        let name = format::data_name(writer);
        let (size, signed) = (members.require(&name)?, chain.shown_bytes());
        if size < signed {
            return malformed(format_args!("`{name}` has {size} bytes, and its pieces {signed}"));
        }
        places.insert(writer.clone(), members.place());
        let (body, mut early) = (members.body(), VecDeque::new());
        for (index, piece) in chain.pieces.iter().enumerate() {
            let commitment = if piece.is_withheld() {
                chain.commitments[&index]
            } else {
                let mut hasher = piece.hasher();
                blob::pass(body, piece.length(), |bytes| {
                    hasher.update(bytes);
                    Ok(())
                })?;
                hasher.digest()
            };
            let leaf = piece.leaf(writer, commitment, &mut scratch);
            let Some((_, stretch)) = order.peek().filter(|(next, _)| next == writer) else {
                early.push_back(leaf);
                continue;
            };
            growth.push(leaf);
            if index + 1 == stretch.end {
                order.next();
                while let Some((earlier, stretch)) = order.next_if(|(next, _)| next < writer) {
                    let leaves = waiting.entry(earlier).or_default().drain(..stretch.len());
                    leaves.for_each(|leaf| growth.push(leaf));
                }
            }
        }
        waiting.insert(writer, early);
        members.end_at(&name, signed, size)?;
    }
    Ok(places)
}

/// A tree that notes its root at chosen sizes.
pub(super) struct Growth {
    pub(super) tree: Tree,
    pub(super) roots: BTreeMap<u64, Option<Sha256Digest>>,
}

impl Growth {
    pub(super) fn new(sizes: impl Iterator<Item = u64>) -> Self {
        let tree = Tree::new();
        Self { roots: sizes.map(|size| (size, (size == 0).then(|| tree.root()))).collect(), tree }
    }

    fn push(&mut self, leaf: LeafHash) {
        self.tree.push(leaf);
        if let Some(root) = self.roots.get_mut(&self.tree.size()) {
            *root = Some(self.tree.root());
        }
    }
}
