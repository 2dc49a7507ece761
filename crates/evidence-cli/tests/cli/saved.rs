//! Each kind of file that a user hands us, as editors, shells and mail leave it.

use crate::scene::Scene;

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../fixtures");

#[derive(Debug, Clone, Copy, PartialEq)]
enum Form {
    Notepad,
    /// Each line was a file from Notepad.
    Joined,
    /// Out of a YAML file or a mail.
    Pasted,
    CrAlone,
    Utf16,
    Empty,
}
use Form::{CrAlone, Empty, Joined, Notepad, Pasted, Utf16};

impl Form {
    fn of(self, text: &str) -> Vec<u8> {
        let windows = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
        match self {
            Notepad => windows(text).into(),
            Joined => text.split_inclusive('\n').map(windows).collect::<String>().into(),
            Pasted => text.lines().map(|line| format!("\n  {line} ")).collect::<String>().into(),
            CrAlone => text.replace('\n', "\r").into(),
            Utf16 => windows(text).encode_utf16().flat_map(u16::to_le_bytes).collect(),
            Empty => Vec::new(),
        }
    }
}

/// `arguments` name the file `saved`. It gives what the clean `text` gives in each of the forms that are
/// `read`, and the others are refused with their cause.
#[track_caller]
fn check(scene: &Scene, arguments: &str, text: &str, read: &[Form], refused: &[(Form, &str)]) {
    let run = |bytes: &[u8]| {
        scene.write("saved", bytes);
        scene.run(arguments)
    };
    let clean = run(text.as_bytes());
    assert_ne!(clean.0.status.code(), Some(2), "{}", clean.said());
    for form in read {
        let ran = run(&form.of(text));
        assert_eq!(ran.0.status, clean.0.status, "{form:?}: {}", ran.said());
        assert_eq!(ran.stdout(), clean.stdout(), "{form:?}");
    }
    for (form, cause) in refused {
        run(&form.of(text)).exits(2).says(cause);
    }
}

#[test]
fn private_keys() {
    let scene = Scene::signed(1);
    let refused = [(Utf16, "not UTF-8"), (Empty, "empty")];
    check(
        &scene,
        "seal run --key saved",
        &scene.text("key"),
        &[Notepad, Pasted, CrAlone],
        &refused,
    );
}

#[test]
fn lists_of_keys_and_of_signers() {
    let scene = Scene::signed(1);
    scene.run("keygen other").exits(0);
    let (other, key) = (scene.text("other.pub"), scene.text("key.pub"));
    for (flag, text) in [
        ("--key", format!("{other}{key}")),
        ("--signers", format!("# Zoë's team\nci@example.com {other}zoë@example.com {key}")),
    ] {
        let refused = [(CrAlone, "CR alone"), (Utf16, "UTF-16"), (Empty, "empty")];
        let verify = format!("verify run {flag} saved");
        check(&scene, &verify, &text, &[Notepad, Joined, Pasted], &refused);
        scene.write("saved", text);
        scene.run(&verify).exits(0);
    }
}

#[test]
fn passphrases() {
    let scene = Scene::new();
    scene.write("saved", "open sesame");
    scene.run("keygen locked --passphrase-file saved").exits(0);
    scene.feed("record run --seal --key locked --passphrase-file saved", "line\n").exits(0);
    let sign = "seal run --key locked --passphrase-file saved";
    let refused = [(Utf16, "not UTF-8"), (Empty, "empty")];
    check(&scene, sign, "open sesame\n", &[Notepad], &refused);
}

#[test]
fn checkpoints_and_proofs() {
    let scene = Scene::signed(1);
    scene.write("entry", scene.run("export run").0.stdout);
    let (checkpoint, proof) =
        (scene.text("run/checkpoints/agent.checkpoint"), scene.run("prove run --seq 1").stdout());
    let origin = checkpoint.lines().next().unwrap();
    let check_proof = format!("check-proof saved --key key.pub --origin {origin} --entry entry");
    for (arguments, text) in [("verify run --since saved", &checkpoint), (&check_proof, &proof)] {
        let refused = [(CrAlone, "CR"), (Utf16, "not UTF-8")];
        check(&scene, arguments, text, &[Notepad, Pasted], &refused);
    }
}

#[test]
fn patterns_and_texts_to_withhold() {
    let scene = Scene::new();
    scene.run("keygen key").exits(0);
    scene.feed("record run --seal --key key", "door 314159\nask Zoë\n").exits(0);
    let (read, refused) =
        ([Notepad, Joined, Pasted, CrAlone], [(Utf16, "not UTF-8"), (Empty, "empty")]);
    for (flag, text) in [("--patterns", "\\d{6}\nZo\\w\n"), ("--withhold-text", "314159\nZoë\n")] {
        let bundle = format!("bundle run --key key {flag} saved --output run.evidence --force");
        for form in read {
            scene.write("saved", form.of(text));
            scene.run(&bundle).exits(0);
            let kept = scene.run("export run.evidence --allow-withheld").exits(0).stdout();
            assert!(!kept.contains("314159") && !kept.contains("Zoë"), "{flag} {form:?}: {kept}");
        }
        check(&scene, &bundle, text, &[], &refused);
    }
}

#[test]
fn transcripts() {
    let text = std::fs::read_to_string(format!("{FIXTURES}/transcripts/pi-session.jsonl")).unwrap();
    let scene = Scene::new();
    check(&scene, "show saved", &text, &[Notepad, Joined], &[(Utf16, "UTF-16")]);
    check(&scene, "secrets saved", &text, &[], &[(Utf16, "UTF-16")]);
}

#[test]
fn roots_of_time_stamps() {
    let scene = Scene::new();
    scene.copy(&format!("{FIXTURES}/stored/v1/signed"), "signed");
    scene.copy(&format!("{FIXTURES}/timestamps"), "stamps");
    let verify = "verify signed --timestamp stamps/stored-pack.tsr --tsa-root saved";
    let (root, refused) = (scene.text("stamps/root.pem"), [(Utf16, "UTF-16"), (Empty, "BEGIN")]);
    check(&scene, verify, &root, &[Notepad, Pasted, CrAlone], &refused);
    scene.write("saved", root);
    scene.run(verify).exits(0);
}
