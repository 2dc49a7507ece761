//! Hashing and spelling, through the public API.

use std::io::{self, Read};

use evidence_digest::{Blake3Digest, Blake3Hasher, PrefixedSha256, Sha256Digest, Sha256Hasher};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const ABC: &str = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";

#[test]
fn known_digests_print_in_lower_case() {
    assert_eq!(Sha256Digest::of(b"abc").to_string(), ABC);
    assert_eq!(
        Blake3Digest::of(b"").to_string(),
        "af1349b9f5f9a1a6a0404dea36dcc9499bcb25c9adc112b7cc9a93cae41f3262"
    );
}

#[test]
fn a_refusal_names_its_cause() {
    let refusal = |text: &str| text.parse::<Sha256Digest>().unwrap_err().to_string();
    assert_eq!(refusal(&ABC[1..]), "expected 64 hex digits, found 63");
    assert_eq!(refusal(&format!("{ABC}0")), "expected 64 hex digits, found 65");
    assert_eq!(refusal(&format!("{ABC}\n")), r"expected a hex digit, found '\n' as digit 65");
    assert_eq!(refusal(&format!("é{}", &ABC[2..])), "expected a hex digit, found 'é' as digit 1");
    assert_eq!(refusal(&format!("sha256:{ABC}")), "expected bare hex digits, with no prefix");
    assert_eq!(
        ABC.parse::<PrefixedSha256>().unwrap_err().to_string(),
        "expected `sha256:` before the hex digits"
    );
    assert_eq!(
        Blake3Digest::try_from(&[0; 31][..]).unwrap_err().to_string(),
        "expected 32 bytes, found 31"
    );
}

#[test]
fn a_leading_0x_is_not_hex() {
    for text in [format!("0x{ABC}"), format!("0x{}", &ABC[2..])] {
        assert!(text.parse::<Sha256Digest>().is_err());
    }
}

#[test]
fn a_digest_converts_to_and_from_its_bytes() {
    let digest = Sha256Digest::of(b"abc");
    let bytes = <[u8; 32]>::from(digest);
    assert_eq!((bytes[0], bytes[31], digest.as_ref()), (0xba, 0xad, &bytes[..]));
    assert_eq!(Sha256Digest::from(bytes), digest);
    assert_eq!(Sha256Digest::from(PrefixedSha256::from(digest)), digest);
    assert_eq!(format!("{:x}", Blake3Digest::from(bytes)), ABC);
}

#[test]
fn serde_keeps_the_two_spellings_apart() {
    let digest = Sha256Digest::of(b"abc");
    let bare = serde_json::to_string(&digest).unwrap();
    let prefixed = serde_json::to_string(&PrefixedSha256::from(digest)).unwrap();
    assert_eq!(bare, format!("\"{ABC}\""));
    assert_eq!(prefixed, format!("\"sha256:{ABC}\""));
    assert_eq!(serde_json::from_reader::<_, Sha256Digest>(bare.as_bytes()).unwrap(), digest);
    assert_eq!(serde_json::from_str::<PrefixedSha256>(&prefixed).unwrap().digest(), digest);
    assert!(serde_json::from_str::<Sha256Digest>(&prefixed).is_err());
    assert!(serde_json::from_str::<PrefixedSha256>(&bare).is_err());
}

struct FailsOnce(Option<io::ErrorKind>);

impl Read for FailsOnce {
    fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
        self.0.take().map_or(Ok(0), |kind| Err(kind.into()))
    }
}

#[test]
fn a_reader_is_retried_only_when_interrupted() {
    let hash = |kind| Sha256Digest::of_reader(b"a".chain(FailsOnce(Some(kind))).chain(&b"bc"[..]));
    assert_eq!(hash(io::ErrorKind::Interrupted).unwrap(), (Sha256Digest::of(b"abc"), 3));
    assert_eq!(hash(io::ErrorKind::TimedOut).unwrap_err().kind(), io::ErrorKind::TimedOut);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn text_parses_only_if_it_prints_back(text in "[0-9a-fA-F]{62}[0-9a-gA-G/:@`+ é]{0,3}|\\PC{0,70}") {
        let is_digest = text.len() == 64 && text.bytes().all(|byte| byte.is_ascii_hexdigit());
        let expected = is_digest.then(|| text.to_lowercase());
        prop_assert_eq!(text.parse::<Sha256Digest>().ok().map(|digest| digest.to_string()), expected.clone());
        prop_assert_eq!(text.parse::<Blake3Digest>().ok().map(|digest| digest.to_string()), expected.clone());
        let prefixed = format!("sha256:{text}").parse::<PrefixedSha256>();
        prop_assert_eq!(prefixed.ok().map(|digest| digest.digest().to_string()), expected);
    }

    #[test]
    fn pieces_hash_like_the_whole(pieces in prop::collection::vec(prop::collection::vec(any::<u8>(), 0..1500), 0..4)) {
        let (mut sha256, mut blake3, mut whole) = (Sha256Hasher::new(), Blake3Hasher::new(), Vec::new());
        for piece in &pieces {
            whole.extend_from_slice(piece);
            prop_assert_eq!(sha256.update(piece).digest(), Sha256Digest::of(&whole));
            prop_assert_eq!(blake3.update(piece).digest(), Blake3Digest::of(&whole));
        }
        prop_assert_eq!(Blake3Digest::of_reader(&whole[..]).unwrap(), (blake3.digest(), whole.len() as u64));
    }
}
