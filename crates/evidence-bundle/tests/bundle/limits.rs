//! Bundles that the trusted key did sign, and that must be refused all the same.

use std::io::Write;

use evidence_bundle::{Bundle, Checkpoint, Draft, ErrorKind, MAX_ENTRY_BYTES};
use writer_log::NoteSigner;

use crate::*;

/// Why a bundle with this `pieces`, said to have so many, is refused. It has no data, so a refusal that
/// names anything else came before any was read.
fn refusal(count: u64, pieces: &str) -> String {
    let contents = signed::<&str>(&[]);
    let origin = contents.checkpoint().origin();
    let checkpoint = Checkpoint::new(origin.clone(), count, contents.checkpoint().root());
    let note = NoteSigner::new(origin.as_str(), KEY.seed()).unwrap().sign(&checkpoint).unwrap();
    let mut all = members(&contents);
    (all[1].1, all[3].1) = (note.as_str().into(), pieces.into());
    match Bundle::from_bytes(compressed(&archive(&all))).verify(&trusting()) {
        Ok(verdict) => verdict.findings()[0].to_string(),
        Err(error) => format!("{:?}: {error}", error.kind()),
    }
}

fn line(start: &str) -> String {
    format!("{start} salt {}\n", "0".repeat(32))
}

#[test]
fn bombs() {
    assert_eq!(refusal(1 << 40, ""), "Limit: too large: a bundle holds at most 16777216 pieces");
    assert_eq!(refusal(1 << 20, ""), "the file is too small to hold a salt for each of its pieces");
    assert_eq!(
        refusal(512, &line("a end 16777216").repeat(512)),
        "Limit: too large: a bundle holds less than 8 GiB"
    );
    assert_eq!(
        refusal(2, &(line("a part 16777216") + &line("a end 1"))),
        "line 2 of `pieces` makes an entry longer than 16 MiB"
    );

    let mut encoder = zstd::Encoder::new(Vec::new(), 1).unwrap();
    encoder.window_log(26).unwrap();
    encoder.write_all(&archive(&members(&signed(&[("a", "x")])))).unwrap();
    assert!(check(encoder.finish().unwrap()).findings()[0].to_string().contains("too much memory"));
}

#[test]
fn other_spellings_of_a_piece() {
    assert_eq!(refusal(1, &line("a end 1")), "`data/a` is missing");
    for start in ["a end 01", "a end +1", "a end 0", "a  end 1", "a END 1", "a end 16777217"] {
        assert_eq!(refusal(1, &line(start)), "line 1 of `pieces` is malformed");
    }
    assert_eq!(refusal(1, &line("a end 1").replace('0', "A")), "line 1 of `pieces` is malformed");
    assert_eq!(refusal(1, &line("../a end 1")), "line 1 of `pieces` names no writer");
    assert_eq!(refusal(1, &line("a part 1")), "line 1 of `pieces` leaves an entry unfinished");
    assert_eq!(
        refusal(2, &(line("a part 1") + &line("b end 1"))),
        "line 2 of `pieces` breaks into another writer's entry"
    );
}

#[test]
fn a_later_version_is_no_failure() {
    let file = compressed(&archive(&vec![("format".into(), "evidence-bundle 2\n".into())]));
    assert_eq!(
        Bundle::from_bytes(file).verify(&trusting()).unwrap_err().kind(),
        ErrorKind::Unsupported
    );
}

#[test]
fn nothing_is_signed_that_would_be_refused() {
    let mut draft = Draft::new(std::env::temp_dir());
    assert_eq!(draft.push(&writer("a"), b"").unwrap_err().kind(), ErrorKind::InvalidInput);
    assert_eq!(
        draft.push(&writer("a"), &vec![0; MAX_ENTRY_BYTES + 1]).unwrap_err().kind(),
        ErrorKind::Limit
    );
    assert_eq!(draft.sign("../up", &KEY).unwrap_err().kind(), ErrorKind::InvalidInput);
    assert_eq!(handed_over(&signed::<&str>(&[])).writers().count(), 0);
}
