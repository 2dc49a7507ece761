//! Only what was checked is shown, and always with what it rests on.

use super::{DISCOUNT, json_lines, recorded};

const COMMANDS: [&str; 6] =
    ["show", "show --json", "show --markdown", "show --commands", "search cargo", "list"];

#[test]
fn the_verdict_names_its_anchor() {
    let scene = recorded();
    scene
        .run("show run --key key.pub")
        .exits(0)
        .says("Evidence  verified (anchor: signature, by SHA256:");
    scene.run("show run").exits(0).says("anchor: none");
    scene.run("show run --json").exits(0).says("anchor: none");
    assert!(scene.run("show run --json --key key.pub").0.stderr.is_empty());
    for command in COMMANDS {
        scene.run(&format!("{command} {DISCOUNT}")).exits(0).says("not evidence");
    }
}

#[test]
fn evidence_that_fails_is_shown_only_when_asked() {
    let scene = recorded();
    scene.run("keygen other").exits(0);
    scene.copy("run", "edited");
    scene.sql("edited/log.sqlite", "PRAGMA user_version = 99");
    scene.copy("run", "extra");
    scene.append("extra/manifest.json", " ");
    for command in COMMANDS {
        let status = if command.starts_with("search") { 2 } else { 1 };
        for target in
            ["run --key other.pub", "extra", "edited", &format!("{DISCOUNT} --key key.pub")]
        {
            scene.run(&format!("{command} {target}")).exits(status).gives("");
        }
        let ran = scene.run(&format!("{command} extra --unchecked")).exits(0).says("FAILED");
        assert!(!ran.stdout().is_empty());
    }
}

#[test]
fn a_bundle_shows_its_gaps_in_place() {
    let scene = recorded();
    scene.run("bundle run --key key --withhold agent:21 --output a.evidence").exits(0);
    let shown = scene.run("show a.evidence --key key.pub").exits(0).says("\nNote      withheld: ");
    assert!(!shown.says("\n! Withheld  #21\n").said().contains("changelog"));
    scene.run("search changelog a.evidence").exits(1).says("withheld in part");
    let rows = json_lines(scene.run("list a.evidence --json"));
    assert_eq!((&rows[0]["withheld"], &rows[0]["prompts"]), (&true.into(), &1.into()));
}
