//! Messages and statements in version 3 of PostgreSQL's protocol.
//!
//! Statements are unnamed and nothing outlives a transaction, so a pooler in transaction mode can sit between.

use std::io::{self, BufReader, Read};
use std::time::Duration;

use super::failure::{Refusal, lost, unexpected};
use super::socket::Transport;
use crate::Error;
use crate::error::Result;

const BUFFER_BYTES: usize = 64 << 10;
/// Only a row can be longer than this. It keeps some other kind of server from being believed.
const MAX_MESSAGE_BYTES: u64 = 1 << 20;
const COPY_HEADER: &[u8] = b"PGCOPY\n\xff\r\n\0\0\0\0\0\0\0\0\0";
const NULL: i32 = -1;

/// Takes each row of an answer. After an error it is shown no more.
pub(super) type OnRow<'a> = &'a mut dyn FnMut(Row<'_>) -> Result<()>;

pub(super) fn no_rows(_: Row<'_>) -> Result<()> {
    Ok(())
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum State {
    Idle,
    InTransaction,
    /// An answer is still due. Outside this module, that means that the connection is of no more use.
    Waiting,
}

/// How the last statement ended.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum End {
    /// With this command tag, such as `COPY 3`.
    Complete(String),
    /// It has more rows, for [`Wire::fetch`].
    Suspended,
}

pub(super) struct Wire {
    stream: BufReader<Transport>,
    outgoing: Vec<u8>,
    incoming: Vec<u8>,
    state: State,
    timed_out: bool,
}

impl Wire {
    pub(super) fn new(transport: Transport) -> Self {
        let stream = BufReader::with_capacity(BUFFER_BYTES, transport);
        let (outgoing, incoming) = Default::default();
        Self { stream, outgoing, incoming, state: State::Waiting, timed_out: false }
    }

    pub(super) fn state(&self) -> State {
        self.state
    }

    /// Whether the connection was given up because the server was silent.
    pub(super) fn timed_out(&self) -> bool {
        self.timed_out
    }

    pub(super) fn set_timeout(&mut self, timeout: Duration) -> Result<()> {
        self.stream.get_mut().set_timeout(timeout).map_err(lost)
    }

    /// Runs statements that take no parameters. Their rows come as text.
    pub(super) fn run(&mut self, sql: &str, on_row: OnRow<'_>) -> Result<End> {
        self.queue(b"Q", &[sql.as_bytes(), b"\0"]);
        self.answer(on_row)
    }

    /// Runs one statement, with parameters and rows in binary form.
    pub(super) fn query(&mut self, sql: &str, values: &[&[u8]], on_row: OnRow<'_>) -> Result<End> {
        self.prepare(sql, values);
        self.fetch(0, on_row)
    }

    /// Readies one statement for [`fetch`](Self::fetch), which sends it.
    pub(super) fn prepare(&mut self, sql: &str, values: &[&[u8]]) {
        const ALL_BINARY: &[u8] = &[0, 1, 0, 1];
        self.queue(b"P", &[b"\0", sql.as_bytes(), b"\0\0\0"]);
        let mut tuple = (values.len() as u16).to_be_bytes().to_vec();
        values.iter().for_each(|value| put_value(&mut tuple, Some(value)));
        self.queue(b"B", &[b"\0\0", ALL_BINARY, &tuple, ALL_BINARY]);
    }

    /// Gets the statement's next `rows` rows, or with 0 all of them.
    pub(super) fn fetch(&mut self, rows: u32, on_row: OnRow<'_>) -> Result<End> {
        self.queue(b"E", &[b"\0", &rows.to_be_bytes()]);
        self.queue(b"S", &[]);
        self.answer(on_row)
    }

    /// Starts a binary `COPY ... FROM STDIN`. Rows follow unasked, since a server that refuses discards them.
    pub(super) fn copy(&mut self, sql: &str) -> Copy<'_> {
        self.queue(b"Q", &[sql.as_bytes(), b"\0"]);
        Copy { wire: self, data: COPY_HEADER.to_vec() }
    }

    /// Adds a message to those that the next [`receive`](Self::receive) sends. The first has no tag.
    pub(super) fn queue(&mut self, tag: &[u8], parts: &[&[u8]]) {
        let length = 4 + parts.iter().map(|part| part.len()).sum::<usize>();
        self.state = State::Waiting;
        self.outgoing.extend_from_slice(tag);
        self.outgoing.extend_from_slice(&(length as u32).to_be_bytes());
        parts.iter().for_each(|part| self.outgoing.extend_from_slice(part));
    }

    /// The next message's tag and body.
    pub(super) fn receive(&mut self) -> Result<(u8, &[u8])> {
        if !self.outgoing.is_empty() {
            self.flush()?;
        }
        let mut header = [0; 5];
        self.stream.read_exact(&mut header).map_err(|cause| self.lose(cause))?;
        let [tag, length @ ..] = header;
        let length = u64::from(u32::from_be_bytes(length)).checked_sub(4);
        let length = length.filter(|&length| tag == b'D' || length <= MAX_MESSAGE_BYTES);
        let length = length.ok_or_else(unexpected)?;
        self.incoming.clear();
        match self.stream.by_ref().take(length).read_to_end(&mut self.incoming) {
            Ok(read) if read as u64 == length => {}
            Ok(_) => return Err(self.lose(io::ErrorKind::UnexpectedEof.into())),
            Err(cause) => return Err(self.lose(cause)),
        }
        if tag == b'Z' {
            self.state = if self.incoming == b"I" { State::Idle } else { State::InTransaction };
        }
        Ok((tag, &self.incoming))
    }

    fn flush(&mut self) -> Result<()> {
        let sent = self.stream.get_mut().send(&self.outgoing);
        self.outgoing.clear();
        sent.map_err(|cause| self.lose(cause))
    }

    fn lose(&mut self, cause: io::Error) -> Error {
        self.timed_out = cause.kind() == io::ErrorKind::TimedOut;
        lost(cause)
    }

    /// Reads until the server is ready again, also after an error, so that the connection stays usable.
    fn answer(&mut self, on_row: OnRow<'_>) -> Result<End> {
        let (mut end, mut outcome) = (None, Ok(()));
        loop {
            match self.receive()? {
                (b'D', body) => outcome = outcome.and_then(|()| on_row(Row::new(body)?)),
                (b'C', body) => {
                    let tag = String::from_utf8_lossy(body.strip_suffix(b"\0").unwrap_or(body));
                    end = Some(End::Complete(tag.into_owned()));
                }
                (b's', _) => end = Some(End::Suspended),
                (b'E', body) => match Refusal::parse(body) {
                    refusal if refusal.is_fatal => return Err(refusal.into_error()),
                    refusal => outcome = outcome.and(Err(refusal.into_error())),
                },
                (b'Z', _) => break,
                // Acknowledgements, descriptions and notices.
                (b'1' | b'2' | b'T' | b'G' | b'N' | b'S' | b'A', _) => {}
                _ => return Err(unexpected()),
            }
        }
        self.incoming.shrink_to(BUFFER_BYTES);
        outcome.and(end.ok_or_else(unexpected))
    }
}

