//! What `page` writes, and what the other commands get from it.

use serde_json::json;

use super::{DISCOUNT, called, paged, said, transcript};
use crate::manual::{bash, script_of};
use crate::scene::Scene;

/// What a browser would show, with its markup: the page less its bundle, style and script.
fn shown(scene: &Scene, page: &str) -> String {
    let html = scene.text(page);
    html[html.find("Save the bundle").unwrap()..html.find("<script>").unwrap()].to_owned()
}

#[test]
fn every_command_that_reads_a_bundle_reads_a_page() {
    let lines = transcript(DISCOUNT);
    let scene = paged(&lines);
    scene.run("export run.html --key key.pub").exits(0).gives(&lines);
    scene.run("show run.html --key key.pub").exits(0).says("cargo test").says("its visible text");
    scene.run("search changelog run.html").exits(0).says("Note it in the changelog");
    scene.run("list run.html").exits(0).says("Orders with");
    scene.run("secrets run.html").exits(0);

    scene.write("request.json", scene.run("pin run.html --seq 1..2").exits(0).stdout());
    let first_two: String = lines.split_inclusive('\n').take(2).collect();
    scene.run("restore run.html --request request.json").exits(0).gives(first_two);

    scene.run("bundle run.html --output run.evidence").exits(0);
    scene.run("verify run.evidence --key key.pub --strict").exits(0);
    scene.run("page run.evidence --output again.html").exits(0);
    assert!(scene.read("again.html") == scene.read("run.html"));
}

#[test]
fn credentials_are_withheld_unless_asked() {
    let key = ["sk", "ant", "api03", &"q7Zr2Km9Xw4Tb8Lc".repeat(3)].join("-");
    let lines = said("user", &format!("Deploy with {key}"))
        + &called(1, "Bash", json!({"command": "env"}), &format!("KEY={key}"), false);
    let scene = paged(&lines);
    assert!(!scene.text("run.html").contains(&key[12..]));
    assert!(!scene.run("export run.html --allow-withheld").exits(0).said().contains(&key[12..]));
    let page = shown(&scene, "run.html");
    assert!(page.contains("<b>Withheld</b>") && page.contains("KEY=<mark>[withheld]</mark>"));
    scene.run("verify run.html --key key.pub").exits(0).says("withheld: ");
    scene.run("verify run.html --key key.pub --strict").exits(1);

    let ran = scene.run("page run --key key --keep-secrets --output all.html").exits(0);
    ran.says("nothing is withheld").says("also what is folded away");
    assert!(shown(&scene, "all.html").contains(&key));
}

#[test]
fn only_a_real_gap_is_marked_as_one() {
    let lines = said("user", "Call it Acme") + &said("assistant", "[withheld]") + "[withheld]\n";
    let scene = paged(&lines);
    let page = shown(&scene, "run.html");
    assert!(page.contains("[withheld]") && !page.contains("<mark>") && !page.contains("Withheld"));

    scene.run("page run.html --withhold agent:1 --output less.html").exits(0);
    let page = shown(&scene, "less.html");
    assert!(!scene.text("less.html").contains("Call it") && !page.contains("<mark>"));
    assert!(page.contains("<article id=\"agent:1\" class=\"step gap"));
    assert!(page.contains("<a href=\"#agent:1\">agent, entry 1</a>"));
}

#[test]
fn gaps_in_the_conversation_are_listed_first() {
    let bookkeeping = "{\"type\":\"permission-mode\",\"sessionId\":\"Acme\"}\n\n".repeat(20);
    let scene = paged(&(bookkeeping + &said("user", "Call it Acme")));
    scene.write("names.txt", "Acme");
    scene.run("page run --key key --withhold-text names.txt --output less.html").exits(0);
    assert!(shown(&scene, "less.html").contains("<p class=\"places\">\n<a href=\"#agent:41\">"));
}

#[test]
fn a_rewritten_record_is_announced_and_both_versions_are_shown() {
    let scene = Scene::new();
    scene.run("keygen key").exits(0);
    for prompt in ["Drop the table", "Keep the table, and all that is in it"] {
        scene.write("agent.jsonl", said("user", prompt));
        scene.run("record run --input agent.jsonl").exits(0);
    }
    scene.run("seal run --key key").exits(0);
    scene.run("page run --key key --output run.html").exits(0);
    let page = shown(&scene, "run.html");
    for words in ["<b>Rewritten</b>", "Drop the table", "Keep the table"] {
        assert!(page.contains(words), "{words}");
    }
}

#[test]
fn an_interrupted_recording_is_announced() {
    let scene = Scene::new();
    scene.run("keygen key").exits(0);
    scene.copy(super::fixtures().join("stored/v1/crashed").to_str().unwrap(), "run");
    scene.run("seal run --key key").exits(0);
    scene.run("page run --key key --output run.html").exits(0);
    assert!(shown(&scene, "run.html").contains("<b>Interrupted</b>"));
}

#[test]
fn a_long_output_is_cut_and_the_pages_command_gives_the_rest() {
    let output: String = (0..10_000).map(|number| format!("line {number} é\n")).collect();
    let scene = paged(&called(1, "Bash", json!({"command": "make"}), &output, false));
    let page = shown(&scene, "run.html");
    assert!(page.contains("line 0 é") && page.contains("line 9999 é"));
    assert!(page.contains("to show 64 KiB") && !page.contains("line 5000 é"));

    let command = page.split("run <code>evidence ").nth(1).unwrap().split('<').next().unwrap();
    scene.run(&command.replace("FILE.html", "run.html")).exits(0).says("line 5000 é");
}

#[test]
fn a_file_is_replaced_only_when_asked() {
    let scene = paged(&said("user", "Fix the build"));
    scene.write("notes.html", "mine");
    scene.run("page run.html --output notes.html").exits(2).says("--force");
    assert_eq!(scene.text("notes.html"), "mine");
    let report = scene.run("page run.html --output notes.html --force --json").exits(0).json();
    assert_eq!(report["bytes"], scene.read("run.html").len());
    assert_eq!(report["rendering_version"], evidence_page::RENDERING_VERSION);

    scene.run("bundle run.html --output bundle.html").exits(2).says("`evidence page` writes one");
    scene.run("keygen other").exits(0);
    scene.run("page run.html --trust other.pub --output untrusted.html").exits(1);
    assert!(!scene.path("untrusted.html").exists());
}

#[test]
fn a_folder_of_the_stores_pages_is_kept_up_to_date() {
    let scene = Scene::new();
    scene.write("agent.jsonl", transcript(DISCOUNT));
    let run = |arguments| scene.run(arguments).exits(0);
    run("capture agent.jsonl");
    run("page --all --output pages").says("wrote 1 page;");
    run("page --all --output pages").says("wrote 0 pages; 1 up to date");

    let (name, page) = scene.files("pages").pop_first().unwrap();
    scene.append(&format!("pages/{name}"), "All is well");
    run("page --all --output pages").says("written afresh");
    assert!(scene.read(&format!("pages/{name}")) == page);
    run("verify pages --key .config/evidence/key.pub").says("1 verified");
}

#[test]
#[ignore = "needs bash and sed"]
fn the_manuals_commands_work() {
    let scene = Scene::new();
    let ran = bash(&scene, &script_of("page.md")).exits(0);
    ran.says("verified: run.html").says("the page was changed").says("exit 1");
    assert!(scene.read("afresh.html") == scene.read("run.html"));
}
