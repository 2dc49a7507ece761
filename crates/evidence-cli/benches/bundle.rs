//! Benchmarks of `bundle`.

fn main() {}
