//! Statements and their answers. `postgres_protocol::message` frames them.
//!
//! Statements are unnamed and nothing outlives a transaction, so a pooler in transaction mode can sit between.

use std::io::{self, Read as _};

use bytes::{BufMut as _, BytesMut};
use fallible_iterator::FallibleIterator as _;
use postgres_protocol::message::backend::{DATA_ROW_TAG, DataRowRanges, Header, Message};
use postgres_protocol::message::frontend::{self, CopyData};
use postgres_protocol::types::{ArrayDimension, array_to_sql};
use postgres_protocol::{IsNull, Oid};

use super::failure::{Refusal, lost, unexpected, unsendable};
use super::socket::Transport;
use crate::Error;
use crate::error::Result;

const BUFFER_BYTES: usize = 64 << 10;
/// Only a row can be longer than this. It keeps some other kind of server from being believed.
const MAX_MESSAGE_BYTES: i32 = 1 << 20;
const COPY_HEADER: &[u8] = b"PGCOPY\n\xff\r\n\0\0\0\0\0\0\0\0\0";
const ALL_BINARY: [i16; 1] = [1];

/// Takes each row of an answer. After an error it is shown no more.
pub(crate) type OnRow<'a> = &'a mut dyn FnMut(Row<'_>) -> Result<()>;

pub(crate) fn no_rows(_: Row<'_>) -> Result<()> {
    Ok(())
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum State {
    Idle,
    InTransaction,
    /// An answer is still due. Outside this module, that means that the connection is of no more use.
    Waiting,
}

/// How the last statement ended.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum End {
    /// With this command tag, such as `COPY 3`.
    Complete(String),
    /// It has more rows, for [`Wire::fetch`].
    Suspended,
}

pub(crate) struct Wire {
    pub(super) transport: Transport,
    outgoing: BytesMut,
    incoming: BytesMut,
    read_buffer: Vec<u8>,
    state: State,
}

impl Wire {
    pub(super) fn new(transport: Transport) -> Self {
        let (outgoing, incoming) = Default::default();
        Self {
            transport,
            outgoing,
            incoming,
            read_buffer: vec![0; BUFFER_BYTES],
            state: State::Waiting,
        }
    }

    pub(crate) fn state(&self) -> State {
        self.state
    }

    /// Runs statements that take no parameters. Their rows come as text.
    pub(crate) fn run(&mut self, sql: &str, on_row: OnRow<'_>) -> Result<End> {
        self.queue(|out| frontend::query(sql, out))?;
        self.answer(on_row)
    }

    /// Runs statements, and gives the first value of the last row as text.
    pub(crate) fn text(&mut self, sql: &str) -> Result<String> {
        let mut text = String::new();
        self.run(sql, &mut |mut row| {
            row.bytes().map(|value| text = String::from_utf8_lossy(value).into())
        })?;
        Ok(text)
    }

    /// Runs one statement, with parameters and rows in binary form.
    pub(crate) fn query(&mut self, sql: &str, values: &[&[u8]], on_row: OnRow<'_>) -> Result<End> {
        self.prepare(sql, values)?;
        self.fetch(0, on_row)
    }

    /// Readies one statement for [`fetch`](Self::fetch), which sends it.
    pub(crate) fn prepare(&mut self, sql: &str, values: &[&[u8]]) -> Result<()> {
        self.queue(|out| frontend::parse("", sql, [], out))?;
        self.queue(|out| frontend::bind("", "", ALL_BINARY, values, put_bytes, ALL_BINARY, out))
    }

    /// Gets the statement's next `rows` rows, or with 0 all of them.
    pub(crate) fn fetch(&mut self, rows: i32, on_row: OnRow<'_>) -> Result<End> {
        self.queue(|out| frontend::execute("", rows, out).map(|()| frontend::sync(out)))?;
        self.answer(on_row)
    }

    /// Runs a binary `COPY ... FROM STDIN`, whose rows `fill` gives. They follow unasked, since a server that
    /// refuses discards them.
    pub(crate) fn copy(
        &mut self,
        sql: &str,
        fill: impl FnOnce(&mut CopyIn<'_>) -> Result<()>,
    ) -> Result<End> {
        self.queue(|out| frontend::query(sql, out))?;
        let mut copy = CopyIn { wire: self, data: COPY_HEADER.into() };
        fill(&mut copy)?;
        copy.data.put_i16(-1);
        copy.queue_data()?;
        frontend::copy_done(&mut self.outgoing);
        self.answer(&mut no_rows)
    }

    /// Adds a message to those that the next [`receive`](Self::receive) sends.
    pub(super) fn queue<E>(
        &mut self,
        write: impl FnOnce(&mut BytesMut) -> Result<(), E>,
    ) -> Result<()> {
        self.state = State::Waiting;
        write(&mut self.outgoing).map_err(|_| unsendable())
    }

    pub(super) fn receive(&mut self) -> Result<Message> {
        self.flush()?;
        loop {
            let header = Header::parse(&self.incoming).map_err(|_| unexpected())?;
            if header.is_some_and(|header| {
                header.tag() != DATA_ROW_TAG && header.len() > MAX_MESSAGE_BYTES
            }) {
                return Err(unexpected());
            }
            if let Some(message) = Message::parse(&mut self.incoming).map_err(|_| unexpected())? {
                if let Message::ReadyForQuery(ready) = &message {
                    self.state =
                        if ready.status() == b'I' { State::Idle } else { State::InTransaction };
                }
                return Ok(message);
            }
            match self.transport.read(&mut self.read_buffer).map_err(lost)? {
                0 => return Err(lost(io::ErrorKind::UnexpectedEof.into())),
                length => self.incoming.extend_from_slice(&self.read_buffer[..length]),
            }
        }
    }

    fn flush(&mut self) -> Result<()> {
        if self.outgoing.is_empty() {
            return Ok(());
        }
        self.transport.send(&self.outgoing.split()).map_err(lost)
    }

    /// Reads until the server is ready again, also after an error, so that the connection stays usable.
    fn answer(&mut self, on_row: OnRow<'_>) -> Result<End> {
        let (mut end, mut outcome) = (None, Ok::<_, Error>(()));
        loop {
            match self.receive()? {
                Message::DataRow(row) => {
                    outcome = outcome.and_then(|()| on_row(Row(row.buffer(), row.ranges())))
                }
                Message::CommandComplete(done) => {
                    end = done.tag().ok().map(|tag| End::Complete(tag.into()))
                }
                Message::PortalSuspended => end = Some(End::Suspended),
                Message::ErrorResponse(body) => match Refusal::new(&body) {
                    refusal if refusal.is_fatal => return Err(refusal.into_error()),
                    refusal => outcome = outcome.and(Err(refusal.into_error())),
                },
                Message::ReadyForQuery(_) => break,
                // Acknowledgements, descriptions and notices.
                _ => {}
            }
        }
        // This frees the room that a large row took.
        self.incoming = self.incoming[..].into();
        outcome.and(end.ok_or_else(unexpected))
    }
}

impl Drop for Wire {
    fn drop(&mut self) {
        if self.state != State::Waiting {
            // Only a courtesy, which keeps a complaint out of the server's log.
            frontend::terminate(&mut self.outgoing);
            let _ = self.flush();
        }
    }
}

/// A `COPY` under way. Its data goes in small messages, so the server works while we write.
pub(crate) struct CopyIn<'a> {
    wire: &'a mut Wire,
    data: BytesMut,
}

impl CopyIn<'_> {
    /// `None` is SQL's null.
    pub(crate) fn row(&mut self, values: &[Option<&[u8]>]) -> Result<()> {
        self.data.put_i16(values.len() as i16);
        for value in values {
            self.data.put_i32(value.map_or(-1, |bytes| bytes.len() as i32));
            for piece in value.unwrap_or_default().chunks(BUFFER_BYTES) {
                self.data.put_slice(piece);
                if self.data.len() >= BUFFER_BYTES {
                    self.queue_data()?;
                    self.wire.flush()?;
                }
            }
        }
        Ok(())
    }

    fn queue_data(&mut self) -> Result<()> {
        self.wire.queue(|out| CopyData::new(self.data.split()).map(|data| data.write(out)))
    }
}

