//! An open session.

use std::fs;
use std::io::Write;
use std::path::PathBuf;

use evidence_bundle::{
    Bundle, Checkpoint, ErrorKind, FindingKind, OpenSession, SigningKey, Verdict, VerifyOptions,
};

use crate::*;

struct Scene(tempfile::TempDir);

impl Scene {
    fn new() -> Self {
        let scene = Self(tempfile::tempdir().unwrap());
        signed(&[("b", "one\n")]).unpack(scene.path("")).unwrap();
        scene
    }

    fn path(&self, member: &str) -> PathBuf {
        self.0.path().join("session").join(member)
    }

    fn check(&self, options: VerifyOptions) -> Verdict {
        Bundle::open(self.path("")).unwrap().verify(&options).unwrap()
    }

    fn resume(&self, options: VerifyOptions) -> OpenSession {
        OpenSession::resume(&self.check(options.open_session(true)), self.0.path().join("aside"))
            .unwrap()
    }

    fn turn(&self, entries: &[(&str, &str)]) -> Checkpoint {
        self.resume(trusting()).append(draft(entries), &KEY).unwrap().unverified().clone()
    }

    fn add(&self, member: &str, text: &str) {
        let file = fs::File::options().append(true).create(true).open(self.path(member));
        file.unwrap().write_all(text.as_bytes()).unwrap();
    }
}

#[test]
fn each_turn_extends_the_last() {
    let scene = Scene::new();
    let earlier = [scene.turn(&[("c", "two\n"), ("a", "three\n")]), scene.turn(&[("b", "four\n")])];
    let before = scene.check(trusting()).into_contents().unwrap();
    let last = scene.turn(&[("a", "PASSWORD=five5\n"), ("c", "six\n")]);

    let options =
        earlier.iter().cloned().fold(trusting().since(last.clone()), VerifyOptions::since);
    let contents = scene.check(options.clone()).into_contents().unwrap();
    assert_eq!(
        shown(&contents),
        [
            "a:1 three\n",
            "a:2 PASSWORD=five5\n",
            "b:1 one\n",
            "b:2 four\n",
            "c:1 two\n",
            "c:2 six\n"
        ]
    );
    assert_eq!(kinds(&Bundle::from_bytes(packed(&contents)).verify(&options).unwrap()), []);
    assert_eq!(
        kinds(&Bundle::from_bytes(packed(&before)).verify(&options).unwrap()),
        [FindingKind::CutBack]
    );
    let fork = Checkpoint::new(last.origin().clone(), 2, last.root());
    assert_eq!(kinds(&scene.check(trusting().since(fork.clone()))), [FindingKind::Fork]);
    assert!(
        contents.extends(&earlier[0]).unwrap()
            && !contents.extends(&fork).unwrap()
            && !before.extends(&last).unwrap()
    );
}

#[test]
fn what_lies_beyond_the_checkpoint_is_set_aside_and_never_signed() {
    let scene = Scene::new();
    let tails = [
        ("checkpoint.new", "half"),
        ("data/b", "forged\n"),
        ("data/z", "more\n"),
        ("pieces", "b end 7 sa"),
    ];
    tails.iter().for_each(|(member, text)| scene.add(member, text));
    assert_eq!(kinds(&scene.check(trusting())), [FindingKind::Malformed]);
    let verdict = scene.check(trusting().open_session(true));
    assert_eq!(shown(verdict.contents().unwrap()), ["b:1 one\n"]);
    assert!(verdict.unsigned().iter().map(|it| &it.member).eq(tails.map(|it| it.0)));

    let mut session = scene.resume(trusting());
    assert!(
        session
            .set_aside()
            .iter()
            .map(|path| fs::read_to_string(path).unwrap())
            .eq(tails.map(|it| it.1))
    );
    session.append(draft(&[("b", "two\n")]), &KEY).unwrap();
    assert_eq!(shown(scene.check(trusting()).contents().unwrap()), ["b:1 one\n", "b:2 two\n"]);

    scene.add("data/b", "meanwhile\n");
    assert_eq!(
        session.append(draft(&[("b", "three\n")]), &KEY).unwrap_err().kind(),
        ErrorKind::Changed
    );
}

#[test]
fn only_trusted_history_is_added_to() {
    let scene = Scene::new();
    let refused = |options| OpenSession::resume(&scene.check(options), "aside").unwrap_err().kind();
    assert_eq!(refused(VerifyOptions::new()), ErrorKind::Untrusted);
    fs::write(scene.path("data/b"), "One\n").unwrap();
    assert_eq!(refused(trusting()), ErrorKind::Untrusted);
}

#[test]
fn a_new_key_takes_over_even_if_it_is_cut_short() {
    let (scene, new) = (Scene::new(), SigningKey::generate("").unwrap());
    let only_new = || VerifyOptions::new().key(new.public_key().clone());
    let crash = |_: &_| Err(std::io::Error::other("crash"));
    scene.resume(trusting()).append_announced(draft(&[("b", "two\n")]), &new, crash).unwrap_err();
    let count = |options: VerifyOptions| {
        shown(scene.check(options.open_session(true)).contents().unwrap()).len()
    };
    assert_eq!((count(trusting()), count(only_new().next_turn(true))), (1, 2));

    fs::rename(scene.path("checkpoint.new"), scene.path("checkpoint")).unwrap();
    assert_eq!(kinds(&scene.check(trusting().open_session(true))), [FindingKind::Signature]);
    assert_eq!(scene.resume(only_new()).set_aside().len(), 0);
    assert_eq!(kinds(&scene.check(only_new())), []);

    scene.resume(only_new()).append(draft::<&str>(&[]), &KEY).unwrap();
    assert_eq!(kinds(&scene.check(trusting())), []);
}

#[test]
fn a_turn_moves_older_time_stamps_aside() {
    let scene = Scene::new();
    let stamp = stamp(scene.check(trusting()).contents().unwrap());
    fs::create_dir(scene.path("timestamps")).unwrap();
    fs::write(scene.path("timestamps/1.tsr"), &stamp).unwrap();
    let mut session = scene.resume(trusting());
    session.append(draft::<&str>(&[]), &KEY).unwrap();
    assert_eq!(session.set_aside().len(), 0);
    session.append(draft(&[("b", "two\n")]), &KEY).unwrap();
    assert_eq!(fs::read(session.set_aside()[0].join("timestamps/1.tsr")).unwrap(), stamp);
    assert_eq!(kinds(&scene.check(trusting())), []);
}

#[test]
fn what_is_withheld_from_the_start_is_never_written() {
    let (scene, mut turn) = (Scene::new(), draft::<&str>(&[]));
    turn.push_withholding(&writer("b"), b"an old secret again\n", &[0..2, 7..13]).unwrap();
    turn.push_withholding(&writer("b"), b"overlap", &[0..3, 2..4]).unwrap_err();
    scene.resume(trusting()).append(turn, &KEY).unwrap();
    assert_eq!(fs::read(scene.path("data/b")).unwrap(), b"one\n old  again\n");
    assert_eq!(
        shown(scene.check(trusting()).contents().unwrap())[1],
        "b:2 [withheld] old [withheld] again\n"
    );
}
