//! The member `pieces`, in memory.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::ops::Range;

use evidence_digest::Sha256Digest;

use super::Writer;
use super::piece::Piece;

#[derive(Debug, Clone, Default)]
pub(crate) struct Table {
    pub(crate) chains: BTreeMap<Writer, Chain>,
    /// The order of the leaves: stretches of one writer's pieces.
    pub(crate) order: Vec<(Writer, Range<usize>)>,
}

/// One writer's pieces.
#[derive(Debug, Clone, Default)]
pub(crate) struct Chain {
    pub(crate) pieces: Vec<Piece>,
    /// Of the withheld pieces, sorted by their place in `pieces`.
    pub(crate) commitments: Vec<(usize, Sha256Digest)>,
}

impl Chain {
    pub(crate) fn entries(&self) -> impl Iterator<Item = &[Piece]> {
        self.pieces.split_inclusive(|piece| piece.ends_entry())
    }

    /// The commitment of the piece at this place, if it is withheld.
    pub(crate) fn withheld(
        commitments: &[(usize, Sha256Digest)],
        index: usize,
    ) -> Option<Sha256Digest> {
        commitments.binary_search_by_key(&index, |it| it.0).ok().map(|at| commitments[at].1)
    }

    /// The size of its member.
    pub(crate) fn shown_bytes(&self) -> u64 {
        self.pieces.iter().filter(|piece| !piece.is_withheld()).map(|piece| piece.length()).sum()
    }
}

impl Table {
    /// Adds the next leaf. The commitment is given if it is withheld.
    pub(crate) fn push(&mut self, writer: &Writer, piece: Piece, withheld: Option<Sha256Digest>) {
        let chain = match self.chains.get_mut(writer) {
            Some(chain) => chain,
            None => self.chains.entry(writer.clone()).or_default(),
        };
        let index = chain.pieces.len();
        if index == chain.pieces.capacity() {
            // Doubling would ask for as much again as the largest session needs.
            chain.pieces.reserve_exact(index / 8 + 16);
        }
        chain.pieces.push(piece);
        chain.commitments.extend(withheld.map(|commitment| (index, commitment)));
        match self.order.last_mut() {
            Some((last, stretch)) if last == writer => stretch.end += 1,
            _ => self.order.push((writer.clone(), index..index + 1)),
        }
    }

    /// The bytes of all pieces, shown or not.
    pub(crate) fn recorded_bytes(&self) -> u64 {
        self.chains.values().flat_map(|chain| &chain.pieces).map(|piece| piece.length()).sum()
    }

    /// Writes the member, and gives its size.
    pub(crate) fn write_to(&self, out: &mut dyn Write) -> io::Result<u64> {
        let (mut line, mut size) = (Vec::new(), 0);
        for (writer, stretch) in &self.order {
            let chain = &self.chains[writer];
            for index in stretch.clone() {
                chain.pieces[index].line(
                    writer,
                    Chain::withheld(&chain.commitments, index).as_ref(),
                    &mut line,
                );
                out.write_all(&line)?;
                size += line.len() as u64;
            }
        }
        Ok(size)
    }
}
