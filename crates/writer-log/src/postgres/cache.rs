//! The queries on the side tables. Nothing is updated: of several rows for one thing, the highest `number` counts.

use std::collections::BTreeMap;

use bytes::BytesMut;
use evidence_digest::Sha256Digest;
use postgres_protocol::Oid;

use super::client::{Wire, array, no_rows, unexpected};
use super::rows::names;
use super::schema::{CHECKPOINTS, NODES};
use crate::error::Result;
use crate::merkle::Node;
use crate::{Cell, ChainId, ChainSummary, Error, NodeId, StoredCheckpoint};

const BIGINT: Oid = 20;
const BYTEA: Oid = 17;

/// Joins each `wanted` node to its `latest` row.
const LATEST: &str = "LEFT JOIN LATERAL (SELECT number, hash FROM _writer_log_nodes \
    WHERE stream = $1 AND writer = $2 AND level = wanted.level AND place = wanted.place \
    ORDER BY number DESC LIMIT 1) AS latest ON true";

fn levels_and_places<'a>(
    ids: impl ExactSizeIterator<Item = &'a NodeId> + Clone,
) -> Result<[BytesMut; 2]> {
    Ok([
        array(BIGINT, ids.clone().map(|id| u64::from(id.level()).to_be_bytes()))?,
        array(BIGINT, ids.map(|id| id.index().to_be_bytes()))?,
    ])
}

pub(super) fn nodes(
    wire: &mut Wire,
    chain: &ChainId,
    ids: &[NodeId],
) -> Result<Vec<Option<Sha256Digest>>> {
    let mut hashes = vec![None; ids.len()];
    if !NODES.exists(wire)? {
        return Ok(hashes);
    }
    let sql = format!(
        "SELECT wanted.turn - 1, latest.hash FROM unnest($3::bigint[], $4::bigint[]) \
         WITH ORDINALITY AS wanted (level, place, turn) {LATEST}"
    );
    let ([stream, writer], [levels, places]) = (names(chain), levels_and_places(ids.iter())?);
    wire.query(&sql, &[stream, writer, &levels, &places], &mut |mut row| {
        let slot = row.integer()?.and_then(|turn| hashes.get_mut(usize::try_from(turn).ok()?));
        *slot.ok_or_else(unexpected)? = row.bytes()?.try_into().ok();
        Ok(())
    })?;
    Ok(hashes)
}

/// Adds only the hashes that differ from the latest, so rebuilding a sound cache takes no room.
pub(super) fn put_nodes(wire: &mut Wire, chain: &ChainId, nodes: &[Node]) -> Result<()> {
    let sql = format!(
        "INSERT INTO _writer_log_nodes (stream, writer, level, place, number, hash) \
         SELECT $1::bytea, $2::bytea, level, place, coalesce(latest.number, 0) + 1, wanted.hash \
         FROM unnest($3::bigint[], $4::bigint[], $5::bytea[]) AS wanted (level, place, hash) {LATEST} \
         WHERE latest.hash IS DISTINCT FROM wanted.hash"
    );
    let nodes: BTreeMap<_, _> = nodes.iter().copied().collect();
    let ([stream, writer], [levels, places]) = (names(chain), levels_and_places(nodes.keys())?);
    let hashes = array(BYTEA, nodes.values().map(Sha256Digest::as_bytes))?;
    wire.query(&sql, &[stream, writer, &levels, &places, &hashes], &mut no_rows).map(drop)
}

pub(super) fn last_checkpoint(
    wire: &mut Wire,
    chain: &ChainId,
) -> Result<Option<StoredCheckpoint>> {
    let sql = "SELECT note, head FROM _writer_log_checkpoints \
        WHERE stream = $1 AND writer = $2 ORDER BY number DESC LIMIT 1";
    let mut last = None;
    if CHECKPOINTS.exists(wire)? {
        wire.query(sql, &names(chain), &mut |mut row| {
            let (note, head) = (row.bytes()?.to_vec(), row.bytes()?.to_vec());
            last = Some(StoredCheckpoint { note, head });
            Ok(())
        })?;
    }
    Ok(last)
}

pub(super) fn checkpoints(
    wire: &mut Wire,
    chain: Option<&ChainId>,
    visit: &mut dyn FnMut(&ChainId, StoredCheckpoint),
) -> Result<()> {
    let only = chain.map_or("", |_| "WHERE stream = $1 AND writer = $2");
    let sql = format!(
        "SELECT stream, writer, note, head FROM _writer_log_checkpoints {only} ORDER BY stream, writer, number"
    );
    if CHECKPOINTS.exists(wire)? {
        wire.query(&sql, &Vec::from_iter(chain.into_iter().flat_map(names)), &mut |mut row| {
            let name = ChainSummary::new(Cell::Text(row.bytes()?), Cell::Text(row.bytes()?), 0);
            let (note, head) = (row.bytes()?.to_vec(), row.bytes()?.to_vec());
            if let Ok(chain) = name.chain {
                visit(&chain, StoredCheckpoint { note, head });
            }
            Ok(())
        })?;
    }
    Ok(())
}

pub(super) fn put_checkpoint(
    wire: &mut Wire,
    chain: &ChainId,
    checkpoint: &StoredCheckpoint,
) -> Result<()> {
    let sql = "INSERT INTO _writer_log_checkpoints (stream, writer, number, head, note) \
        SELECT $1::bytea, $2::bytea, coalesce(max(number), 0) + 1, $3::bytea, $4::bytea \
        FROM _writer_log_checkpoints WHERE stream = $1 AND writer = $2";
    let [stream, writer] = names(chain);
    wire.query(sql, &[stream, writer, &checkpoint.head, &checkpoint.note], &mut no_rows)?;
    // A rule or trigger that dropped it would hide it from the next fork check.
    if last_checkpoint(wire, chain)?.as_ref() != Some(checkpoint) {
        return Err(Error::damaged(format!("the database dropped the checkpoint of {chain}")));
    }
    Ok(())
}
