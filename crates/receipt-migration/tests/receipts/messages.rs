//! What people read.

use std::path::MAIN_SEPARATOR;

use receipt_migration::Source::{Baseline, Envelope, Outcome, Plan, Receipt};
use receipt_migration::{Error, assess, migrate, rollback};

use crate::scene::{MAX_BYTES, RECORD, Task, nested, sample};

fn line(task: &Task, error: Error) -> String {
    let folder = format!("{}{MAIN_SEPARATOR}", task.as_ref().display());
    error.to_string().replace(&folder, "")
}

#[test]
fn refusals() {
    let of = |task: &Task| line(task, assess(task).unwrap_err());
    let set = |source, field, json| of(Task::new().set(source, field, json));
    let lines = [
        of(Task::new().remove(Outcome)),
        of(Task::new().resize(Plan, MAX_BYTES + 1)),
        of(Task::new().write(Plan, "\n")),
        of(Task::new().write(Plan, "[]")),
        of(Task::new().write(Plan, format!("\u{feff}{}", sample(Plan)))),
        of(Task::new().write(Plan, b"\xFF\xFE{\0")),
        of(Task::new().write(Plan, b"{\n  \"caf\xE9\": 1}")),
        of(Task::new().write(Plan, "{\n  \"é\": 1,\n}")),
        of(Task::new().write(Plan, "{\"é\": \"\\ud800\"}")),
        of(Task::new().write(Plan, "{\"a\": 1e999}")),
        of(Task::new().write(Plan, "{\"a\": [")),
        of(Task::new().write(Plan, "{} {}")),
        of(Task::new().write(Plan, nested(128, ""))),
        of(Task::new().edit(Envelope, &[("created_at", None)])),
        set(Envelope, "schema_version", "2"),
        set(Envelope, "complexity", "\"Low\""),
        set(Envelope, "intent", r#""a\tb""#),
        set(Envelope, "parent_task_id", "\"kiln-1\""),
        set(Envelope, "x", &nested(9, "0")),
        set(Envelope, "x", &format!("\"{}\"", "a".repeat(70_000))),
        set(Envelope, "x", r#"{"":0}"#),
        set(Receipt, "retries", "1.0"),
        set(Receipt, "avoided_cost_micros", "101"),
        set(Receipt, "capability_id", "\"edit\""),
        set(Receipt, "observations", r#"{"retries":4}"#),
        set(Receipt, "decision_refs", r#"["a","a"]"#),
        set(Receipt, "canonical_receipt", "null"),
        set(Outcome, "signals.deploy", "\"passed\""),
        set(Outcome, "evidence_refs", "[]"),
        set(Outcome, "evidence_refs[0].schema_version", "1"),
        set(Outcome, "outcome_id", "\"outcome-2\""),
        set(Baseline, "task_id", r#""kiln-1\u200b""#),
    ];
    insta::assert_snapshot!("refusals", lines.join("\n"));
}

#[test]
fn records_and_warnings() {
    let migrating = |task: &Task| line(task, migrate(task).unwrap_err());
    let rolling_back = |task: &Task| line(task, rollback(task).unwrap_err());
    let lines = [
        migrating(Task::migrated().set(Plan, "x", "1").set(Outcome, "x", "1")),
        migrating(Task::migrated().replace(RECORD, "\n", "\r\n")),
        migrating(Task::migrated().replace(RECORD, "{", "\u{feff}{")),
        rolling_back(&Task::new()),
        rolling_back(Task::migrated().remove(Baseline).replace(RECORD, "plan-1", "plan-2")),
        rolling_back(Task::migrated().replace(RECORD, "legacy_non_", "")),
        migrate(Task::new().set(Outcome, "plan_id", "\"plan-2\"")).unwrap().warnings[0].to_string(),
    ];
    insta::assert_snapshot!("records_and_warnings", lines.join("\n"));
}

#[test]
fn other_peoples_text_is_escaped_and_cut_short() {
    let hostile = format!(r#""\u001b[2J\n\u009b\u202e{}""#, "é".repeat(100_000));
    let task = Task::new();
    let messages = [
        assess(task.path("\u{1b}[2J\n\u{9b}\u{202e}")).unwrap_err().to_string(),
        assess(task.set(Plan, "plan_id", &hostile)).unwrap().warnings[0].to_string(),
        assess(task.set(Plan, "task_id", &hostile)).unwrap_err().to_string(),
        assess(task.set(Receipt, "x", &format!("0,{hostile}:0"))).unwrap_err().to_string(),
        assess(task.set(Envelope, "complexity", &hostile)).unwrap_err().to_string(),
    ];
    for message in messages {
        assert!(message.contains(r"\u{1b}[2J\n\u{9b}\u{202e}"), "{message}");
        assert!(message.len() < 700 && !message.contains(char::is_control), "{message}");
    }
}

#[test]
fn an_error_can_cross_threads() {
    let error: Box<dyn std::error::Error + Send + Sync> = assess("").unwrap_err().into();
    assert!(error.source().unwrap().is::<std::io::Error>());
}

#[test]
fn an_invisible_character_in_a_path_is_spelled_out() {
    assert!(assess("a\u{200b}b").unwrap_err().to_string().starts_with(r"a\u{200b}b: "));
}
