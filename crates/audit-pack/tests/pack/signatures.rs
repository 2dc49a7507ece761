//! Signing a pack, and every way that a signature can fail.

use audit_pack::{ErrorKind, PackBytes, PublicKey, SignatureVerdict, SigningKey};
use proptest::prelude::*;
use ssh_key::encoding::base64::{Base64, Encoding};

use crate::keys::{PRIVATE, PUBLIC};
use crate::scene::{PACK, SIGNATURE, Scene, mode, names_in, seeded, utf16};

const SIGNED: &str = include_str!("../keys/pack.json");
const STOCK: &str = include_str!("../keys/plain.sig");
/// As `ssh-keygen -l` printed it.
const ECDSA_FINGERPRINT: &str = "SHA256:ZlkOIIVIQLN39F5QWXosCEYvsAWqf1ze9P0CGlmX+NU";

fn key() -> SigningKey {
    SigningKey::from_openssh(PRIVATE).unwrap()
}

fn verdict(signature: impl AsRef<[u8]>) -> SignatureVerdict {
    PublicKey::from_openssh(PUBLIC).unwrap().verify(&PackBytes::new(SIGNED), signature)
}

fn verdict_in(scene: &Scene) -> SignatureVerdict {
    scene.folder.verify_signature(&scene.folder.read_pack().unwrap(), key().public_key()).unwrap()
}

fn signed_scene() -> Scene {
    let scene = Scene::with(&[("a", "true")]);
    scene.folder.write_signed_pack(&scene.create(), &key()).unwrap();
    scene
}

fn blob() -> Vec<u8> {
    let body: String = STOCK.lines().filter(|line| !line.starts_with('-')).collect();
    Base64::decode_vec(&body).unwrap()
}

fn armoured(blob: &[u8]) -> String {
    let body = Base64::encode_string(blob);
    format!("-----BEGIN SSH SIGNATURE-----\n{body}\n-----END SSH SIGNATURE-----\n")
}

#[track_caller]
fn malformed(verdict: SignatureVerdict, cause: &str) {
    assert!(matches!(verdict, SignatureVerdict::Malformed(_)), "{verdict}");
    assert!(verdict.to_string().contains(cause), "{verdict}");
}

#[test]
fn our_signature_is_the_one_that_ssh_keygen_made() {
    assert_eq!(key().sign(&PackBytes::new(SIGNED).parse().unwrap()).unwrap(), STOCK);
}

#[test]
fn either_hash_and_any_armour_is_accepted() {
    let windows = format!("\u{feff}{STOCK}\n").replace('\n', "\r\n");
    for signature in [STOCK, include_str!("../keys/sha256.sig"), &windows, &armoured(&blob())] {
        assert!(verdict(signature).is_verified());
    }
}

#[test]
fn a_signed_folder_holds_just_the_two_private_files() {
    let scene = signed_scene();
    assert_eq!(verdict_in(&scene), SignatureVerdict::Valid);
    scene.expect(&[]);
    assert_eq!(names_in(scene.at("derived")), ["audit-pack.json", "audit-pack.json.sig"]);
    assert_eq!(mode(scene.at(SIGNATURE)), 0o600);
}

#[test]
fn sealing_again_without_the_key_is_caught() {
    let scene = signed_scene();
    let signature = scene.read(SIGNATURE);
    scene.put("a", "fake");
    let forged = scene.seal();
    scene.expect(&[]);
    assert_eq!(verdict_in(&scene), SignatureVerdict::Absent);
    scene.put(SIGNATURE, signature);
    assert_eq!(verdict_in(&scene), SignatureVerdict::Mismatch);
    let other = SigningKey::generate("test key").unwrap();
    scene.folder.write_signed_pack(&forged, &other).unwrap();
    assert_eq!(verdict_in(&scene), SignatureVerdict::OtherKey(other.public_key().fingerprint()));
}

#[test]
fn a_backup_made_of_hard_links_is_untouched_by_the_next_write() {
    let scene = signed_scene();
    let before = [PACK, SIGNATURE].map(|name| scene.read(name));
    std::fs::hard_link(scene.at(PACK), scene.outside("pack")).unwrap();
    std::fs::hard_link(scene.at(SIGNATURE), scene.outside("signature")).unwrap();
    scene.put("b", "");
    scene.folder.write_signed_pack(&scene.create(), &key()).unwrap();
    assert_ne!(scene.read(SIGNATURE), before[1]);
    assert_eq!(["../pack", "../signature"].map(|name| scene.read(name)), before);
}

