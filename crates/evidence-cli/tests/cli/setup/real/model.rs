//! A scripted model on loopback. It keeps no state: a request holds the conversation so far, so the next
//! move is the first of the script whose call id is not in it yet.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};

use agent_homes::Agent;
use serde_json::{Value, json};

pub(super) const FIRST_PROMPT: &str = "Take stock of the shelves.";
pub(super) const SECOND_PROMPT: &str = "Order what is missing.";
const TASK: &str = "Count the jars in the cellar.";

pub(super) const FIRST_COMMAND: &str = "echo shelves-$((6 * 7))";
pub(super) const SECOND_COMMAND: &str = "echo order-$((6 * 8))";
pub(super) const SUBAGENT_COMMAND: &str = "echo jars-$((6 * 9))";
pub(super) const LAST_REPLY: &str = "The order is placed.";

enum Move {
    Call { id: &'static str, tool: &'static str, input: Value },
    Say(&'static str),
}

/// Serves `agent` until the process ends, and gives the URL.
pub(super) fn start(agent: Agent) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for connection in listener.incoming().flatten() {
            // An agent may hang up on a request that it no longer needs.
            std::thread::spawn(move || answer(agent, &connection).ok());
        }
    });
    url
}

fn answer(agent: Agent, mut connection: &TcpStream) -> std::io::Result<()> {
    let mut request = BufReader::new(connection);
    let lines = request.by_ref().lines().map_while(Result::ok);
    let head: Vec<_> =
        lines.take_while(|line| !line.is_empty()).map(|it| it.to_lowercase()).collect();
    let length = head.iter().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    let mut body = String::new();
    request.take(length.unwrap_or(0)).read_to_string(&mut body)?;

    let events =
        match head.first().and_then(|line| line.split([' ', '?']).nth(1)).unwrap_or_default() {
            "/v1/messages" => messages_api(next_move(agent, &body)),
            "/v1/responses" => responses_api(next_move(agent, &body)),
            path if path.ends_with(":streamgeneratecontent") => gemini_api(next_move(agent, &body)),
            _ => {
                return connection
                    .write_all(b"HTTP/1.1 404 Not Found\r\nconnection: close\r\n\r\n");
            }
        };
    write!(
        connection,
        "HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\nconnection: close\r\n\r\n"
    )?;
    for event in events {
        if let Some(name) = event["type"].as_str() {
            writeln!(connection, "event: {name}")?;
        }
        write!(connection, "data: {event}\n\n")?;
    }
    Ok(())
}

fn next_move(agent: Agent, request: &str) -> Move {
    let call = |id, tool, input| Move::Call { id, tool, input };
    let shell = |id, command: &str| match agent {
        Agent::ClaudeCode => call(id, "Bash", json!({"command": command})),
        Agent::Codex => call(id, "exec_command", json!({"cmd": command})),
        Agent::Gemini => call(id, "run_shell_command", json!({"command": command})),
        _ => call(id, "bash", json!({"command": command, "description": "Look"})),
    };
    let task = |kind| json!({"description": "Count", "prompt": TASK, "subagent_type": kind, "run_in_background": false});
    let delegation = match agent {
        Agent::ClaudeCode => vec![call("call_delegate", "Agent", task("general-purpose"))],
        Agent::Codex => vec![
            call("call_delegate", "spawn_agent", json!({"task_name": "jars", "message": TASK})),
            call("call_wait", "wait_agent", json!({"timeout_ms": 60_000})),
        ],
        Agent::Gemini => vec![call(
            "call_delegate",
            "invoke_agent",
            json!({"agent_name": "generalist", "prompt": TASK}),
        )],
        Agent::Opencode => vec![call("call_delegate", "task", task("general"))],
        _ => Vec::new(),
    };
    let is_subagent = match agent {
        // It gets its parent's history, with the call that holds the task, and then the task again.
        Agent::Codex => request.matches(TASK).count() > 1,
        _ => request.contains(TASK) && !request.contains("call_delegate"),
    };
    let (script, reply): (Vec<_>, _) = if !request.contains(r#""tools":[{"#)
        && agent != Agent::Codex
    {
        (Vec::new(), "A title")
    } else if request.contains(SECOND_PROMPT) {
        (vec![shell("call_second", SECOND_COMMAND)], LAST_REPLY)
    } else if is_subagent {
        let report = json!({"result": {"response": "Counted."}});
        let report = (agent == Agent::Gemini).then(|| call("call_report", "complete_task", report));
        (std::iter::once(shell("call_jars", SUBAGENT_COMMAND)).chain(report).collect(), "Counted.")
    } else {
        (
            std::iter::once(shell("call_first", FIRST_COMMAND)).chain(delegation).collect(),
            "Stock is taken.",
        )
    };
    let is_new = |it: &Move| matches!(it, Move::Call { id, .. } if !request.contains(id));
    script.into_iter().find(is_new).unwrap_or(Move::Say(reply))
}

/// Agents merge messages that have one id.
fn new_id(prefix: &str) -> String {
    format!("{prefix}_{}", std::time::UNIX_EPOCH.elapsed().unwrap().as_nanos())
}

fn messages_api(next: Move) -> Vec<Value> {
    let (empty, filling, reason) = match next {
        Move::Call { id, tool, input } => (
            json!({"type": "tool_use", "id": id, "name": tool, "input": {}}),
            json!({"type": "input_json_delta", "partial_json": input.to_string()}),
            "tool_use",
        ),
        Move::Say(text) => (
            json!({"type": "text", "text": ""}),
            json!({"type": "text_delta", "text": text}),
            "end_turn",
        ),
    };
    let usage = json!({"input_tokens": 1, "output_tokens": 1});
    let message = json!({"id": new_id("msg"), "type": "message", "role": "assistant", "model": "mock", "content": [], "usage": usage});
    vec![
        json!({"type": "message_start", "message": message}),
        json!({"type": "content_block_start", "index": 0, "content_block": empty}),
        json!({"type": "content_block_delta", "index": 0, "delta": filling}),
        json!({"type": "content_block_stop", "index": 0}),
        json!({"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage}),
        json!({"type": "message_stop"}),
    ]
}

fn responses_api(next: Move) -> Vec<Value> {
    let item = match next {
        // Codex's present models run commands from JavaScript.
        Move::Call { id, tool: "exec_command", input } => {
            let script = format!("text(await tools.exec_command({input}))");
            json!({"type": "custom_tool_call", "call_id": id, "name": "exec", "input": script})
        }
        Move::Call { id, tool, input } => json!({
            "type": "function_call", "call_id": id, "namespace": "collaboration", "name": tool, "arguments": input.to_string(),
        }),
        Move::Say(text) => {
            let content = json!([{"type": "output_text", "text": text}]);
            json!({"type": "message", "id": new_id("msg"), "role": "assistant", "content": content})
        }
    };
    vec![
        json!({"type": "response.output_item.done", "item": item}),
        json!({"type": "response.completed", "response": {"id": new_id("resp")}}),
    ]
}

fn gemini_api(next: Move) -> Vec<Value> {
    let part = match next {
        Move::Call { id, tool, input } => {
            json!({"functionCall": {"id": id, "name": tool, "args": input}})
        }
        Move::Say(text) => json!({"text": text}),
    };
    vec![
        json!({"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}),
    ]
}
