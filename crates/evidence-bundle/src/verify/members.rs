//! What the check needs of an archive and of a folder alike.

use std::fmt;
use std::io::{self, BufRead};

use super::Unsigned;
use crate::Error;
use crate::contents::Place;
use crate::format::MAX_SMALL_MEMBER_BYTES;

/// Why reading cannot go on.
pub(super) enum Stop {
    Malformed(String),
    Error(Error),
}

pub(super) type Step<T> = Result<T, Stop>;

pub(super) fn malformed<T>(problem: impl fmt::Display) -> Step<T> {
    Err(Stop::Malformed(problem.to_string()))
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Error(error)
    }
}

/// A blob wraps every failure of the file itself. Any other is the decoder's word on what it holds.
impl From<io::Error> for Stop {
    fn from(error: io::Error) -> Self {
        match error.downcast() {
            Ok(error) => Self::Error(error),
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => {
                Self::Malformed("the archive is cut short".to_owned())
            }
            Err(error) => Self::Malformed(format!("the archive cannot be unpacked: {error}")),
        }
    }
}

/// Members are asked for in the format's order.
pub(super) trait Members {
    /// Moves on to this member if it is there, and gives its size.
    fn open(&mut self, name: &str) -> Step<Option<u64>>;

    /// The open member. The caller reads no further than its size.
    fn body(&mut self) -> &mut dyn BufRead;

    /// Where the open member can be read again.
    fn place(&self) -> Place;

    /// Leaves the rest of the open member unread, if it may be a turn that is not signed yet.
    fn excuse(&mut self, _: Unsigned) -> bool {
        false
    }

    /// Checks that there is nothing more, but for what is excused.
    fn finish(&mut self) -> Step<Vec<Unsigned>>;

    fn require(&mut self, name: &str) -> Step<u64> {
        self.open(name)?.map_or_else(|| malformed(format_args!("`{name}` is missing")), Ok)
    }

    fn read_small(&mut self, name: &str, size: u64) -> Step<Vec<u8>> {
        if size > MAX_SMALL_MEMBER_BYTES {
            return malformed(format_args!("`{name}` is too large, at {size} bytes"));
        }
        let mut bytes = vec![0; size as usize];
        self.body().read_exact(&mut bytes)?;
        Ok(bytes)
    }

    fn require_small(&mut self, name: &str) -> Step<Vec<u8>> {
        let size = self.require(name)?;
        self.read_small(name, size)
    }

    /// Called when the first `signed` bytes of the open member are all that the checkpoint covers.
    fn end_at(&mut self, name: &str, signed: u64, size: u64) -> Step<()> {
        let bytes = size - signed;
        if bytes == 0 || self.excuse(Unsigned { member: name.to_owned(), offset: signed, bytes }) {
            return Ok(());
        }
        malformed(format_args!("`{name}` has {bytes} bytes that the checkpoint does not cover"))
    }
}
