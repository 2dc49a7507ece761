//! The queries on the log's table.

use std::ops::ControlFlow;

use super::client::{End, Row, Wire, unexpected};
use crate::error::Result;
use crate::{Cell, ChainId, ChainSummary, Error, LastRow, NewRow, StoredRow};

/// Random bytes on the last row of an append. They tell our lost commit from another writer's equal one.
pub(super) type CommitId = [u8; 16];

/// Rows that were asked for must be received, also if the caller stops. So a scan asks for one row, and then
/// for this many times more, up to about `FETCH_BYTES` at once.
const FETCH_GROWTH: usize = 8;
const FETCH_BYTES: usize = 4 << 20;
/// Listing counts this many rows a statement, so that a long wait always means trouble.
const COUNT_ROWS: u64 = 1 << 17;

pub(super) fn names(chain: &ChainId) -> [&[u8]; 2] {
    [chain.stream().as_bytes(), chain.writer().as_bytes()]
}

fn cell<'a>(row: &mut Row<'a>) -> Result<Cell<'a>> {
    Ok(row.value()?.map_or(Cell::Null, Cell::Bytes))
}

pub(super) fn last(wire: &mut Wire, chain: &ChainId) -> Result<Option<LastRow>> {
    let sql = "SELECT seq, content_hash FROM _agent_store_log \
        WHERE stream = $1 AND writer = $2 ORDER BY seq DESC LIMIT 1";
    let mut last = None;
    wire.query(sql, &names(chain), &mut |mut row| {
        last = Some(LastRow { seq: row.integer()?, content_hash: cell(&mut row)?.digest() });
        Ok(())
    })?;
    Ok(last)
}

pub(super) fn insert(
    wire: &mut Wire,
    chain: &ChainId,
    rows: &[NewRow<'_>],
    commit_id: &CommitId,
) -> Result<()> {
    let [stream, writer] = names(chain);
    let sql = "COPY _agent_store_log (stream, writer, seq, prev_hash, content_hash, payload, commit_id) \
        FROM STDIN (FORMAT binary)";
    let end = wire.copy(sql, |copy| {
        rows.iter().zip(1..).try_for_each(|(row, number)| {
            copy.row(&[
                Some(stream),
                Some(writer),
                Some(&row.seq.to_be_bytes()),
                row.prev_hash.as_ref().map(|hash| &hash.as_bytes()[..]),
                Some(row.content_hash.as_bytes()),
                Some(row.payload),
                (number == rows.len()).then_some(commit_id),
            ])
        })
    })?;
    // A trigger could have kept some out.
    if end != End::Complete(format!("COPY {}", rows.len())) {
        return Err(Error::damaged("the database dropped a row that was inserted"));
    }
    Ok(())
}

/// Whether entry `seq` is there, and came with this commit.
pub(super) fn came_with(
    wire: &mut Wire,
    chain: &ChainId,
    seq: u64,
    commit_id: &CommitId,
) -> Result<bool> {
    let sql =
        "SELECT commit_id FROM _agent_store_log WHERE stream = $1 AND writer = $2 AND seq = $3";
    let ([stream, writer], mut is_ours) = (names(chain), false);
    wire.query(sql, &[stream, writer, &seq.to_be_bytes()], &mut |mut row| {
        is_ours = row.bytes()? == commit_id;
        Ok(())
    })?;
    Ok(is_ours)
}

pub(super) fn scan(
    wire: &mut Wire,
    chain: &ChainId,
    after: Option<u64>,
    limit: u64,
    visit: &mut dyn FnMut(StoredRow<'_>) -> ControlFlow<()>,
) -> Result<()> {
    let sql = "SELECT seq, prev_hash, content_hash, payload FROM _agent_store_log \
        WHERE stream = $1 AND writer = $2 AND seq >= $3 ORDER BY seq LIMIT $4";
    let first = after.map_or(Some(i64::MIN), |after| after.cast_signed().checked_add(1));
    let (Some(first), [stream, writer]) = (first, names(chain)) else { return Ok(()) };
    wire.prepare(sql, &[stream, writer, &first.to_be_bytes(), &limit.to_be_bytes()])?;
    let (mut count, mut seen, mut flow) = (1, 0, ControlFlow::Continue(()));
    loop {
        let mut bytes = 1;
        let end = wire.fetch(count as i32, &mut |mut row| {
            if flow.is_continue() {
                let (seq, prev_hash) = (row.integer()?, cell(&mut row)?);
                let (content_hash, payload) = (cell(&mut row)?, row.value()?);
                bytes += 100 + payload.map_or(0, <[u8]>::len);
                seen += 1;
                let payload = payload.map_or(Cell::Null, Cell::Bytes);
                flow = visit(StoredRow { seq, prev_hash, content_hash, payload });
            }
            Ok(())
        })?;
        if end != End::Suspended || flow.is_break() || seen == limit {
            return Ok(());
        }
        count = (FETCH_BYTES / bytes.div_ceil(count)).clamp(1, count * FETCH_GROWTH);
    }
}

pub(super) fn chains(wire: &mut Wire) -> Result<Vec<ChainSummary>> {
    let sql = |comparison| {
        format!(
            "SELECT stream, writer, count(*), max(seq) FROM (\
                SELECT stream, writer, seq FROM _agent_store_log \
                WHERE (stream, writer, seq) {comparison} ($1, $2, $3) \
                ORDER BY stream, writer, seq LIMIT {COUNT_ROWS}\
             ) AS page GROUP BY stream, writer ORDER BY stream, writer"
        )
    };
    let mut counts: Vec<([Vec<u8>; 2], u64)> = Vec::new();
    let mut last_seq = i64::MIN;
    loop {
        let comparison = if counts.is_empty() { ">=" } else { ">" };
        let [stream, writer] = counts.last().map(|(name, _)| name.clone()).unwrap_or_default();
        let mut counted = 0;
        wire.query(
            &sql(comparison),
            &[&stream, &writer, &last_seq.to_be_bytes()],
            &mut |mut row| {
                let name = [row.bytes()?.to_vec(), row.bytes()?.to_vec()];
                let rows = row.integer()?.and_then(|rows| u32::try_from(rows).ok());
                let rows = u64::from(rows.ok_or_else(unexpected)?);
                last_seq = row.integer()?.ok_or_else(unexpected)?;
                counted += rows;
                match counts.last_mut() {
                    Some((last, total)) if *last == name => *total += rows,
                    _ => counts.push((name, rows)),
                }
                Ok(())
            },
        )?;
        if counted < COUNT_ROWS {
            let summary = |([stream, writer], rows): &([Vec<u8>; 2], u64)| {
                ChainSummary::new(Cell::Text(stream), Cell::Text(writer), *rows)
            };
            return Ok(counts.iter().map(summary).collect());
        }
    }
}
