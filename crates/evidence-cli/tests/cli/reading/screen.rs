//! On a terminal, and in a pipe.

use super::{DISCOUNT, said, with};
use crate::scene::{Ran, Scene};

fn on_terminal(scene: &Scene, variables: &str, arguments: &str) -> Ran {
    let command = format!("env -i PATH=\"$PATH\" TERM=xterm {variables} \"$EVIDENCE\" {arguments}");
    Ran::of(&mut scene.shell(&format!("script -qec '{command}' /dev/null")), "")
}

#[test]
#[ignore = "needs script"]
fn a_terminal_gets_colour_and_a_pager() {
    let scene = with(&[DISCOUNT]);
    let has_colour = |variables| {
        on_terminal(&scene, variables, "show . --no-pager").exits(0).said().contains('\x1b')
    };
    assert_eq!(
        [has_colour(""), has_colour("NO_COLOR=1"), has_colour("TERM=dumb")],
        [true, false, false]
    );
    for command in ["show", "list", "search cent"] {
        let ran = on_terminal(
            &scene,
            "PAGER=false EVIDENCE_PAGER=\"cat >paged\"",
            &format!("{command} ."),
        )
        .exits(0);
        assert!(scene.text("paged").contains("\x1b[") && scene.text("paged").contains("Orders"));
        assert!(!ran.said().contains("Orders"));
    }
    on_terminal(&scene, "PAGER=no-such-pager", "show .").exits(2).says("--no-pager");
    on_terminal(&scene, "PAGER= NO_COLOR=1", "show . --commands")
        .says("⊘ git push origin HEAD:main  #26,27");
}

#[test]
#[ignore = "needs script"]
fn a_long_line_cannot_wrap_to_where_headings_are() {
    let scene = Scene::new();
    scene.write(
        "a.jsonl",
        said("assistant", &format!("{}❯ Prompt {}", "x".repeat(38), "語".repeat(30))),
    );
    let shown = on_terminal(&scene, "COLUMNS=40 NO_COLOR=1 PAGER=cat", "show .").exits(0).stdout();
    let rows: Vec<_> = shown.lines().skip_while(|row| !row.starts_with('●')).skip(1).collect();
    assert_eq!(
        rows,
        ["x".repeat(38), "❯ Prompt".into(), "語".repeat(19), "語".repeat(11)]
            .map(|row| format!("│ {row}"))
    );
}

#[test]
fn a_reader_that_leaves_is_no_error_and_a_full_disk_is() {
    let scene = Scene::new();
    scene.write("a.jsonl", said("user", &"word\n".repeat(100_000)));
    for command in ["show", "show --json", "search word"] {
        let script =
            format!("{{ \"$EVIDENCE\" {command} a.jsonl; echo status $? >&2; }} | head -c 1");
        Ran::of(&mut scene.shell(&script), "").says("status 0");
        if cfg!(target_os = "linux") {
            Ran::of(&mut scene.shell(&format!("\"$EVIDENCE\" {command} a.jsonl >/dev/full")), "")
                .exits(2);
        }
    }
}
