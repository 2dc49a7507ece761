//! Every small way to change a signed session, in turn. None may pass, and none may panic.

use std::collections::BTreeMap;

use evidence_session::{PublicKey, VerifyOptions, verify};

use crate::scene::{Scene, numbered};

const SIGNATURE: &str = "derived/audit-pack.json.sig";

struct Sweep {
    scene: Scene,
    files: BTreeMap<String, Vec<u8>>,
}

impl Sweep {
    /// Two writers and an earlier seal, so that every kind of file is there.
    fn new() -> Self {
        let scene = Scene::signed(3);
        scene.feed("record run --reopen --writer tools --seal --key key", numbered([4])).exits(0);
        let sweep = Self { files: scene.files("run"), scene };
        assert_eq!(sweep.files.len(), 11);
        sweep.put_back();
        sweep
    }

    fn put_back(&self) {
        self.scene.remove("run");
        self.files.iter().for_each(|(name, bytes)| self.write(name, bytes));
        self.scene.run("verify run --key key.pub --strict").exits(0);
    }

    fn write(&self, name: &str, bytes: &[u8]) {
        self.scene.write(&format!("run/{name}"), bytes);
    }

    #[track_caller]
    fn command_fails(&self, change: &str) {
        let ran = self.scene.run("verify run --key key.pub --strict");
        assert_eq!(ran.0.status.code(), Some(1), "{change}: {}", ran.said());
    }
}

#[test]
fn no_flipped_bit_passes() {
    let sweep = Sweep::new();
    let options = VerifyOptions::new()
        .key(PublicKey::read(sweep.scene.path("key.pub")).unwrap())
        .strict(true);
    for (name, bytes) in &sweep.files {
        // In process, since a process for each of these thousands would take minutes.
        let step = if name == "log.sqlite" { 13 } else { 2 };
        for offset in (0..bytes.len()).step_by(step) {
            let mut flipped = bytes.clone();
            flipped[offset] ^= 1 << (offset / step % 8);
            sweep.write(name, &flipped);
            let verdict = verify(sweep.scene.path("run"), &options).unwrap();
            let only_armour = name == SIGNATURE
                && bytes[offset] == b'\n'
                && flipped[offset].is_ascii_whitespace();
            assert!(only_armour || !verdict.findings.is_empty(), "{name} at {offset}");
            if offset / step % 100 == 0 && !only_armour {
                sweep.command_fails(&format!("{name} at {offset}"));
            }
        }
        sweep.write(name, bytes);
    }
    sweep.put_back();
}

#[test]
fn no_cut_grown_or_deleted_file_passes() {
    let sweep = Sweep::new();
    for (name, bytes) in &sweep.files {
        // A signature's last line end is armour.
        let nearly_all = bytes.len() - if name == SIGNATURE { 2 } else { 1 };
        for length in [0, 1, bytes.len() / 2, nearly_all] {
            sweep.write(name, &bytes[..length]);
            sweep.command_fails(&format!("{name} cut to {length}"));
        }
        sweep.write(name, &[bytes, &b"x"[..]].concat());
        sweep.command_fails(&format!("{name} grown"));
        sweep.scene.remove(&format!("run/{name}"));
        sweep.command_fails(&format!("{name} deleted"));
        std::fs::create_dir(sweep.scene.path("run").join(name)).unwrap();
        sweep.command_fails(&format!("{name} made a folder"));
        sweep.put_back();
    }
}

#[test]
fn no_swap_of_two_files_passes() {
    let sweep = Sweep::new();
    for (one, its_bytes) in &sweep.files {
        for (other, others_bytes) in
            sweep.files.iter().filter(|(other, bytes)| *other > one && *bytes != its_bytes)
        {
            sweep.write(one, others_bytes);
            sweep.write(other, its_bytes);
            sweep.command_fails(&format!("{one} swapped with {other}"));
            sweep.write(other, others_bytes);
        }
        sweep.put_back();
    }
}

#[test]
fn no_added_file_passes() {
    let sweep = Sweep::new();
    for name in [
        "extra",
        ".hidden",
        "audit-pack.json",
        "derived/audit-pack.json.tmp",
        "derived/derived/audit-pack.json",
        "checkpoints/ghost.checkpoint",
        "seals/2/audit-pack.json",
        ".evidence-live/file",
        "log.sqlite-shm",
        "log.sqlite-wal",
        "log.sqlite-journal",
    ] {
        sweep.write(name, b"");
        sweep.command_fails(name);
        sweep.put_back();
    }
}
