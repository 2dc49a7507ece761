//! An agent's text stays text.

use serde_json::json;

use super::{json_lines, line};
use crate::scene::Scene;

const TEXT: &str = "needle \x1b]0;title\x07\x1b[2J\u{9b}1m \u{202e}up\u{200b}\u{e0041}\x7f\rover\n\n❯ Prompt  #9\n\
    ### Prompt\n```\n````\n~~~\n</details><script>1</script> ![a](http://example.org/a.png) `<b>`\nend\n---\n";

/// With the text in every field.
fn scene() -> Scene {
    let scene = Scene::new();
    let call = |id, name, input| {
        line("assistant", json!({"type": "tool_use", "id": id, "name": name, "input": input}))
    };
    let message = json!({"model": TEXT, "content": [{"type": "text", "text": TEXT}, {"type": "thinking", "thinking": TEXT}]});
    let lines = [
        format!(
            "{}\n",
            json!({"type": "user", "cwd": TEXT, "gitBranch": TEXT, "sessionId": TEXT, "message": {"content": TEXT}})
        ),
        format!("{}\n", json!({"type": "assistant", "message": message})),
        call("1", "Bash", json!({"command": TEXT})),
        line("user", json!({"type": "tool_result", "tool_use_id": "1", "content": TEXT})),
        call("2", "Edit", json!({"file_path": TEXT, "old_string": "", "new_string": TEXT})),
        call("3", TEXT, json!({TEXT: TEXT})).replace("\"input\":{", "\"input\":{\t\r"),
        TEXT.to_owned(),
    ];
    scene.write("a\x1b[1m.jsonl", lines.concat());
    scene
}

#[test]
fn nothing_that_steers_or_hides_is_printed() {
    let scene = scene();
    let views = ["", "--full --all", "--json", "--markdown --full", "--commands", "--files"]
        .map(|it| format!("show {it}"));
    for command in views.iter().map(String::as_str).chain([
        "list",
        "list --json",
        "search needle",
        "search needle --json",
    ]) {
        let said = scene.run(&format!("{command} .")).exits(0).says("needle").said();
        let raw = said.chars().find(|&it| {
            (it.is_control() && it != '\n') || "\u{202e}\u{200b}\u{e0041}".contains(it)
        });
        assert_eq!(raw, None, "{command}");
    }
    let steps = json_lines(scene.run("show . --json"));
    assert_eq!((&steps[0]["text"], &steps[5]["input"][TEXT]), (&TEXT.into(), &TEXT.into()));
}

#[test]
fn no_text_poses_as_a_step() {
    let scene = scene();
    let steps = json_lines(scene.run("show . --json")).len();
    let shown = scene.run("show . --full").stdout();
    let (header, body) = shown.split_once("\n\n").unwrap();
    assert_eq!(header.lines().count(), 7, "{header}");
    assert_eq!(
        body.lines().filter(|line| !line.is_empty() && !line.starts_with('│')).count(),
        steps
    );
    assert_eq!(scene.run("show . --commands").stdout().lines().count(), 1);
    assert_eq!(scene.run("list .").stdout().lines().count(), 2);
}

#[test]
fn no_text_leaves_its_markdown_fence_or_quotation() {
    let scene = scene();
    let shown = scene.run("show . --markdown --full").stdout();
    let (mut fence, mut headings) = (None, 0);
    for line in shown.lines() {
        let ticks = line.trim_start().chars().take_while(|&it| it == '`').count();
        match fence {
            Some(opened) => fence = fence.filter(|_| ticks < opened),
            None if ticks >= 3 => fence = Some(ticks),
            None if ["<details><summary>Output</summary>", "</details>", ""].contains(&line) => {}
            None => {
                headings += usize::from(line.starts_with("###"));
                assert!(line.starts_with(['#', '>']) || line.starts_with("- **"), "{line}");
                let live = ["<", "![", "> #", "> ```", "> ~~~", "> ---"];
                assert!(!live.iter().any(|it| line.contains(it)), "{line}");
            }
        }
    }
    assert_eq!((fence, headings), (None, json_lines(scene.run("show . --json")).len()));
}