#[test]
fn the_signature_covers_the_exact_bytes() {
    let scene = signed_scene();
    scene.put(PACK, format!("\u{feff}{}", scene.read(PACK)));
    assert_eq!(verdict_in(&scene), SignatureVerdict::Mismatch);
}

#[test]
fn a_signature_names_its_key_whether_or_not_it_fits() {
    let scene = signed_scene();
    let signature = scene.folder.read_signature().unwrap().unwrap();
    let named = PublicKey::named_in(&signature).unwrap();
    assert_eq!(&named, key().public_key());
    assert!(named.verify(&scene.folder.read_pack().unwrap(), &signature).is_verified());
    assert_eq!(named.verify(&PackBytes::new("{}"), &signature), SignatureVerdict::Mismatch);
    for unusable in ["", PUBLIC, include_str!("../keys/ecdsa.sig")] {
        assert_eq!(PublicKey::named_in(unusable), None);
    }
    scene.swap_for_link(SIGNATURE);
    assert_eq!(scene.folder.read_signature().unwrap(), None);
}

#[test]
fn a_key_of_another_type_is_another_key() {
    let expected = format!("the signature names another key, {ECDSA_FINGERPRINT}");
    assert_eq!(verdict(include_str!("../keys/ecdsa.sig")).to_string(), expected);
}

#[test]
fn a_malformed_signature_names_its_cause() {
    malformed(verdict(include_str!("../keys/namespace.sig")), "namespace \"file\"");
    malformed(verdict(""), "empty");
    malformed(verdict(utf16(STOCK)), "not UTF-8");
    for text in [format!("{STOCK}more"), format!("more\n{STOCK}"), STOCK.repeat(2)] {
        malformed(verdict(text), "BEGIN and END");
    }
    malformed(verdict(STOCK.to_owned() + &" ".repeat(64 << 10)), "64 KiB");
    malformed(verdict(armoured(&[blob(), vec![0]].concat())), "damaged");
    for version in [0, 2] {
        let mut blob = blob();
        blob[9] = version;
        malformed(verdict(armoured(&blob)), &format!("version {version}"));
    }
}

#[test]
fn the_signature_is_not_read_through_a_link_nor_from_a_fifo() {
    let scene = signed_scene();
    scene.swap_for_link(SIGNATURE);
    malformed(verdict_in(&scene), "symbolic link");
    scene.fifo(SIGNATURE);
    malformed(verdict_in(&scene), "FIFO");
    scene.expect(&["+ derived/audit-pack.json.sig (FIFO)"]);
    scene.hole(SIGNATURE, 1 << 40);
    malformed(verdict_in(&scene), "64 KiB");
}

#[test]
fn no_byte_of_a_signature_can_be_changed_or_cut() {
    let blob = blob();
    for index in 0..blob.len() {
        assert!(!verdict(armoured(&blob[..index])).is_verified(), "cut at {index}");
        for bit in [0x01, 0x80] {
            let mut changed = blob.clone();
            changed[index] ^= bit;
            assert!(!verdict(armoured(&changed)).is_verified(), "changed at {index}");
        }
    }
}

#[test]
fn racing_writers_never_leave_a_pack_with_the_others_signature() {
    let scene = Scene::with(&[]);
    let packs = ["1", "2", "3"].map(|text| {
        scene.put("a", text);
        scene.create()
    });
    let key = key();
    for _ in 0..30 {
        std::thread::scope(|scope| {
            for (index, pack) in packs.iter().enumerate() {
                let (folder, key) = (&scene.folder, &key);
                let write = move || match index {
                    0 => folder.write_pack(pack),
                    _ => folder.write_signed_pack(pack, key),
                };
                scope.spawn(move || {
                    while let Err(error) = write() {
                        assert_eq!(error.kind(), ErrorKind::Busy, "{error}");
                    }
                });
            }
        });
        let is_signed = scene.folder.read_pack().unwrap().digest() != packs[0].digest();
        let expected = if is_signed { SignatureVerdict::Valid } else { SignatureVerdict::Absent };
        assert_eq!(verdict_in(&scene), expected);
    }
}

proptest! {
    #![proptest_config(seeded(500))]

    #[test]
    fn noise_is_never_a_signature(kept in 0..170usize, noise in prop::collection::vec(any::<u8>(), 0..90)) {
        prop_assert!(!verdict(&noise).is_verified());
        let spliced = [&blob()[..kept], &noise].concat();
        prop_assert!(!verdict(armoured(&spliced)).is_verified());
    }
}