impl Drop for Wire {
    fn drop(&mut self) {
        if self.state != State::Waiting {
            // Only a courtesy, which keeps a complaint out of the server's log.
            self.queue(b"X", &[]);
            let _ = self.flush();
        }
    }
}

/// A `COPY` under way. Its data goes in small messages, so the server works while we write.
pub(super) struct Copy<'a> {
    wire: &'a mut Wire,
    data: Vec<u8>,
}

impl Copy<'_> {
    pub(super) fn row(&mut self, values: &[Option<&[u8]>]) -> Result<()> {
        self.data.extend_from_slice(&(values.len() as u16).to_be_bytes());
        for value in values {
            self.data.extend_from_slice(&length_of(*value));
            for piece in value.unwrap_or_default().chunks(BUFFER_BYTES) {
                self.data.extend_from_slice(piece);
                if self.data.len() >= BUFFER_BYTES {
                    self.wire.queue(b"d", &[&self.data]);
                    self.data.clear();
                    self.wire.flush()?;
                }
            }
        }
        Ok(())
    }

    /// Ends it, and checks that the server kept all `rows`, which a trigger could have prevented.
    pub(super) fn finish(self, rows: usize) -> Result<()> {
        self.wire.queue(b"d", &[&self.data, &[0xff, 0xff]]);
        self.wire.queue(b"c", &[]);
        if self.wire.answer(&mut no_rows)? == End::Complete(format!("COPY {rows}")) {
            return Ok(());
        }
        Err(Error::damaged("the database dropped a row that was inserted"))
    }
}

fn length_of(value: Option<&[u8]>) -> [u8; 4] {
    value.map_or(NULL, |bytes| bytes.len() as i32).to_be_bytes()
}

fn put_value(out: &mut Vec<u8>, value: Option<&[u8]>) {
    out.extend_from_slice(&length_of(value));
    out.extend_from_slice(value.unwrap_or_default());
}

/// A one-dimensional array in binary form, whose elements have the type with this id.
pub(super) fn array<T: AsRef<[u8]>>(
    type_id: i32,
    elements: impl ExactSizeIterator<Item = T>,
) -> Vec<u8> {
    let (dimensions, has_nulls, lower_bound) = (1, 0, 1);
    let header = [dimensions, has_nulls, type_id, elements.len() as i32, lower_bound];
    let mut out = header.map(i32::to_be_bytes).concat();
    elements.for_each(|element| put_value(&mut out, Some(element.as_ref())));
    out
}

/// The values of a row that are still to be taken, in order.
pub(super) struct Row<'a>(&'a [u8]);

impl<'a> Row<'a> {
    fn new(body: &'a [u8]) -> Result<Self> {
        body.get(2..).map(Self).ok_or_else(unexpected)
    }

    /// `None` is SQL's null.
    pub(super) fn value(&mut self) -> Result<Option<&'a [u8]>> {
        let (length, rest) = self.0.split_first_chunk().ok_or_else(unexpected)?;
        let Ok(length) = usize::try_from(i32::from_be_bytes(*length)) else {
            self.0 = rest;
            return Ok(None);
        };
        let (value, rest) = rest.split_at_checked(length).ok_or_else(unexpected)?;
        self.0 = rest;
        Ok(Some(value))
    }

    /// The value, with null as nothing.
    pub(super) fn bytes(&mut self) -> Result<&'a [u8]> {
        self.value().map(Option::unwrap_or_default)
    }

    /// `None` unless it is a `bigint`.
    pub(super) fn integer(&mut self) -> Result<Option<i64>> {
        Ok(self.bytes()?.try_into().ok().map(i64::from_be_bytes))
    }
}
