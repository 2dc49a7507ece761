//! `bundle` and `secrets`.

mod leaks;
mod limits;
mod making;
mod manual;

use crate::scene::Scene;

/// Made at run time, so that no file holds one.
fn api_key() -> String {
    let tail: String = "q7Zr2Km9Xw4Tb8Lc".chars().flat_map(|it| [it, 'j', it]).collect();
    ["sk", "ant", "api03", &tail].join("-")
}

/// The session `run`, of these lines, signed with `key`.
fn recorded(lines: &str) -> Scene {
    let scene = Scene::new();
    scene.run("keygen key").exits(0);
    scene.feed("record run --quiet --seal --key key", lines).exits(0);
    scene
}

/// The archive inside a bundle.
fn tar_of(scene: &Scene, bundle: &str) -> Vec<u8> {
    zstd::decode_all(&scene.read(bundle)[..]).unwrap()
}
