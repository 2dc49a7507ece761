//! Keeps every agent session on a machine, signed turn by turn.
#![forbid(unsafe_code)]
