//! Whatever verifies as a bundle is the fixtures' session, in the one spelling that we write.
//!
//! The input is tried as the packed file, and as the archive inside it, where a change gets past zstd.
#![no_main]

use std::sync::LazyLock;

use evidence_bundle::{Bundle, Contents, Entry, VerifyOptions};
use evidence_fuzz::fixture;

static SIGNED: LazyLock<(VerifyOptions, Vec<Entry>)> = LazyLock::new(|| {
    let whole = verify(fixture("stored/bundle-1/whole.evidence"), &VerifyOptions::new()).unwrap();
    (VerifyOptions::new().key(whole.signer().clone()), entries(&whole))
});

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    check(input.to_vec());
    check(zstd::bulk::compress(&with_checksums(input), 1).unwrap());
});

fn check(packed: Vec<u8>) {
    let (trusting, signed) = &*SIGNED;
    let _ = Bundle::from_bytes(packed.clone()).unverified_note();
    let Some(contents) = verify(packed.clone(), trusting) else { return };
    let found = entries(&contents);
    assert_eq!(found.len(), signed.len());
    for (found, signed) in found.iter().zip(signed) {
        assert_eq!((found.writer(), found.seq()), (signed.writer(), signed.seq()));
        assert!(found.matches(signed.exact().unwrap()));
    }
    contents.facts().unwrap();
    let mut written = Vec::new();
    contents.write_to(&mut written).unwrap();
    assert_eq!(zstd::decode_all(&*written).unwrap(), zstd::decode_all(&*packed).unwrap());
}

fn verify(packed: Vec<u8>, options: &VerifyOptions) -> Option<Contents> {
    Bundle::from_bytes(packed).verify(options).ok()?.into_contents().ok()
}

fn entries(contents: &Contents) -> Vec<Entry> {
    contents.entries().map(Result::unwrap).collect()
}

/// Mends each tar header's checksum, which would stop nearly every change to a name or a size.
fn with_checksums(archive: &[u8]) -> Vec<u8> {
    let mut archive = archive.to_vec();
    for header in archive.chunks_exact_mut(512).filter(|block| block[257..].starts_with(b"ustar")) {
        header[148..156].fill(b' ');
        let sum: u32 = header.iter().copied().map(u32::from).sum();
        header[148..156].copy_from_slice(format!("{sum:07o}\0").as_bytes());
    }
    archive
}
