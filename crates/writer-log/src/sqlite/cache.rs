//! The queries on our own tables. They appear with the first checkpoint.

use evidence_digest::Sha256Digest;
use rusqlite::{Connection, Row, params, params_from_iter};

use super::failure::Sql;
use super::rows::{below, cell, most_rows};
use super::schema::{CHECKPOINTS, NODES};
use crate::error::Result;
use crate::merkle::Node;
use crate::{Cell, ChainId, ChainSummary, NodeId, StoredCheckpoint};

pub(super) fn nodes(
    connection: &Connection,
    chain: &ChainId,
    ids: &[NodeId],
) -> Result<Vec<Option<Sha256Digest>>> {
    if !NODES.exists(connection)? {
        return Ok(vec![None; ids.len()]);
    }
    let sql = "SELECT hash FROM main._writer_log_nodes \
        WHERE stream = ?1 AND writer = ?2 AND level = ?3 AND position = ?4";
    let mut statement = connection.prepare_cached(sql).sql()?;
    let fetch = |id: &NodeId| {
        let key = params![chain.stream(), chain.writer(), id.level, id.index.cast_signed()];
        let mut rows = statement.query(key).sql()?;
        Ok(match rows.next().sql()?.map(|row| cell(row, 0)).transpose()? {
            Some(Cell::Bytes(bytes)) => bytes.try_into().ok(),
            _ => None,
        })
    };
    ids.iter().map(fetch).collect()
}

pub(super) fn put_nodes(connection: &Connection, chain: &ChainId, nodes: &[Node]) -> Result<()> {
    NODES.create(connection)?;
    let sql = "INSERT OR REPLACE INTO main._writer_log_nodes VALUES (?1, ?2, ?3, ?4, ?5)";
    let mut statement = connection.prepare_cached(sql).sql()?;
    for (id, hash) in nodes {
        let (position, hash) = (id.index.cast_signed(), &hash.as_bytes()[..]);
        statement
            .execute(params![chain.stream(), chain.writer(), id.level, position, hash])
            .sql()?;
    }
    Ok(())
}

pub(super) fn last_checkpoint(
    connection: &Connection,
    chain: &ChainId,
) -> Result<Option<StoredCheckpoint>> {
    if !CHECKPOINTS.exists(connection)? {
        return Ok(None);
    }
    let sql = "SELECT note, head FROM main._writer_log_checkpoints \
        WHERE stream = ?1 AND writer = ?2 ORDER BY number DESC LIMIT 1";
    let mut statement = connection.prepare_cached(sql).sql()?;
    let mut rows = statement.query([chain.stream(), chain.writer()]).sql()?;
    rows.next().sql()?.map(stored).transpose()
}

pub(super) fn checkpoints(
    connection: &Connection,
    chain: Option<&ChainId>,
    visit: &mut dyn FnMut(&ChainId, StoredCheckpoint),
) -> Result<()> {
    if !CHECKPOINTS.exists(connection)? {
        return Ok(());
    }
    let only = chain.map_or("", |_| "WHERE stream = ?1 AND writer = ?2");
    let sql = format!(
        "SELECT note, head, stream, writer FROM main._writer_log_checkpoints {only} \
         ORDER BY stream, writer, number"
    );
    let mut statement = connection.prepare_cached(&sql).sql()?;
    let names = chain.into_iter().flat_map(|chain| [chain.stream(), chain.writer()]);
    let (mut rows, mut seen) = (statement.query(params_from_iter(names)).sql()?, 0);
    let most = most_rows(connection)?;
    while let Some(row) = rows.next().sql()? {
        seen += 1;
        below(most, seen)?;
        if let Ok(chain) = ChainSummary::new(cell(row, 2)?, cell(row, 3)?, 0).chain {
            visit(&chain, stored(row)?);
        }
    }
    Ok(())
}

fn stored(row: &Row<'_>) -> Result<StoredCheckpoint> {
    let bytes = |column| cell(row, column).map(|cell| cell.bytes().to_vec());
    Ok(StoredCheckpoint { note: bytes(0)?, head: bytes(1)? })
}

pub(super) fn put_checkpoint(
    connection: &Connection,
    chain: &ChainId,
    checkpoint: &StoredCheckpoint,
) -> Result<()> {
    CHECKPOINTS.create(connection)?;
    let sql = "INSERT INTO main._writer_log_checkpoints VALUES (?1, ?2, 1 + coalesce(\
        (SELECT max(number) FROM main._writer_log_checkpoints WHERE stream = ?1 AND writer = ?2), 0), ?3, ?4)";
    let values = params![chain.stream(), chain.writer(), checkpoint.head, checkpoint.note];
    connection.prepare_cached(sql).sql()?.execute(values).sql()?;
    // A number that is not an integer would sort after the new one, and hide it from the next fork check.
    if last_checkpoint(connection, chain)?.as_ref() != Some(checkpoint) {
        return Err(crate::Error::damaged(format!(
            "the stored checkpoints of {chain} are out of order"
        )));
    }
    Ok(())
}
