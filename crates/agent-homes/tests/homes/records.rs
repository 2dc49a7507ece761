//! Sources that are rewritten by design: opencode's rows and Gemini CLI's old documents.

use std::fs;

use agent_homes::{Agent, ErrorKind, Form, Record, sessions_in_file};
use rusqlite::Connection;
use serde_json::{Value, json};

use crate::scene::{ID, Scene, lines, summary, text};

const DATABASE: &str = ".local/share/opencode/opencode.db";

/// While the connection lives, every row is in the `-wal` only.
fn opencode(scene: &Scene, path: &str) -> Connection {
    let connection = Connection::open(scene.room_for(path)).unwrap();
    let statements = r#"
        PRAGMA journal_mode = WAL;
        PRAGMA synchronous = OFF;
        CREATE TABLE credential (value text);
        CREATE TABLE session (id text, parent_id text, directory text, model text, tokens_cache_read integer,
                              time_updated integer);
        CREATE TABLE message (id text, session_id text, time_created integer, data text);
        CREATE TABLE part (id text, message_id text, session_id text, time_updated integer, data text);
        INSERT INTO credential VALUES ('private');
        INSERT INTO session VALUES ('s1', NULL, '/shop', '{"id":"m"}', 7, 5), ('s2', NULL, '/', NULL, 0, 5),
            ('child', 's1', '/shop', NULL, 0, 6), ('grandchild', 'child', '/shop', NULL, 0, 9);
        INSERT INTO message VALUES ('m2', 's1', 2, '{}'), ('m1', 's1', 1, '{"role":"user"}');
        INSERT INTO part VALUES ('p2', 'm1', 's1', 3, '{ "text": "a \" b",
            "cost": 1.50 }'), ('p1', 'm2', 's1', 4, 'broken');"#;
    connection.execute_batch(statements).unwrap();
    connection
}

fn main_records(scene: &Scene, agent: Agent, id: &str) -> Vec<Record> {
    scene.find(agent, id).sources()[0].records().unwrap()
}

/// What a store would add to `before`.
fn changed_keys(before: &[Record], after: Vec<Record>) -> Vec<String> {
    after.into_iter().filter(|record| !before.contains(record)).map(|record| record.key).collect()
}

