//! Benchmarks of `store`.

fn main() {}
