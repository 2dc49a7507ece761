//! `evidence receipts`

use std::io::{BufRead as _, BufReader};

use serde_json::json;

use crate::scene::{Ran, Scene};

const RECORD: &str = "leanctx-v4-task-receipt-migration.json";
const LOCK: &str = ".leanctx-v4-task-receipt-migration.lock";

/// A synthetic task folder that breaks no rule.
fn write_task(scene: &Scene, folder: &str) {
    let envelope = r#","trace_id":"t","project_id":"p","session_id":"s","agent_id":"a",
        "complexity":"low","created_at":"""#;
    let receipt = r#","receipt_id":"r-1","plan_id":"p-1","outcome_ref":"o-1","requested_model":"m",
        "selected_model":"m","provider":"p","context_balance":{"original_tokens":3,
        "materialized_tokens":2,"delivered_tokens":1,"provider_billed_tokens":1},"fresh_input_tokens":1,
        "cached_input_tokens":0,"output_tokens":1,"reasoning_tokens":0,"latency_ms":5,
        "actual_cost_micros":1,"baseline_cost_micros":2,"avoided_cost_micros":1,"etpao_milli":0,
        "model_calls":1,"retries":0,"decision_refs":[],"evidence_refs":[],"signature":"""#;
    let outcome = r#","outcome_id":"o-1","accepted":"unknown","signals":{},"evidence_refs":[],
        "observed_at":"""#;
    for (name, rest) in [
        ("task_envelope", envelope),
        ("execution_receipt", receipt),
        ("outcome", outcome),
        ("baseline", ""),
        ("context_plan", r#","plan_id":"p-1""#),
    ] {
        let text = format!(r#"{{"schema_version":1,"task_id":"t-1"{rest}}}"#);
        scene.write(&format!("{folder}/{name}.json"), text);
    }
}

fn with_tasks(folders: &[&str]) -> Scene {
    let scene = Scene::new();
    folders.iter().for_each(|folder| write_task(&scene, folder));
    scene
}

/// One folder in each state that `assess` tells apart.
fn mixed() -> Scene {
    let names = ["changed", "done", "emptied", "fresh", "incomplete", "odd-plan"];
    let scene = Scene::new();
    names.iter().for_each(|name| write_task(&scene, &format!("tasks/{name}")));
    scene.run("receipts migrate tasks/changed tasks/done tasks/emptied").exits(0);
    scene.append("tasks/changed/baseline.json", "\n");
    scene.write("tasks/emptied/outcome.json", "{}");
    scene.remove("tasks/incomplete/task_envelope.json");
    let plan = "tasks/odd-plan/context_plan.json";
    scene.write(plan, scene.text(plan).replace("p-1", "p-2"));
    scene.write("tasks/notes/todo.txt", "");
    scene
}

#[test]
fn text_reports() {
    let scene = mixed();
    let transcript = ["assess", "migrate", "rollback"].map(|action| {
        let said = scene.run(&format!("receipts {action} tasks")).exits(1).said();
        format!("$ evidence receipts {action} tasks\n{said}")
    });
    insta::assert_snapshot!("text", transcript.join("\n"));
}

#[test]
fn json_report() {
    let ran = mixed().run("receipts assess tasks absent --json").exits(1);
    assert!(ran.0.stderr.is_empty());
    let mut report = ran.json();
    report.sort_all_objects();
    insta::assert_snapshot!("json", format!("{report:#}"));
}

#[test]
fn only_records_and_locks_come_and_go() {
    let scene = with_tasks(&["tasks/a", "tasks/b"]);
    let mut files = scene.files("tasks");
    scene.run("receipts assess tasks").exits(0).says("2 folders: 2 ready");
    assert_eq!(scene.files("tasks"), files);

    let report = scene.run("receipts migrate tasks --threads 1 --json").exits(0).json();
    assert_eq!((&report["ok"], &report["totals"]["migrated"]), (&json!(true), &json!(2)));
    let digest = receipt_migration::Sha256Digest::of(&scene.read(&format!("tasks/a/{RECORD}")));
    assert_eq!(report["folders"][0]["record_digest"], format!("sha256:{digest}"));
    scene.run("receipts migrate tasks/a/ tasks/b").exits(0).says("2 already migrated");

    scene.run("receipts rollback tasks").exits(0).says("2 rolled back");
    files.extend(["a", "b"].map(|task| (format!("{task}/{LOCK}"), Vec::new())));
    assert_eq!(scene.files("tasks"), files);
}

#[test]
fn finding_no_task_folder_is_trouble_and_stops_no_other() {
    let scene = with_tasks(&["task"]);
    scene.write("other/notes.txt", "");
    for action in ["assess", "migrate", "rollback"] {
        scene.run(&format!("receipts {action} other")).exits(2).says("no task folder");
        scene.run(&format!("receipts {action} absent task")).exits(2).says("1 failed");
        assert_eq!(scene.path("task").join(RECORD).exists(), action == "migrate");
    }
    assert!(!scene.path("absent").exists());
    scene.run("receipts migrate").exits(2);
}

#[test]
fn a_folders_name_cannot_forge_a_line() {
    let scene = with_tasks(&["tasks/a\n\u{1b}[2Jready"]);
    let said = scene.run("receipts assess tasks").exits(0).said();
    assert_eq!(said, "ready  tasks/a\\n\\u{1b}[2Jready (no record)\n1 folder: 1 ready\n");
}

#[test]
fn a_closed_pipe_hides_no_refusal() {
    let scene = mixed();
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    Ran::after(scene.command("receipts assess tasks").stdout(writer).spawn().unwrap()).exits(1);
}

#[test]
fn of_two_racing_processes_one_migrates_each_folder() {
    let scene = Scene::new();
    (0..24).for_each(|n| write_task(&scene, &format!("tasks/{n}")));
    let racers = [(); 2].map(|()| scene.command("receipts migrate tasks --json").spawn().unwrap());
    let [first, second] = racers.map(|racer| Ran::after(racer).exits(0).json());
    for n in 0..24 {
        let mut statuses = [&first, &second].map(|report| report["folders"][n]["status"].as_str());
        statuses.sort();
        assert_eq!(statuses, [Some("already_migrated"), Some("migrated")]);
    }
}

#[test]
#[ignore = "needs flock(1)"]
fn a_lock_held_by_flock_excludes_us() {
    let scene = with_tasks(&["tasks/free", "tasks/held"]);
    // It holds the lock until its input is closed.
    let arguments = [&format!("tasks/held/{LOCK}"), "-c", "echo held; cat"];
    let mut holder = scene.program("flock").args(arguments).spawn().unwrap();
    let said = BufReader::new(holder.stdout.as_mut().unwrap()).lines().next();
    assert_eq!(said.unwrap().unwrap(), "held");

    scene.run("receipts migrate tasks").exits(2).says("still locked").says("1 migrated, 1 failed");
    assert!(!scene.path("tasks/held").join(RECORD).exists());
    Ran::after(holder).exits(0);
    scene.run("receipts migrate tasks/held").exits(0).says("1 migrated");
}
