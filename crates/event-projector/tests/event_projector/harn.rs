use event_projector::{Event, HarnEvent, Snapshot, StreamId};
use serde_json::{Value, json};

const CALL: StreamId<'_> = StreamId::new("s", "c");

/// A snapshot, with each field of `changes` set.
pub(crate) fn update(changes: Value) -> Value {
    let mut event = json!({
        "type": "tool_call_update", "session_id": "s", "tool_call_id": "c", "tool_name": "put",
        "status": "pending", "mutation_status": "unknown", "raw_input_partial": "abcd",
    });
    event.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    event
}

/// Each of these makes an update more than a snapshot.
pub(crate) fn outcomes() -> impl Iterator<Item = Value> {
    let all = json!({
        "status": "in_progress", "mutation_status": "applied", "raw_output": {}, "error": "",
        "duration_ms": 0, "execution_duration_ms": 0, "error_category": "timeout",
        "changed_paths": [], "data": false, "health": {}, "executor": {"kind": "host_bridge"},
        "parsing": false, "raw_input": 0, "raw_input_partial": null,
    });
    all.as_object().unwrap().clone().into_iter().map(|(key, value)| json!({key: value}))
}

fn read(event: impl ToString) -> HarnEvent {
    serde_json::from_str(&event.to_string()).unwrap()
}

#[track_caller]
fn check(event: impl ToString, expected: Event<'_>) {
    assert_eq!(Event::from(&read(event)), expected);
}

#[test]
fn an_update_is_a_snapshot_only_if_it_says_nothing_else() {
    let extras = json!({"error": null, "raw_input": null, "index": 7, "unknown": [1]});
    check(update(extras), Snapshot::text(CALL, "abcd").name("put").into());
    for outcome in outcomes() {
        check(update(outcome), Event::EndStream(CALL));
    }
}

#[test]
fn parsed_arguments_become_compact_json_with_sorted_keys() {
    for (spelled, compact) in [
        (
            r#"{ "b": 0, "a": [{"z": "\u00e9\/", "y": 1}], "b": 2 }"#,
            r#"{"a":[{"y":1,"z":"é/"}],"b":2}"#,
        ),
        ("[100, 1e2, -0, 1e21]", "[100,100.0,-0.0,1e+21]"),
        ("18446744073709551617", "1.8446744073709552e+19"),
        ("2.2250738585072011e-308", "2.225073858507201e-308"),
    ] {
        let event = update(json!({"raw_input_partial": null, "raw_input": "@"}));
        let expected = Snapshot::json(CALL, compact).name("put");
        check(event.to_string().replace("\"@\"", spelled), expected.into());
    }
}

#[test]
fn the_audit_record_is_compared_as_a_typed_value() {
    let audited =
        |audit: &str| read(update(json!({"audit": "@"})).to_string().replace("\"@\"", audit));
    assert_eq!(audited("{}"), audited(r#"{"session_id":"","run_id":null,"other":1}"#));
    assert_eq!(
        audited(r#"{"approval_policy":{"a":1,"b":2}}"#),
        audited(r#"{"approval_policy":{"b":2,"a":1}}"#)
    );
    for other in ["null", r#"{"run_id":""}"#, r#"{"approval_policy":{}}"#] {
        assert_ne!(audited("{}"), audited(other));
    }
}

#[test]
fn reads_the_other_events() {
    check(update(json!({"type": "tool_call", "raw_input": null})), Event::EndStream(CALL));
    let closed = json!({"type": "session_closed", "session_id": "s", "reason": "", "status": "", "metadata": null});
    check(closed, Event::EndSession("s"));
    check(json!({"type": "plan", "session_id": 7}), Event::Other);
    for (is_final, expected) in [(false, Event::DisplayOnly), (true, Event::Other)] {
        let speed = json!({"phase": "complete", "is_final": is_final, "elapsed_ms": 1, "output_tokens": 2, "token_source": "server"});
        check(
            json!({"type": "inference_speed", "session_id": "s", "call_id": "c", "provider": "", "model": "", "speed": speed}),
            expected,
        );
    }
}

#[test]
fn refuses_a_malformed_event_and_says_why() {
    let valid = update(json!({})).to_string();
    for (event, cause) in [
        (valid.replace("mutation_status", "other"), "missing field `mutation_status`"),
        (valid.replacen('{', r#"{"tool_name":"x","#, 1), "duplicate field `tool_name`"),
        (valid.replace("abcd", r"\ud83d"), "hex escape"),
        (valid.replace("pending", "paused"), "unknown variant `paused`"),
        (valid.replace("tool_call_update", "tool_call"), "missing field `raw_input`"),
        (update(json!({"health": {"other": 1}})).to_string(), "unknown field `other`"),
        (update(json!({"duration_ms": -1})).to_string(), "expected u64"),
        (update(json!({"executor": {"kind": "mcp_server"}})).to_string(), "`server_name`"),
        ("{}".to_owned(), "missing field `type`"),
    ] {
        let error = serde_json::from_str::<HarnEvent>(&event).unwrap_err().to_string();
        assert!(error.contains(cause), "{event}: {error}");
    }
}
