//! The page in a real browser.

use serde_json::{Value, json};

use super::chromium::Chromium;
use super::{DISCOUNT, add_page, called, paged, said, transcript};
use crate::scene::eventually;

const FITS: &str = "document.documentElement.scrollWidth <= document.documentElement.clientWidth";

fn filter(browser: &mut Chromium, name: &str) -> usize {
    browser.click(&format!(".filters [value='{name}']"));
    browser.visible(".step .label").len()
}

#[test]
#[ignore = "needs chromium"]
fn each_agents_page_is_filtered_searched_and_followed() {
    let scene = paged(&said("user", "Fix the build"));
    let expected: Value = serde_json::from_str(&transcript("expected.json")).unwrap();
    let mut browser = Chromium::start(&scene);
    // The transcript, its agent, and the steps that are commands, edits and failures.
    for (file, agent, steps) in [
        (DISCOUNT, "Claude Code", [5, 2, 2]),
        ("codex-rollout.jsonl", "Codex", [4, 2, 3]),
        ("gemini-session.jsonl", "Gemini CLI", [2, 1, 2]),
        ("opencode-events.jsonl", "opencode", [1, 1, 3]),
        ("pi-session.jsonl", "pi", [1, 1, 1]),
    ] {
        let (name, expected) = (file.split('-').next().unwrap(), &expected[file]);
        add_page(&scene, name, &transcript(file));
        browser.open(&format!("{name}.html"));
        assert!(browser.visible(".facts dd").contains(&agent.to_owned()), "{file}");
        assert_eq!(json!(browser.visible("#commands .what")), expected["commands"]);
        assert_eq!(browser.visible("#files li").len(), expected["files"].as_array().unwrap().len());
        let lead_nowhere = "[...document.querySelectorAll('a[href^=\"#\"]')]
            .map(link => link.hash.slice(1)).filter(id => !document.getElementById(id))";
        assert_eq!(browser.ask(lead_nowhere), json!([]));

        assert_eq!(filter(&mut browser, "prompts"), expected["prompts"], "{file}");
        let found = ["commands", "edits", "failures"].map(|name| filter(&mut browser, name));
        assert_eq!(found, steps, "{file}");
        // Its step is filtered out.
        browser.click("#prompts a");
        browser.wait_for(&Chromium::is_in_sight(".prompt:target"));

        browser.search("no such words", 0);
        browser.press("Escape", 27);
        browser.click("#unfold");
        browser.resize(360, 740);
        assert_eq!(browser.ask(FITS), true, "{file}");
        browser.resize(1280, 800);
        browser.is_quiet();
    }
}

#[test]
#[ignore = "needs chromium"]
fn a_reviewer_reads_searches_and_saves_a_mailed_page() {
    let scene = paged(&transcript(DISCOUNT));
    scene.write("mailed.html", scene.text("run.html").replace('\n', "\r\n"));
    let mut browser = Chromium::start(&scene);
    browser.open("mailed.html");
    assert!(browser.visible("h1")[0].starts_with("Orders with a percentage discount"));
    assert!(!browser.visible("body")[0].to_lowercase().contains("verified"));
    assert_eq!(browser.visible(".prose strong"), ["every line"]);
    assert_eq!(browser.visible(".diff del").len(), 1);
    assert_eq!(browser.visible(".nested .label"), ["Task", "Bash", "Reply"]);

    let reasoning = "[id='agent:3'] .prose";
    assert!(browser.visible(reasoning).is_empty());
    browser.search("THE TESTS should show", 1);
    assert_eq!(browser.visible(reasoning).len(), 1);
    browser.search("use crate::{Cart", 1);
    assert_eq!(browser.ask("CSS.highlights.get('found').size"), 1);
    browser.press("Escape", 27);
    assert!(browser.visible(reasoning).is_empty());

    browser.click("#commands li:last-child a");
    browser.wait_for(&Chromium::is_in_sight(".refused:target"));
    assert!(browser.visible(":target .where")[0].ends_with("entries 26–27"));
    // The keyboard goes on from there, to the step's address and then to its fold.
    [("Tab", 9), ("Tab", 9), ("Enter", 13)].into_iter().for_each(|it| browser.press(it.0, it.1));
    assert_eq!(browser.visible(":target .input"), ["command: git push origin HEAD:main"]);

    browser.click("#evidence-bundle");
    let id = scene.run("verify run.html --json").json()["session_id"].take();
    let saved = format!("saved/{}.evidence", id.as_str().unwrap());
    eventually("the download", || scene.run(&format!("verify {saved}")).0.status.success());
    scene.run(&format!("export {saved} --key key.pub")).exits(0).gives(transcript(DISCOUNT));
    browser.is_quiet();

    let steps = browser.visible(".step");
    browser.call("Emulation.setScriptExecutionDisabled", json!({"value": true}));
    browser.open("run.html");
    assert_eq!((browser.visible(".step"), browser.visible("#tools")), (steps, vec![]));
    browser.click("[id='agent:3'] summary");
    assert_eq!(browser.visible(reasoning).len(), 1);
}

