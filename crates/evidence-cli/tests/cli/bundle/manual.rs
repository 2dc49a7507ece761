//! The pages' commands, run as they are written.

use std::path::Path;

use super::tar_of;
use crate::manual::script_of;
use crate::scene::{EVIDENCE, Ran, Scene};

fn follow(scene: &Scene, page: &str) -> Ran {
    let evidence = Path::new(EVIDENCE).parent().unwrap().to_owned();
    let inherited = std::env::var_os("PATH").unwrap();
    let path =
        std::env::join_paths([evidence].into_iter().chain(std::env::split_paths(&inherited)));
    let mut bash = scene.program("bash");
    bash.env_clear().env("HOME", scene.path("")).env("PATH", path.unwrap());
    Ran::of(bash.args(["-e", "-o", "pipefail", "-c", &script_of(page)]), "")
}

#[test]
#[ignore = "needs bash, tar, zstd, openssl and coreutils"]
fn stock_tools_reach_our_verdict_on_the_manuals_bundle() {
    let scene = Scene::new();
    follow(&scene, "bundles.md").exits(0).says("DB_PASSWORD=[withheld]");
    let check = |tar: &[u8]| {
        scene.write("run.evidence", zstd::encode_all(tar, 1).unwrap());
        let ran = follow(&scene, "bundle-format.md");
        scene.remove("unpacked");
        let ours = scene.run("verify run.evidence --key key.pub");
        assert_eq!(
            ran.0.status.success(),
            ours.0.status.success(),
            "{}{}",
            ran.said(),
            ours.said()
        );
        ran
    };
    let tar = tar_of(&scene, "run.evidence");
    check(&tar).exits(0).says("withheld: 7 bytes of agent, entry 2\n").says("\nverified\n");
    check(&tar_of(&scene, "one-entry.evidence")).exits(0);

    let text = String::from_utf8(tar.clone()).unwrap();
    for (from, to) in
        [("HOST=db", "HOST=DB"), ("part 7 withheld", "part 8 withheld"), ("v1/2", "v1/3")]
    {
        assert!(text.contains(from));
        check(text.replace(from, to).as_bytes()).exits(1);
    }
    check(&[&tar[..tar.len() - 1024], &tar[..1024], &[0; 1024]].concat()).exits(1);
    scene.run("keygen other").exits(0);
    scene.write("key.pub", scene.read("other.pub"));
    check(&tar).exits(1);
}
