//! `seals/earlier.tar.zst`: many earlier seals in one file, which only ever grows at its end.
//!
//! Each addition is a tar archive in a zstd frame of its own, so `tar -xif` gives back `seals/<n>/`.

use std::io::{self, Read};

/// Seals shrink to about a fifth. Whatever unpacks to far more than that was not written by us.
const MAX_RATIO: u64 = 200;
const MAX_BYTES_BESIDES: u64 = 16 << 20;

/// A file's name within the session folder, and its bytes.
pub(super) type Member = (String, Vec<u8>);

pub(super) fn append(archive: &mut Vec<u8>, members: &[Member]) -> io::Result<()> {
    let mut tar = tar::Builder::new(Vec::new());
    for (name, bytes) in members {
        let mut header = tar::Header::new_ustar();
        header.set_size(bytes.len() as u64);
        header.set_mode(0o600);
        tar.append_data(&mut header, name, &bytes[..])?;
    }
    archive.extend(zstd::bulk::compress(&tar.into_inner()?, 9)?);
    Ok(())
}

pub(super) fn members(archive: &[u8]) -> io::Result<Vec<Member>> {
    let limit = MAX_BYTES_BESIDES + MAX_RATIO * archive.len() as u64;
    let mut tar = tar::Archive::new(zstd::Decoder::with_buffer(archive)?.take(limit));
    tar.set_ignore_zeros(true);
    let mut members = Vec::new();
    for entry in tar.entries()?.raw(true) {
        let (mut entry, mut bytes) = (entry?, Vec::new());
        entry.read_to_end(&mut bytes)?;
        members.push((String::from_utf8_lossy(&entry.path_bytes()).into_owned(), bytes));
    }
    match tar.into_inner().limit() {
        0 => Err(io::Error::other(format!("it unpacks to more than {limit} bytes"))),
        _ => Ok(members),
    }
}
