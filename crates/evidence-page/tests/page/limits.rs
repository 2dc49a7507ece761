//! What is too large for a page, or is cut to fit one.

use evidence_page::{ErrorKind, Page, render};
use serde_json::json;

use crate::{bundle_of, line};

#[test]
fn one_step_too_many_is_refused() {
    let error = render(&bundle_of(["?\n".repeat(100_001)])).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Limit);
    assert!(error.to_string().ends_with("at most 100,000 steps"), "{error}");
}

#[test]
fn a_file_that_is_larger_than_any_page_is_not_read() {
    let file = tempfile::NamedTempFile::new().unwrap();
    file.as_file().set_len((512 << 20) + 2).unwrap();
    assert_eq!(Page::open(file.path()).unwrap_err().kind(), ErrorKind::Limit);
}

#[test]
fn the_overview_lists_500_commands_and_the_conversation_all() {
    let call = |number| {
        let (id, input) =
            (format!("c{number}"), json!({"command": format!("make part{number}.o")}));
        line("assistant", json!({"type": "tool_use", "id": id, "name": "Bash", "input": input}))
    };
    let html = render(&bundle_of((1..=501).map(call))).unwrap();
    let shown = |number| html.matches(&format!(">make part{number}.o<")).count();
    assert_eq!([1, 500, 501].map(shown), [2, 2, 1]);
}
