use event_projector::{
    Dialect, DialectRules, ErrorKind, FilterOptions, Json, LineEvent, LineFilter, LineSnapshot,
};
use serde_json::{Value, json};

use super::lines::*;
use super::{check, positions, run};
use crate::harn::{outcomes, update};

pub(super) const GROWING: [&str; 4] = ["ab\nd", "ab\nde", "ab\ndef", "ab\ndefg"];

/// The snapshots are thinned by `dialect` and `auto` alone, and each ending releases the last.
#[track_caller]
pub(super) fn check_row(dialect: Dialect, snapshot: impl Fn(&str) -> String, endings: &[String]) {
    assert!(!endings.is_empty());
    for ending in endings {
        let mut lines = GROWING.map(&snapshot).to_vec();
        lines.extend([line(json!({"type": "unrelated"})), ending.clone()]);
        for &chosen in Dialect::ALL {
            let thins = chosen == dialect || chosen == Dialect::Auto;
            let expected: &[usize] = if thins { &[0, 4, 3, 5] } else { &[0, 1, 2, 3, 4, 5] };
            assert_eq!(
                positions(LineFilter::new(chosen), &lines),
                expected,
                "{chosen}: {lines:#?}"
            );
        }
    }
}

#[test]
fn harn_arguments() {
    let mut endings: Vec<_> = outcomes().map(|outcome| line(update(outcome))).collect();
    endings.push(line(update(json!({"type": "tool_call"}))));
    endings.push(line(json!({"type": "session_closed", "session_id": "s"})));
    check_row(Dialect::Harn, |text| harn("c", text), &endings);
    for outcome in outcomes() {
        check(&[line(update(outcome.clone())), line(update(outcome))], &[0, 1]);
    }
}

