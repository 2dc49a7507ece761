//! Bundles that hold.

use std::fs;

use evidence_bundle::{
    Bundle, ErrorKind, FindingKind, Sha256Digest, SigningKey, VerifyOptions, Withholding,
};
use writer_log::{LeafHash, Tree};

use crate::*;

const ENTRIES: [(&str, &str); 4] =
    [("b", "one\n"), ("a", "two\n"), ("b", "three"), ("context", "{}\n")];

#[test]
fn the_file_is_spelled_as_the_format_says() {
    let contents = signed(&ENTRIES);
    let members = members(&contents);
    let names: Vec<_> = members.iter().map(|(name, _)| name).collect();
    assert_eq!(
        names,
        ["format", "checkpoint", "signer.pub", "pieces", "data/a", "data/b", "data/context"]
    );
    assert_eq!(zstd::decode_all(&packed(&contents)[..]).unwrap(), archive(&members));
    assert_eq!(members[5].1, b"one\nthree");
    assert!(!String::from_utf8_lossy(&members[2].1).contains("laptop"));

    let mut tree = Tree::new();
    let lines = str::from_utf8(&members[3].1).unwrap().lines();
    for (line, piece) in lines.zip(["two\n", "one\n", "three", "{}\n"]) {
        let (start, hex) = line.split_once(" salt ").unwrap();
        let salt = u128::from_str_radix(hex, 16).unwrap().to_be_bytes();
        let commitment = Sha256Digest::of(&[&salt, piece.as_bytes()].concat());
        assert!(start.ends_with(&format!(" end {}", piece.len())));
        tree.push(LeafHash::of(format!("{start} {commitment}\n").as_bytes()));
    }
    assert_eq!(
        (tree.size(), tree.root()),
        (contents.checkpoint().size(), contents.checkpoint().root())
    );
}

#[test]
fn packed_and_unpacked_give_the_same() {
    let (folder, mut contents) = (tempfile::tempdir().unwrap(), signed(&ENTRIES));
    contents.withhold(&Withholding::new().entries(writer("a"), 1..=1)).unwrap();
    contents.add_timestamp(stamp(&contents)).unwrap();
    let (file, unpacked) = (folder.path().join("file"), folder.path().join("unpacked"));
    contents.save(&file).unwrap();
    contents.unpack(&unpacked).unwrap();
    for path in [&file, &unpacked] {
        let bundle = Bundle::open(path).unwrap();
        assert!(bundle.is_recognised());
        assert_eq!(bundle.unverified_note().unwrap().as_ref(), Some(contents.note()));
        let read = bundle.verify(&trusting()).unwrap().into_contents().unwrap();
        assert_eq!(shown(&read), ["a:1 [withheld]\n", "b:1 one\n", "b:2 three", "context:1 {}\n"]);
        assert_eq!(read.entries_of(&writer("b")).count(), 2);
        assert_eq!(read.timestamps().collect::<Vec<_>>(), [stamp(&contents)]);
        assert_eq!(packed(&read), fs::read(&file).unwrap());
        assert_eq!(contents.save(path).unwrap_err().kind(), ErrorKind::Occupied);
        assert_eq!(contents.unpack(path).unwrap_err().kind(), ErrorKind::Occupied);
    }
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 2);
    assert!(!Bundle::from_bytes(compressed(b"{}\n")).is_recognised());
}

#[test]
fn anchors() {
    let (contents, again) = (signed(&ENTRIES), signed(&ENTRIES));
    let stranger = SigningKey::generate("").unwrap().public_key().clone();
    let against = |options| kinds(&Bundle::from_bytes(packed(&contents)).verify(&options).unwrap());
    assert_eq!(against(VerifyOptions::new()), []);
    assert_eq!(against(trusting().key(stranger.clone()).expect(contents.digest())), []);
    assert_eq!(
        against(
            VerifyOptions::new()
                .key(stranger)
                .expect(again.digest())
                .since(again.checkpoint().clone())
        ),
        [FindingKind::Signature, FindingKind::OtherDigest, FindingKind::OtherTree]
    );
}

#[test]
fn a_file_that_changes_after_its_check_gives_nothing_unchecked() {
    let folder = tempfile::tempdir().unwrap();
    let (file, unpacked) = (folder.path().join("file"), folder.path().join("unpacked"));
    signed(&ENTRIES).save(&file).unwrap();
    signed(&ENTRIES).unpack(&unpacked).unwrap();
    for (bundle, changed) in [(&file, file.clone()), (&unpacked, unpacked.join("data/a"))] {
        let contents =
            Bundle::open(bundle).unwrap().verify(&trusting()).unwrap().into_contents().unwrap();
        let mut bytes = fs::read(&changed).unwrap();
        bytes[1] ^= 1;
        fs::write(&changed, bytes).unwrap();
        let read: Vec<_> = contents.entries().map(|entry| entry.unwrap_err().kind()).collect();
        assert_eq!(read, [ErrorKind::Changed]);
        assert_eq!(
            contents.save(folder.path().join("copy")).unwrap_err().kind(),
            ErrorKind::Changed
        );
    }
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 2);
}

#[test]
fn a_source_is_compared_by_length_where_it_is_withheld() {
    let mut contents = signed(&[("a", "one\n"), ("a", "PASSWORD=hunter2\n"), ("a", "three\n")]);
    contents.withhold(&Withholding::new().text("hunter2")).unwrap();
    let compare = |first, mut source: &[u8]| {
        let comparison = contents.compare(&writer("a"), first, &mut source).unwrap();
        (comparison.first_different, comparison.same_bytes, source.len())
    };
    assert_eq!(compare(1, b"one\nPASSWORD=1234567\nthree\nnew\n"), (None, 27, 4));
    assert_eq!(compare(3, b"three\n"), (None, 6, 0));
    assert_eq!(compare(1, b"one\nPASSWORD=12345678\nthree\n").0, Some(2));
    assert_eq!(compare(1, b"one\nPASSWORD=1234567\nthree"), (Some(3), 21, 0));
}

#[test]
fn a_stored_sessions_facts() {
    let facts = |entries: &[(&str, &str)], what: Withholding| {
        let mut contents = signed(entries);
        contents.withhold(&what).unwrap();
        let facts = handed_over(&contents).facts().unwrap();
        [facts.sources_rewritten, facts.runs_interrupted, facts.runs_ending_mid_line]
    };
    let rewritten = [("agent", "a\n"), ("agent--v2", "b\n"), ("context", "{}\n")];
    assert_eq!(facts(&rewritten, Withholding::new()), [Some(1), Some(0), Some(0)]);
    let live =
        [("agent", "cut sh"), ("context", "{\"command\":[]}\n"), ("context", "{\"ending\":{}}\n")];
    assert_eq!(facts(&live, Withholding::new()), [Some(0), Some(0), Some(1)]);
    assert_eq!(facts(&live[..2], Withholding::new()), [Some(0), Some(1), Some(1)]);
    assert_eq!(
        facts(&live[..2], Withholding::new().all_but(writer("agent"), 1..=1)),
        [Some(0), None, None]
    );
}
