//! Reads writers' data again, from wherever it is kept.

use std::io::{self, BufRead, Write};
use std::sync::Arc;

use crate::blob::{self, Blob};
use crate::format::archive;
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
    stream: Option<Box<dyn BufRead + Send>>,
    position: u64,
}

impl DataReader {
    pub(crate) fn go_to(&mut self, place: &Place) -> io::Result<()> {
        match place {
            Place::Plain(blob) => self.stream = Some(Box::new(blob.reader())),
            Place::Packed { archive, offset } => {
                if self.stream.is_none() {
                    self.stream = Some(Box::new(archive::decoder(archive.reader())?));
                }
                self.copy(offset - self.position, &mut io::sink())?;
            }
        }
        Ok(())
    }

    pub(crate) fn copy(&mut self, length: u64, out: &mut dyn Write) -> io::Result<()> {
        let stream = self.stream.as_mut().ok_or(io::ErrorKind::UnexpectedEof)?;
        self.position += length;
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