fn put_bytes<E>(value: impl AsRef<[u8]>, out: &mut BytesMut) -> Result<IsNull, E> {
    out.put_slice(value.as_ref());
    Ok(IsNull::No)
}

/// A one-dimensional array in binary form.
pub(crate) fn array(
    element_type: Oid,
    elements: impl ExactSizeIterator<Item: AsRef<[u8]>>,
) -> Result<BytesMut> {
    let (mut out, dimension) =
        (BytesMut::new(), ArrayDimension { len: elements.len() as i32, lower_bound: 1 });
    array_to_sql([dimension], element_type, elements, put_bytes, &mut out)
        .map_err(|_| unsendable())?;
    Ok(out)
}

/// The values of a row that are still to be taken, in order.
pub(crate) struct Row<'a>(&'a [u8], DataRowRanges<'a>);

impl<'a> Row<'a> {
    /// `None` is SQL's null.
    pub(crate) fn value(&mut self) -> Result<Option<&'a [u8]>> {
        let range = self.1.next().ok().flatten().ok_or_else(unexpected)?;
        Ok(range.map(|range| &self.0[range]))
    }

    /// The value, with null as nothing.
    pub(crate) fn bytes(&mut self) -> Result<&'a [u8]> {
        self.value().map(Option::unwrap_or_default)
    }

    /// `None` unless it is a `bigint`.
    pub(crate) fn integer(&mut self) -> Result<Option<i64>> {
        Ok(self.bytes()?.try_into().ok().map(i64::from_be_bytes))
    }
}
