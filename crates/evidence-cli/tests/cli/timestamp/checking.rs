//! `verify --tsa-root`, with stored stamps of a stored session.

use super::{fixture, run};
use crate::scene::Scene;

fn stored() -> Scene {
    let scene = Scene::new();
    scene.copy(concat!(env!("CARGO_MANIFEST_DIR"), "/../../fixtures/stored/v1/signed"), "run");
    let stamps = ["stored-pack.tsr", "stored-pack-earlier.tsr", "hello.tsr", "cut-short.tsr"];
    for name in stamps.into_iter().chain(["root.pem", "other-root.pem"]) {
        scene.write(name, fixture(name));
    }
    scene
}

#[test]
fn the_earliest_good_stamp_gives_the_time() {
    let scene = stored();
    let verify = "verify run --tsa-root root.pem --timestamp stored-pack.tsr";
    run(&scene, verify).exits(0).says("existed by 2025-06-01T12:00:00Z");
    let both = run(&scene, &format!("{verify} --timestamp stored-pack-earlier.tsr --json"));
    assert_eq!(both.exits(0).json()["existed_by"], "2025-03-01T08:00:00Z");
    assert!(run(&scene, "verify run --json").exits(0).json()["existed_by"].is_null());
}

#[test]
fn a_root_requires_a_good_stamp() {
    let scene = stored();
    for (flags, cause) in [
        ("root.pem", "there is no time stamp"),
        ("other-root.pem --timestamp stored-pack.tsr", "not trusted"),
        ("root.pem --timestamp cut-short.tsr", "not a time stamp"),
        ("root.pem --timestamp stored-pack.tsr --timestamp hello.tsr", "a stamp of other data"),
    ] {
        let ran =
            run(&scene, &format!("verify run --json --tsa-root {flags}")).exits(1).says(cause);
        assert!(ran.json()["existed_by"].is_null());
    }
    run(&scene, "verify run --timestamp stored-pack.tsr").exits(2).says("--tsa-root");
    run(&scene, "verify run --tsa-root root.pem --timestamp absent").exits(2).says("absent");
}

#[test]
fn a_good_stamp_gives_no_time_to_files_that_changed() {
    let scene = stored();
    scene.append("run/manifest.json", " ");
    let ran = run(&scene, "verify run --json --tsa-root root.pem --timestamp stored-pack.tsr");
    assert!(ran.exits(1).json()["existed_by"].is_null());
}

#[test]
fn a_signers_dates_are_judged_by_the_stamp_and_else_by_now() {
    let scene = stored();
    let key = include_str!("../../../../../fixtures/stored/v1/key.pub");
    let stamp = "--tsa-root root.pem --timestamp stored-pack.tsr";
    for (option, with_stamp, without) in [("valid-before", 0, 1), ("valid-after", 1, 0)] {
        scene.write("signers", format!("ann@example.com {option}=\"20250701Z\" {key}"));
        run(&scene, &format!("verify run --signers signers {stamp}")).exits(with_stamp);
        run(&scene, "verify run --signers signers").exits(without);
    }
}