/// Each element whose own text has less than the 4.5 to 1 that WCAG asks for.
const FAINT_TEXT: &str = r"{
    const light = (colour) => colour.match(/[\d.]+/g).slice(0, 3).map(it => it / 255)
        .map(it => it <= 0.04045 ? it / 12.92 : ((it + 0.055) / 1.055) ** 2.4)
        .reduce((sum, it, at) => sum + it * [0.2126, 0.7152, 0.0722][at], 0.05);
    const behind = (it) => {
        const colour = getComputedStyle(it).backgroundColor;
        return colour == 'rgba(0, 0, 0, 0)' ? behind(it.parentElement) : colour;
    };
    [...document.querySelectorAll('body *')]
        .filter(it => it.checkVisibility() && [...it.childNodes].some(node => node.data?.trim()))
        .filter(it => Math.abs(Math.log(light(getComputedStyle(it).color) / light(behind(it)))) < Math.log(4.5))
        .map(it => it.outerHTML)
}";

#[test]
#[ignore = "needs chromium"]
fn text_has_sound_contrast_in_light_dark_and_print() {
    let scene = paged(&(transcript(DISCOUNT) + &transcript("claude-code-awkward.jsonl")));
    scene.run("page run.html --withhold agent:21 --output gap.html").exits(0);
    let mut browser = Chromium::start(&scene);
    browser.open("gap.html");
    browser.click("#unfold");
    let looks = [("screen", "light"), ("screen", "dark"), ("print", "dark")];
    let [light, dark, printed] = looks.map(|(media, scheme)| {
        let features = json!([{"name": "prefers-color-scheme", "value": scheme}]);
        browser.call("Emulation.setEmulatedMedia", json!({"media": media, "features": features}));
        assert_eq!(browser.ask(FAINT_TEXT), json!([]), "{media}, {scheme}");
        browser.ask("getComputedStyle(document.documentElement).backgroundColor")
    });
    assert!(light != dark && printed == light);
}

#[test]
#[ignore = "needs chromium"]
fn ten_thousand_steps_stay_usable() {
    let turn = |number: usize| {
        let output = format!("{}result {number}.", "ok\n".repeat(10));
        let edit =
            json!({"file_path": format!("{number}.rs"), "old_string": "a", "new_string": "b"});
        said("user", &format!("Task {number}"))
            + &called(2 * number, "Bash", json!({"command": "make"}), &output, number == 2000)
            + &called(2 * number + 1, "Edit", edit, "done", false)
            + &said("assistant", "It is **done**.")
    };
    let scene = paged(&(0..2500).map(turn).collect::<String>());
    let mut browser = Chromium::start(&scene);
    browser.open("run.html");
    // What keeps it quick: the browser lays out only the steps that are near the screen.
    let is_laid_out =
        "document.getElementById('agent:15000').checkVisibility({contentVisibilityAuto: true})";
    assert_eq!(browser.ask(is_laid_out), false);

    browser.click(".bars .failed");
    browser.wait_for(&Chromium::is_in_sight(".failed:target"));
    assert_eq!(filter(&mut browser, "failures"), 1);
    browser.search("result 2499.", 1);
    assert_eq!(browser.visible("#status"), ["Showing 1 of 10000 steps."]);
    assert!(browser.visible(".fold[open] .output")[0].ends_with("result 2499."));
    browser.is_quiet();
}
