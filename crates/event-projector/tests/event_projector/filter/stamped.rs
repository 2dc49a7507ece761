//! The shapes in which each update has an id or a time of its own, or repeats its text.

use event_projector::Dialect;
use serde_json::{Value, json};

use super::check;
use super::dialects::{GROWING, check_row};
use super::lines::*;

const ALL: [usize; 4] = [0, 1, 2, 3];

fn part_update(status: &str, text: &str) -> Value {
    let state = json!({"status": status, "metadata": {"output": text}});
    json!({"part": {"id": "p", "sessionID": "s", "state": state}, "time": text.len()})
}

fn bus_event(status: &str, text: &str) -> Value {
    let id = format!("evt_{}", text.len());
    json!({"id": id, "type": "message.part.updated", "properties": part_update(status, text)})
}

fn sync_event(status: &str, text: &str) -> Value {
    let (id, data) = (format!("evt_{}", text.len()), part_update(status, text));
    let event =
        json!({"id": id, "type": "message.part.updated.1", "seq": text.len(), "data": data});
    json!({"type": "sync", "id": id, "syncEvent": event})
}

fn global(payload: Value) -> String {
    format!("data: {}", line(json!({"directory": "/d", "payload": payload})))
}

fn item_event(kind: &str, text: &str) -> Value {
    let context =
        json!({"turn_id": "t", "timestamp": format!("2026-01-01T00:00:{}+00:00", text.len())});
    json!({"type": kind, "item": {"id": "i", "context": context, "text": text}})
}

fn session_update(update: Value) -> String {
    line(json!({"method": "session/update", "params": {"sessionId": "s", "update": update}}))
}

fn tool_update(status: &str, content: Option<&str>, raw: &str) -> Value {
    let content = content.map(|text| json!([{"type": "content", "content": {"text": text}}]));
    json!({
        "sessionUpdate": "tool_call_update", "toolCallId": "c", "status": status,
        "content": content, "rawOutput": {"content": [{"type": "text", "text": raw}], "details": {}},
    })
}

#[test]
fn opencode_events_with_ids_and_times() {
    let of_part = |kind| json!({"type": kind, "properties": {"sessionID": "s", "partID": "p"}});
    let endings = [
        bus_event("completed", GROWING[3]),
        of_part("message.part.delta"),
        of_part("message.part.removed"),
        json!({"type": "session.idle", "properties": {"sessionID": "s"}}),
    ];
    for wrap in [line, global] {
        let snapshot = |text: &str| wrap(bus_event("running", text));
        check_row(Dialect::Opencode, snapshot, &endings.clone().map(wrap));
    }
    let endings = [sync_event("completed", GROWING[3]), endings[3].clone()].map(global);
    check_row(Dialect::Opencode, |text| global(sync_event("running", text)), &endings);
}

#[test]
fn an_opencode_event_and_its_sync_copy_are_two_streams() {
    let pair = |text| [bus_event("running", text), sync_event("running", text)].map(global);
    check(&GROWING.map(pair).concat(), &[0, 1, 6, 7]);
}

#[test]
fn vtcode_items_with_a_context() {
    let wrapped = |event| line(json!({"schema_version": "1", "event": event}));
    let endings = [item_event("item.completed", GROWING[3]), json!({"type": "thread.completed"})];
    for wrap in [line, wrapped] {
        let snapshot = |text: &str| wrap(item_event("item.updated", text));
        check_row(Dialect::Vtcode, snapshot, &endings.clone().map(wrap));
    }
}

#[test]
fn prose_in_place_of_a_stamp_is_kept() {
    for prose in ["two words".to_owned(), "x".repeat(65)] {
        let mut events = GROWING.map(|text| bus_event("running", text));
        events[2]["id"] = prose.as_str().into();
        check(&events.map(line), &ALL);
        let mut events = GROWING.map(|text| item_event("item.updated", text));
        events[2]["item"]["context"]["timestamp"] = prose.into();
        check(&events.map(line), &ALL);
    }
}

#[test]
fn acp_raw_output_alone_or_beside_its_copy() {
    let endings = [session_update(tool_update("completed", None, GROWING[3]))];
    let alone = |text: &str| session_update(tool_update("in_progress", None, text));
    let both = |text: &str| session_update(tool_update("in_progress", Some(text), text));
    check_row(Dialect::Acp, alone, &endings);
    check_row(Dialect::Acp, both, &endings);

    let mut lines = GROWING.map(both);
    lines[2] = session_update(tool_update("in_progress", Some(GROWING[2]), "nowhere else"));
    check(&lines, &ALL);
}

#[test]
fn acp_messages_are_released_before_a_chunk_adds_to_them() {
    for kind in ["agent_message", "agent_thought"] {
        let update = |kind: &str, content| {
            session_update(json!({"sessionUpdate": kind, "messageId": "m", "content": content}))
        };
        let endings = [
            update(&format!("{kind}_chunk"), json!({"type": "text", "text": "!"})),
            session_update(json!({"sessionUpdate": "state_update", "state": "idle"})),
        ];
        check_row(Dialect::Acp, |text| update(kind, json!([{"text": text}])), &endings);
    }
}

/// A piece that repeats or extends the one before is new output all the same.
#[test]
fn output_that_comes_in_pieces_is_never_thinned() {
    let pieces = ["retry", "retry", "retry", "retry\n", "retry\n."];
    let shapes: [fn(&str) -> String; 5] = [
        |piece| vtcode("item.updated", json!({"id": "i", "output": piece})),
        |piece| vtcode("item.updated", json!({"id": "i", "arguments": "make", "output": piece})),
        |piece| {
            let item = json!({"id": "i", "context": {"timestamp": "0"}, "output": piece});
            line(json!({"type": "item.updated", "item": item}))
        },
        |piece| {
            let mut update = tool_update("in_progress", Some("make"), "make");
            update["_meta"] = json!({"terminal_output": {"data": piece}});
            session_update(update)
        },
        |piece| {
            let mut update = tool_update("in_progress", Some("make"), "make");
            update["_meta"] = json!({"terminal_output_delta": {"data": piece}});
            session_update(update)
        },
    ];
    for shape in shapes {
        check(&pieces.map(shape), &[0, 1, 2, 3, 4]);
    }
}
