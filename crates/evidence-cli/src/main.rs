//! The evidence command: record, seal and verify what an AI agent did.

fn main() {}
