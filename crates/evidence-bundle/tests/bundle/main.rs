//! The public API, on real files.

mod limits;
mod reading;
mod tampering;
mod turns;
mod withholding;

use std::io::Read;
use std::sync::LazyLock;

use evidence_bundle::{
    Bundle, Contents, Draft, FindingKind, SigningKey, Verdict, VerifyOptions, Writer,
};

static KEY: LazyLock<SigningKey> = LazyLock::new(|| SigningKey::generate("dev@laptop").unwrap());

type Members = Vec<(String, Vec<u8>)>;

fn writer(name: &str) -> Writer {
    name.parse().unwrap()
}

fn draft<T: AsRef<[u8]>>(entries: &[(&str, T)]) -> Draft {
    let mut draft = Draft::new(std::env::temp_dir());
    entries.iter().for_each(|(name, entry)| draft.push(&writer(name), entry.as_ref()).unwrap());
    draft
}

fn signed<T: AsRef<[u8]>>(entries: &[(&str, T)]) -> Contents {
    draft(entries).sign("session-1", &KEY).unwrap()
}

fn trusting() -> VerifyOptions {
    VerifyOptions::new().key(KEY.public_key().clone())
}

fn packed(contents: &Contents) -> Vec<u8> {
    let mut bytes = Vec::new();
    contents.write_to(&mut bytes).unwrap();
    bytes
}

fn check(bytes: Vec<u8>) -> Verdict {
    Bundle::from_bytes(bytes).verify(&trusting()).unwrap()
}

/// What the person who is sent it gets.
fn handed_over(contents: &Contents) -> Contents {
    check(packed(contents)).into_contents().unwrap()
}

fn kinds(verdict: &Verdict) -> Vec<FindingKind> {
    assert_eq!(verdict.is_verified(), verdict.findings().is_empty());
    verdict.findings().iter().map(|finding| finding.kind()).collect()
}

/// Each entry as `writer:seq text`.
fn shown(contents: &Contents) -> Vec<String> {
    let entries = contents.entries().map(Result::unwrap);
    entries
        .map(|it| format!("{}:{} {}", it.writer(), it.seq(), str::from_utf8(&it.marked()).unwrap()))
        .collect()
}

/// As any tar reads them.
fn members(contents: &Contents) -> Members {
    let tar = zstd::decode_all(&packed(contents)[..]).unwrap();
    let read = |member: std::io::Result<tar::Entry<'_, _>>| {
        let (mut member, mut bytes) = (member.unwrap(), Vec::new());
        member.read_to_end(&mut bytes).unwrap();
        (member.path().unwrap().to_str().unwrap().to_owned(), bytes)
    };
    tar::Archive::new(&tar[..]).entries().unwrap().map(read).collect()
}

/// The archive as the format's page spells it, written without the tar crate.
fn archive(members: &Members) -> Vec<u8> {
    let mut tar = Vec::new();
    for (name, bytes) in members {
        let fields = format!(
            "0000600\x000000000\x000000000\x00{:011o}\x0007033241600\x00        0",
            bytes.len()
        );
        let mut header =
            format!("{name:\0<100}{fields:\0<157}{:\0<255}", "ustar\x0000").into_bytes();
        let sum: u32 = header.iter().copied().map(u32::from).sum();
        header[148..156].copy_from_slice(format!("{sum:07o}\0").as_bytes());
        tar.extend(header.iter().chain(bytes));
        tar.resize(tar.len().next_multiple_of(512), 0);
    }
    [tar, vec![0; 1024]].concat()
}

fn compressed(tar: &[u8]) -> Vec<u8> {
    zstd::encode_all(tar, 1).unwrap()
}

/// Has the outline of an RFC 3161 response over this bundle.
fn stamp(contents: &Contents) -> Vec<u8> {
    [&[0x30, 0x82, 1, 0], &contents.digest().as_bytes()[..], &[7; 224]].concat()
}

fn token() -> String {
    format!(
        "{}_{}",
        "ghp",
        "aB3dE9fQ2".chars().flat_map(|it| [it, 'k', it, '7']).collect::<String>()
    )
}
