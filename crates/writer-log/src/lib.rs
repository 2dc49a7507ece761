//! An append-only, hash-chained log per writer, with signed checkpoints and proofs.
