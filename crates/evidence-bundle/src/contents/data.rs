//! Reads writers' data again, from wherever it is kept.

use std::io::{self, BufRead, Write};
use std::sync::Arc;

use crate::blob::{self, Blob, BlobReader};
use crate::format::archive::{self, Decoder};
use crate::format::piece::Piece;
use crate::format::table::Chain;

/// Where one writer's data is.
#[derive(Debug, Clone)]
pub(crate) enum Place {
    Plain(Arc<Blob>),
    Packed { archive: Arc<Blob>, offset: u64 },
}

/// Goes through writers in their order, so that an archive is unpacked only once.
#[derive(Default)]
pub(crate) struct DataReader {
    /// The archive, and how much of it has been unpacked.
    archive: Option<(Decoder<BlobReader>, u64)>,
    /// The present writer's data, if it is not in the archive.
    plain: Option<BlobReader>,
}

impl DataReader {
    pub(crate) fn go_to(&mut self, place: &Place) -> io::Result<()> {
        match place {
            Place::Plain(blob) => self.plain = Some(blob.reader()),
            Place::Packed { archive, offset } => {
                let (_, position) = match &mut self.archive {
                    Some(open) => open,
                    unopened => unopened.insert((archive::decoder(archive.reader())?, 0)),
                };
                let skipped = offset - *position;
                self.plain = None;
                self.copy(skipped, &mut io::sink())?;
            }
        }
        Ok(())
    }

    fn copy(&mut self, length: u64, out: &mut dyn Write) -> io::Result<()> {
        let stream: &mut dyn BufRead = match (&mut self.plain, &mut self.archive) {
            (Some(plain), _) => plain,
            (None, Some((archive, position))) => {
                *position += length;
                archive
            }
            (None, None) => &mut io::empty(),
        };
        blob::pass(stream, length, |bytes| out.write_all(bytes))
    }

    /// Moves past the next pieces, and writes those that are shown.
    pub(crate) fn copy_shown(&mut self, pieces: &[Piece], out: &mut dyn Write) -> io::Result<()> {
        for alike in pieces.chunk_by(|a, b| a.is_withheld() == b.is_withheld()) {
            let length = alike.iter().map(|piece| piece.stored_length()).sum();
            if alike[0].is_withheld() {
                self.copy(length, &mut io::sink())?;
            } else {
                self.copy(length, out)?;
            }
        }
        Ok(())
    }

    /// Writes a writer's member.
    pub(crate) fn copy_chain(
        &mut self,
        place: &Place,
        chain: &Chain,
        out: &mut dyn Write,
    ) -> io::Result<()> {
        self.go_to(place)?;
        self.copy_shown(&chain.pieces, out)
    }
}