#[test]
fn harn_parsed_arguments_are_never_rounded_together() {
    let parsed = |json: &str| {
        line(update(json!({"raw_input_partial": null, "raw_input": "@"}))).replace("\"@\"", json)
    };
    check(&[r#"{"a":1,"b":2}"#, r#"{"b":2,"a":1}"#, r#"{"b":2, "a":1}"#].map(parsed), &[0, 2]);
    check(&[r#""abcd""#, r#""abcde""#, r#""abcdef""#].map(parsed), &[0, 1, 2]);
    check(
        &["1e400", "2e400", "18446744073709551616", "18446744073709551617", "3"].map(parsed),
        &[0, 1, 2, 3, 4],
    );
}

#[test]
fn pi_blocks() {
    let mut endings = ["message_start", "message_end", "agent_end"]
        .map(|kind| line(json!({"type": kind})))
        .to_vec();
    endings.push(line(pi_value("text_end", 1, json!({"text": GROWING[3]}), "")));
    for key in ["text", "thinking", "partialJson", "partialArgs"] {
        check_row(Dialect::Pi, |text| pi(key, text), &endings);
    }
}

#[test]
fn pi_tool_output() {
    let endings = [
        pi_tool("tool_execution_end", "c", ""),
        line(json!({"type": "tool_execution_update", "toolCallId": "c"})),
    ];
    check_row(Dialect::Pi, |text| pi_tool("tool_execution_update", "c", text), &endings);
}

#[test]
fn acp_tool_output() {
    let endings = [
        acp("c", Some("completed"), GROWING[3]),
        acp("c", None, GROWING[3]).replace("tool_call_update", "tool_call"),
    ];
    for status in [None, Some("pending"), Some("in_progress")] {
        check_row(Dialect::Acp, |text| acp("c", status, text), &endings);
    }
    check(&GROWING.map(|text| acp("c", Some("failed"), text)), &[0, 1, 2, 3]);
}

#[test]
fn opencode_parts() {
    let tool = |status: &str, text: &str| {
        opencode("p", json!({"state": {"status": status, "metadata": {"output": text}}}), "")
    };
    let ended = |text: &str| opencode("p", json!({"text": text, "time": {"end": 1}}), "");
    let idle = line(json!({"type": "session.idle", "properties": {"sessionID": "s"}}));
    let endings = [ended(GROWING[3]), tool("completed", GROWING[3]), idle];
    for prefix in ["", "data: ", "data:"] {
        let text =
            |text: &str| prefix.to_owned() + &opencode("p", json!({"text": text}), delta(text));
        check_row(Dialect::Opencode, text, &endings);
    }
    check_row(Dialect::Opencode, |text| tool("running", text), &endings);
    check(&GROWING.map(|text| tool("completed", text)), &[0, 1, 2, 3]);
    check(&GROWING.map(ended), &[0, 1, 2, 3]);
}

#[test]
fn vtcode_items() {
    let endings = [
        item_done("i"),
        vtcode("thread.completed", Value::Null),
        vtcode("item.updated", json!({"id": "i", "arguments": {}})),
    ];
    for key in ["text", "arguments"] {
        check_row(
            Dialect::Vtcode,
            |text| vtcode("item.updated", json!({"id": "i", key: text})),
            &endings,
        );
    }
}

#[test]
fn a_type_name_alone_claims_nothing() {
    let lookalikes: [fn(&str) -> Value; 4] = [
        |text| json!({"type": "message_update", "assistantMessageEvent": {"type": "text_delta", "contentIndex": 0, "delta": text}}),
        |text| json!({"type": "item.updated", "item": {"id": "i", "text": text}}),
        |text| json!({"event": {"type": "item.updated", "item": {"id": "i", "text": text}}}),
        |text| json!({"type": "tool_call_update", "session_id": "s", "tool_call_id": "c", "raw_input_partial": text}),
    ];
    for lookalike in lookalikes {
        check(
            &["abcd", "abcd", "abcde", "abcdef"].map(|text| line(lookalike(text))),
            &[0, 1, 2, 3],
        );
    }
    check(
        &["abcd", "abcde", "abcdef"].map(|text| format!("data: {}", item("i", text))),
        &[0, 1, 2],
    );
}

#[test]
fn equal_ids_in_two_dialects_are_two_streams() {
    check(&GROWING.map(|text| [harn("c", text), acp("c", None, text)]).concat(), &[0, 1, 6, 7]);
}

#[test]
fn a_pi_tool_call_cut_short_keeps_at_most_15_of_4096_lines() {
    let code = "let s = \"é\";\n".repeat(400);
    let whole = json!({"content": code}).to_string().replace('é', r"\u00e9");
    let snapshot = |len: usize| {
        let text = &whole[..len];
        // As pi does, parse as much as has come.
        let parsed = (0..6).find_map(|cut| {
            serde_json::from_str(&format!("{}\"}}", text.get(..len.checked_sub(cut)?)?)).ok()
        });
        let block = json!({"partialJson": text, "arguments": parsed.unwrap_or(json!({}))});
        line(pi_value("toolcall_delta", 0, block, delta(text)))
    };
    let lines: Vec<_> = (1..=4096).map(snapshot).collect();
    let kept = run(LineFilter::default(), &lines);
    assert_eq!((kept.len(), kept[12].as_slice()), (13, lines[4095].as_bytes()));
}

#[test]
fn of_1000_acp_updates_one_that_changes_another_field_is_kept() {
    let mut lines: Vec<_> =
        (1..=1000).map(|len| acp("c", Some("in_progress"), &"x".repeat(len))).collect();
    lines[699] = lines[699].replace(r#""status""#, r#""title":"new","status""#);
    check(&lines, &[0, 1, 3, 7, 15, 31, 63, 127, 255, 511, 698, 699, 700, 999]);
}

#[test]
fn text_that_only_an_ignored_field_holds_is_kept() {
    for pointer in [
        "/assistantMessageEvent/delta",
        "/assistantMessageEvent/partial",
        "/assistantMessageEvent/partial/content/0/partialJson",
        "/message/usage/output",
        "/message/content/0/arguments",
    ] {
        let mut lines = GROWING.map(|text| {
            pi_value("toolcall_delta", 0, json!({"partialJson": text, "arguments": {}}), "")
        });
        *lines[2].pointer_mut(pointer).unwrap() = "nowhere else".into();
        check(&lines.map(line), &[0, 1, 2, 3]);
    }
}

#[test]
fn a_delta_may_lag_and_a_partial_may_differ_in_its_counters() {
    let snapshot = |text| {
        let mut value = pi_value("text_delta", 0, json!({"text": text}), "b\n");
        value["assistantMessageEvent"]["partial"]["usage"] = json!({"output": 0});
        line(value)
    };
    check(&GROWING.map(snapshot), &[0, 3]);
}

#[test]
fn arguments_with_many_strings_are_thinned() {
    let snapshot = |count: usize| {
        let edits: Vec<_> = (0..count).map(|n| format!("edit\n{n}.")).collect();
        let text = json!(edits).to_string();
        line(pi_value(
            "toolcall_delta",
            0,
            json!({"partialJson": text.trim_end_matches(']'), "arguments": edits}),
            "",
        ))
    };
    check(&[1000, 1001, 1002, 1003].map(snapshot), &[0, 3]);
}

#[test]
fn users_can_add_a_dialect() {
    struct Drafts;
    impl DialectRules for Drafts {
        fn read<'a>(&self, line: Json<'a>) -> Option<LineEvent<'a>> {
            let snapshot =
                LineSnapshot::new("", line.get("draft").as_str()?, line.get("body").at(1));
            Some(snapshot.ignore(line.get("tick")).into())
        }
    }
    let draft = |text: &str| line(json!({"draft": "d", "body": [0, text], "tick": text.len()}));
    let lines = GROWING.map(|text| [draft(text), harn("c", text)]).concat();
    let filter =
        |dialect| LineFilter::with_options(FilterOptions::new().dialect(dialect).rules(Drafts));
    assert_eq!(positions(filter(Dialect::Auto), &lines), [0, 1, 6, 7]);
    assert_eq!(positions(filter(Dialect::None), &lines), [0, 1, 3, 5, 7, 6]);
}

#[test]
fn names_print_and_parse() {
    let names: Vec<_> = Dialect::ALL.iter().map(Dialect::to_string).collect();
    assert_eq!(names, ["auto", "none", "harn", "pi", "acp", "opencode", "vtcode"]);
    for (name, &dialect) in names.iter().zip(Dialect::ALL) {
        assert_eq!(name.parse::<Dialect>().unwrap(), dialect);
        assert_eq!(name.to_uppercase().parse::<Dialect>().unwrap(), dialect);
    }
    let error = "p\x1bi".parse::<Dialect>().unwrap_err();
    assert_eq!(error.kind(), ErrorKind::UnknownDialect);
    assert_eq!(
        error.to_string(),
        r#"unknown dialect "p\u{1b}i", expected one of auto, none, harn, pi, acp, opencode, vtcode"#
    );
}

#[test]
#[cfg(feature = "serde")]
fn serde_uses_the_same_names() {
    for &dialect in Dialect::ALL {
        assert_eq!(json!(dialect), dialect.name());
        assert_eq!(serde_json::from_value::<Dialect>(json!(dialect.name())).unwrap(), dialect);
    }
    let counts = LineFilter::default().copy(&b"{}\n"[..], std::io::sink()).unwrap();
    assert_eq!(json!(counts)["bytes_kept"], 3);
}
