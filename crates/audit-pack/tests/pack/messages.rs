//! What an error shows, and what it keeps to itself.

use std::error::Error as _;
use std::io;

use audit_pack::{Error, Folder, PackBytes};

use crate::scene::{Scene, options, seal};

#[track_caller]
fn hides(error: Error, secret: &str) {
    let said = format!("{error} {error:?} {error:#?} {:?}", error.source());
    assert!(!said.contains(secret), "{said}");
}

#[test]
fn a_password_given_as_a_folder_is_not_echoed() {
    let password = ["hun", "ter2"].concat();
    let scene = Scene::with(&[]);
    for target in [
        format!("postgres://app:{password}@db.example/evidence"),
        format!("postgresql://db.example/evidence?sslpassword={password}"),
        format!("/home/me/https:/app:{password}@db.example"),
        format!("user=app password = {password}"),
    ] {
        let folder = Folder::new(&target);
        assert!(!format!("{folder:?}").contains(&password));
        hides(folder.create(&options()).unwrap_err(), &password);
        hides(folder.read_pack().unwrap_err(), &password);
        hides(scene.pack_at(&target).read_pack().unwrap_err(), &password);
    }
}

#[test]
fn an_ordinary_path_is_shown() {
    for path in [
        "no/such/Users/JaneDoe/Documents/Projects/EvidenceArchive/Sessions/March2026",
        "C:/Users/me@work/run",
        "runs/ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad",
        "runs/BA7816BF8F01CFEA414140DE5DAE2223B00361A396177A9CB410FF61F20015AD",
    ] {
        let error = Folder::new(path).read_pack().unwrap_err();
        assert!(error.to_string().starts_with(path), "{error}");
    }
}

#[cfg(feature = "sign")]
#[test]
fn a_private_key_is_not_echoed_wherever_it_is_given() {
    use audit_pack::{AllowedSigners, KeyList, PublicKey, SigningKey};
    use ssh_key::encoding::base64::{Base64, Encoding};

    let private = crate::keys::PRIVATE;
    let body: Vec<_> = private.lines().filter(|line| !line.starts_with('-')).collect();
    let scene = Scene::with(&[]);
    for text in [
        private.to_owned(),
        private.replace('\n', " "),
        private.replace('\n', r"\n"),
        format!("{private:?}"),
        format!("ssh-ed25519 {}", body.concat()),
        body.join("\n"),
        body[3].to_owned(),
        Base64::encode_string(private.as_bytes()),
    ] {
        let secret = &text[text.len() / 2..];
        let secret = secret.split([' ', '\n', '\\']).find(|part| part.len() > 12).unwrap();
        for error in [
            SigningKey::read(&text).unwrap_err(),
            KeyList::read(&text).unwrap_err(),
            KeyList::parse(&text).unwrap_err(),
            AllowedSigners::read(&text).unwrap_err(),
            AllowedSigners::parse(&text).unwrap_err(),
            PublicKey::read(&text).unwrap_err(),
            PublicKey::from_openssh(&text).unwrap_err(),
            PackBytes::new(text.as_str()).parse().unwrap_err(),
            Folder::new(&text).read_pack().unwrap_err(),
            scene.pack_at(&text).read_pack().unwrap_err(),
        ] {
            hides(error, &secret[..12]);
        }
    }
}

#[test]
fn an_error_gives_the_systems_error_in_each_usual_way() {
    let scene = Scene::with(&[]);
    let error = seal(&Folder::new(scene.at("absent"))).unwrap_err();
    let source = error.source().unwrap().downcast_ref::<io::Error>().unwrap();
    assert_eq!(source.kind(), io::ErrorKind::NotFound);
    assert_eq!(io::Error::from(error).kind(), io::ErrorKind::NotFound);
    assert!(PackBytes::new("{").parse().unwrap_err().source().is_none());
}
