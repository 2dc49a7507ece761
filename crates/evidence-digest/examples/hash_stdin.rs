//! Prints the SHA-256 and the length of standard input.

use std::io::{self, Write};

use evidence_digest::{PrefixedSha256, Sha256Digest};

fn main() -> io::Result<()> {
    let (digest, length) = Sha256Digest::of_reader(io::stdin().lock())?;
    writeln!(io::stdout(), "{} ({length} bytes)", PrefixedSha256::from(digest))
}
