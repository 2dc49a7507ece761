//! Decides which of an agent's cumulative snapshots a durable log needs to keep.