#[test]
fn rows_read_as_the_servers_events() {
    let scene = Scene::new();
    let _running = opencode(&scene, DATABASE);
    assert_eq!(
        scene.listing(),
        ["opencode s1: agent subagent-child subagent-grandchild", "opencode s2: agent"]
    );
    let session = scene.find(Agent::Opencode, "grandchild");
    assert_eq!((session.id(), session.sources()[0].form()), ("s1", Form::Records));
    assert_eq!(session.context().unwrap().cwd, Some("/shop".into()));
    assert_eq!(session.modified(), std::time::UNIX_EPOCH + std::time::Duration::from_millis(9));

    let main = text(&session.sources()[0]);
    let (first, rest) = main.split_once('\n').unwrap();
    let info = json!({
        "id": "s1", "directory": "/shop", "model": {"id": "m"}, "tokens": {"cache": {"read": 7}}, "time": {"updated": 5},
    });
    let event = json!({"type": "session.updated", "properties": {"sessionID": "s1", "info": info}});
    assert_eq!(serde_json::from_str::<Value>(first).unwrap(), event);
    let expected = r#"{"type":"message.updated","properties":{"sessionID":"s1","info":{"id":"m1","sessionID":"s1","role":"user"}}}
{"type":"message.part.updated","properties":{"sessionID":"s1","part":{"id":"p2","sessionID":"s1","messageID":"m1","text":"a \" b","cost":1.50},"time":3}}
{"type":"message.updated","properties":{"sessionID":"s1","info":{"id":"m2","sessionID":"s1"}}}
{"type":"message.part.updated","properties":{"sessionID":"s1","part":{"id":"p1","sessionID":"s1","messageID":"m2","data":"broken"},"time":4}}
"#;
    assert_eq!(rest, expected);
    assert!(text(&session.sources()[1]).contains(r#""parentID":"s1""#));
    assert!(session.sources().iter().all(|source| !text(source).contains("private")));
}

#[test]
fn a_changed_row_changes_one_record_and_one_sessions_stamp() {
    let scene = Scene::new();
    let running = opencode(&scene, DATABASE);
    let stamps = || {
        let sessions = scene.sessions();
        [scene.stamps()[0], sessions[0].stamp(), sessions[1].stamp()]
    };
    let (before, records) = (stamps(), main_records(&scene, Agent::Opencode, "s1"));
    assert_eq!(stamps(), before);
    running.execute("UPDATE part SET data = 'BROKEN' WHERE id = 'p1'", []).unwrap();
    assert_eq!([0, 1, 2].map(|index| stamps()[index] == before[index]), [false, false, true]);
    assert_eq!(changed_keys(&records, main_records(&scene, Agent::Opencode, "s1")), ["part/p1"]);
}

#[test]
fn a_closed_or_crashed_database_is_read_and_left_as_it_is() {
    let scene = Scene::new();
    let running = opencode(&scene, "closed ?#%/any.db");
    for suffix in ["", "-wal"] {
        let bytes = fs::read(scene.path(&format!("closed ?#%/any.db{suffix}"))).unwrap();
        scene.write(&format!("crashed/any.db{suffix}"), bytes);
    }
    drop(running);
    for folder in ["closed ?#%", "crashed"] {
        let files = || {
            let paths = fs::read_dir(scene.path(folder)).unwrap().map(|it| it.unwrap().path());
            paths.map(|path| (fs::read(&path).unwrap(), path)).collect::<Vec<_>>()
        };
        let (before, path) = (files(), scene.path(folder).join("any.db"));
        assert_eq!(sessions_in_file(&path).unwrap().len(), 2);
        let scan = scene.home().variables([("OPENCODE_DB", &path)]).scan();
        assert_eq!((scan.found.len(), scan.found[0].sessions().unwrap().len()), (1, 2));
        assert!(files() == before, "{folder}");
    }
    scene.write(DATABASE, "not a database");
    assert_eq!(scene.home().find(Agent::Opencode, "s1").unwrap_err().kind(), ErrorKind::Database);
}

#[test]
fn long_output_is_taken_from_its_own_folder_only() {
    let scene = Scene::new();
    let running = opencode(&scene, DATABASE);
    scene.write(".local/share/opencode/auth.json", "private");
    scene.write(".local/share/opencode/tool-output/tool_1", "long");
    scene.link(".local/share/opencode/tool-output/tool_2", ".local/share/opencode/auth.json");
    let login = scene.path(".local/share/opencode/auth.json");
    for path in ["/moved/tool-output/tool_1", "tool_2", "../auth.json", login.to_str().unwrap()] {
        let data = json!({"state": {"metadata": {"outputPath": path}}}).to_string();
        running.execute("INSERT INTO part VALUES (?1, 'm', 's2', 1, ?2)", [path, &data]).unwrap();
    }
    let session = scene.find(Agent::Opencode, "s2");
    assert_eq!(summary(&session), "opencode s2: agent file-tool_1");
    assert_eq!(text(&session.sources()[1]), "long");
}

#[test]
fn an_export_of_opencodes_reads_as_events_too() {
    let scene = Scene::new();
    let message = json!({"info": {"id": "m1"}, "parts": [{"id": "p1"}]});
    scene.write(
        "export.json",
        format!("{:#}", json!({"info": {"id": "s1"}, "messages": [message]})),
    );
    let session = &sessions_in_file(scene.path("export.json")).unwrap()[0];
    assert_eq!(summary(session), "opencode s1: agent");
    assert_eq!(
        changed_keys(&[], session.sources()[0].records().unwrap()),
        ["session/s1", "message/m1", "part/p1"]
    );
}

#[test]
fn a_document_grows_by_its_new_messages_also_after_it_becomes_lines() {
    let scene = Scene::new();
    let path = ".gemini/tmp/shop/chats/session-1-aa91a086.json";
    let header = json!({"projectHash": "e8", "sessionId": ID});
    let messages = [1, 2, 3].map(|n| json!({"id": format!("m{n}"), "content": "a  \\\"\n b\\"}));
    let document = |count: usize| {
        let mut document = header.clone();
        document["messages"] = messages[..count].into();
        format!("\u{feff}{document:#}").replace('\n', "\r\n")
    };
    scene.write(path, document(1));
    let session = scene.find(Agent::Gemini, ID);
    assert_eq!(session.sources()[0].form(), Form::Records);
    assert_eq!(text(&session.sources()[0]), lines(&[header.clone(), messages[0].clone()]));

    let first = main_records(&scene, Agent::Gemini, ID);
    scene.write(path, document(2));
    let second = main_records(&scene, Agent::Gemini, ID);
    assert_eq!(changed_keys(&first, second.clone()), ["id/m2"]);

    let copied = lines(std::slice::from_ref(&header)) + &lines(&messages);
    scene.write(&format!("{path}l"), copied + "{\"id\":\"m1\"}\n{\"id\":\"half");
    assert_eq!(scene.listing(), [format!("gemini {ID}: agent")]);
    assert_eq!(changed_keys(&second, main_records(&scene, Agent::Gemini, ID)), ["id/m3", "line/4"]);
}

#[test]
fn a_document_that_breaks_off_is_an_error() {
    let scene = Scene::new();
    scene.write(".gemini/tmp/shop/chats/session-1-aa91a086.json", "{\n  \"sessionId\": \"aa");
    let error = scene.home().scan().found[0].sessions().unwrap_err();
    assert!(
        error
            .to_string()
            .ends_with("aa91a086.json: the session's document is broken at line 2 column 18"),
        "{error}"
    );
}
