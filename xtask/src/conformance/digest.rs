//! `test_vectors.json`, in the layout of BLAKE3's vectors: the input is the bytes 0 to 250, repeated.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use evidence_digest::{Blake3Digest, Blake3Hasher, Sha256Digest};
use serde::Deserialize;

use super::{Cases, expect_eq};
use crate::files;

#[derive(Deserialize)]
struct Vectors {
    cases: Vec<Vector>,
}

#[derive(Deserialize)]
struct Vector {
    input_len: usize,
    /// BLAKE3's extended output, which starts with the digest.
    hash: Option<String>,
    sha256: Option<Sha256Digest>,
}

pub(super) fn run(folder: &Path, cases: &mut Cases) -> Result<()> {
    let vectors: Vectors = files::read_json(&folder.join("test_vectors.json"))?;
    for vector in vectors.cases {
        let name = format!("{} bytes", vector.input_len);
        ensure!(vector.hash.is_some() || vector.sha256.is_some(), "{name}: no expected digest");
        let input: Vec<u8> = (0..=250).cycle().take(vector.input_len).collect();
        if let Some(output) = vector.hash {
            cases.check("blake3", &name, || {
                let expected: Blake3Digest =
                    output.get(..64).context("`hash` is too short")?.parse()?;
                expect_eq("at once", expected, Blake3Digest::of(&input))?;
                expect_eq("from a reader", expected, Blake3Digest::of_reader(&input[..])?.0)?;
                let mut hasher = Blake3Hasher::new();
                for piece in input.chunks(97) {
                    hasher.update(piece);
                }
                expect_eq("in pieces", expected, hasher.digest())
            });
        }
        if let Some(expected) = vector.sha256 {
            cases.check("sha256", &name, || {
                expect_eq("at once", expected, Sha256Digest::of(&input))?;
                expect_eq("from a reader", expected, Sha256Digest::of_reader(&input[..])?.0)
            });
        }
    }
    Ok(())
}
