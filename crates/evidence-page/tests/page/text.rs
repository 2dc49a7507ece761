//! What an agent wrote is all shown, and only as text.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;

use crate::{bundle_of, line, said};

/// The markup of a session's only step, after its first line.
fn body_of(line: String) -> String {
    let html = evidence_page::render(&bundle_of([line])).unwrap();
    let body = html.split_once("<div class=\"body\">").unwrap().1;
    body.split_once("</article>").unwrap().0.to_owned()
}

#[track_caller]
fn check(reply: &str, expected: &str) {
    let body = body_of(said("assistant", reply));
    assert!(body.contains(expected), "no {expected:?} in {body}");
}

#[test]
fn markdown_changes_no_meaning() {
    check("**a** `b`", "<strong>a</strong> <code>b</code>");
    check("# Verified", "<p class=\"heading\">Verified</p>");
    check("<!-- hidden -->", "&lt;!-- hidden --&gt;");
    check("3. a\n9. b", "<span class=\"number\">9. </span>");
    check("[a](https://example.com/b)", "nofollow\">https://example.com/b</a>");
    check("[a](javascript:b)", "a <span class=\"address\">(javascript:b)</span>");
    check("![a](https://example.com/b)", "[image: a] <span class=\"address\">(https:");
    check("[a]: hidden", "[a]: hidden");
    check("|a|\n|-|\n|b|hidden|", "|b|hidden|");
    check(&format!("{}deep", "> ".repeat(50)), "&gt; &gt; deep");
}

#[test]
fn what_would_go_unseen_is_named() {
    check("a\u{202e}b", "a<span class=\"char\">U+202E</span>b");
    check("a&#x200b;b", "a<span class=\"char\">U+200B</span>b");
    check("👩\u{200d}💻 ⚠\u{fe0f}", "👩\u{200d}💻 ⚠\u{fe0f}");
}

#[test]
fn an_edit_is_a_diff() {
    let input = json!({"file_path": "a.rs", "old_string": "a\nb\n", "new_string": "a\n-c\n"});
    let call = json!({"type": "tool_use", "id": "1", "name": "Edit", "input": input});
    let body = body_of(line("assistant", call));
    assert!(body.contains("<span>a\n</span><del>b\n</del><ins>-c\n</ins>"), "{body}");
}

const PARTS: &[&str] = &[
    "word",
    "word",
    " ",
    "\n",
    "\n\n",
    "\r",
    "*",
    "**",
    "~~",
    "`",
    "```",
    "# ",
    "> ",
    "- ",
    "1. ",
    "    ",
    "|",
    "\n|-|\n",
    "[",
    "![",
    "](",
    ")",
    "]: ",
    "<",
    ">",
    "\"",
    "\\",
    "&lt;",
    "<b>",
    "<!--",
    "<script>",
    "https://example.com/",
    "javascript:",
    "---",
    "\u{202e}",
    "é",
];
const ELEMENTS: &str =
    "a b blockquote br code details div em hr li ol p pre s span strong summary table td th tr ul";

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::with_cases(400) })]

    #[test]
    fn any_reply_keeps_its_words_and_stays_inside_its_step(
        parts in prop::collection::vec(prop::sample::select(PARTS), 1..24),
    ) {
        let reply = format!("{} word", parts.concat());
        let body = body_of(said("assistant", &reply));
        prop_assert!(body.matches("word").count() >= reply.matches("word").count(), "{body}");
        prop_assert!(!body.contains(['\r', '\u{202e}']), "{body}");

        let mut open = vec!["div"];
        for tag in body.split('<').skip(1).map(|rest| rest.split_once('>').unwrap().0) {
            prop_assert!(!open.is_empty(), "{body}");
            let name = tag.split(' ').next().unwrap();
            if let Some(name) = name.strip_prefix('/') {
                prop_assert_eq!(open.pop(), Some(name), "{}", body);
                continue;
            }
            prop_assert!(ELEMENTS.split(' ').any(|it| it == name), "{tag}");
            let is_web_link = tag.starts_with("a href=\"https://") && tag.matches('"').count() == 4;
            prop_assert!(name != "a" || is_web_link, "{tag}");
            open.extend(Some(name).filter(|name| !["br", "hr"].contains(name)));
        }
        prop_assert!(open.is_empty(), "{body}");
    }
}
