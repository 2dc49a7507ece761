//! Stored stamps through the public API. `cargo xtask conformance` has a case for each rule, and the
//! `evidence` command's tests talk to an authority.

use std::time::{Duration, SystemTime};

use evidence_timestamp::{Fault, Imprint, Request, Roots, Sha256Digest, Stamp, StampTime};

const ROOT: &str = include_str!("data/root.pem");
const HELLO: &[u8] = include_bytes!("data/hello.tsr");
const P384_SHA512: &[u8] = include_bytes!("data/p384-sha512.tst");

fn hello() -> Sha256Digest {
    Sha256Digest::of(b"hello")
}

fn verify(der: &[u8], digest: impl Into<Imprint>, roots: &str) -> Result<StampTime, Fault> {
    Stamp::from_der(der)?.verify(digest, &Roots::from_pem(roots).unwrap())
}

#[test]
fn roots_read_alike_however_they_were_saved() {
    let noon = SystemTime::UNIX_EPOCH + Duration::from_secs(1_748_779_200);
    for saved in [
        ROOT.to_owned(),
        format!("\u{feff}{ROOT}").replace('\n', "\r\n").repeat(2),
        format!("subject=CN = root\n\n{}", ROOT.trim_end()),
    ] {
        assert_eq!(verify(HELLO, hello(), &saved).map(SystemTime::from), Ok(noon));
    }
}

#[test]
fn what_is_not_a_file_of_roots_says_why() {
    let damaged = ROOT.replacen("MII", "AII", 1);
    let huge = " ".repeat((4 << 20) + 1);
    for (text, cause) in
        [("", "BEGIN"), (&ROOT[..99], "damaged"), (&damaged, "damaged"), (&huge, "4 MiB")]
    {
        let error = Roots::from_pem(text).unwrap_err();
        assert!(error.to_string().contains(cause) && error.io_error().is_none(), "{error}");
    }
    let error = Roots::read("tests/data/absent").unwrap_err();
    assert_eq!(error.io_error().unwrap().kind(), std::io::ErrorKind::NotFound);
}

#[test]
fn no_changed_byte_gives_another_time_and_none_of_the_signature_can_change() {
    let (time, roots) = (verify(HELLO, hello(), ROOT).unwrap(), Roots::from_pem(ROOT).unwrap());
    for index in 0..HELLO.len() {
        assert!(Stamp::from_der(&HELLO[..index]).is_err(), "cut at {index}");
        let mut changed = HELLO.to_vec();
        changed[index] ^= 1;
        // Some bytes are signed by nobody and used for nothing, such as the copy of the root.
        if let Ok(found) = Stamp::from_der(changed).and_then(|it| it.verify(hello(), &roots)) {
            assert!(found == time && index < HELLO.len() - 64, "changed at {index}");
        }
    }
    assert!(Stamp::from_der([HELLO, &[0]].concat()).is_err());
}

#[test]
fn a_p384_signature_over_sha512_is_checked_too() {
    let digest = ring::digest::digest(&ring::digest::SHA512, b"hello");
    let imprint = Imprint::Sha512(digest.as_ref().try_into().unwrap());
    assert!(verify(P384_SHA512, imprint, ROOT).is_ok());
    let mut changed = P384_SHA512.to_vec();
    *changed.last_mut().unwrap() ^= 1;
    assert_eq!(verify(&changed, imprint, ROOT), Err(Fault::BadSignature));
}

#[test]
fn a_request_takes_only_its_own_answer() {
    let answer =
        |data: &[u8], der: &[u8]| Request::new(Sha256Digest::of(data)).unwrap().accept(der);
    assert_eq!(answer(b"hello", HELLO), Err(Fault::OtherNonce));
    assert_eq!(answer(b"other", HELLO), Err(Fault::OtherData));
    let refusal = answer(b"hello", include_bytes!("data/refusal.tsr")).unwrap_err();
    assert_eq!(refusal.to_string(), "the authority refused: status 2, unsupported algorithm");
}
