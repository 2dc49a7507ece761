//! Benchmarks of `show`.

fn main() {}
