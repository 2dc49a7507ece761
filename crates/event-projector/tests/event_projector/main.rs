//! The crate, through its public API.

#[cfg(feature = "json")]
mod filter;
#[cfg(feature = "json")]
mod harn;
mod projector;
mod twin;

use proptest::test_runner::{Config, RngSeed};

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
