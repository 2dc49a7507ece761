//! `capture -- CMD`.

use std::io::Write;
use std::process::Child;

use serde_json::{Value, json};

use super::{User, json_lines};
use crate::scene::{Ran, eventually, numbered, snapshots};

fn only_id(user: &User) -> String {
    let listed = user.listed();
    assert_eq!(listed.len(), 1);
    listed[0]["session_id"].as_str().unwrap().to_owned()
}

fn contexts(user: &User, id: &str) -> Vec<Value> {
    json_lines(&user.run(&format!("export {id} --writer context")).exits(0))
}

/// A run that prints what it is given, once its first line is signed.
fn running(user: &User) -> (Child, String) {
    user.capture();
    let mut run = user.command("capture -- cat").spawn().unwrap();
    let has = |entries| user.listed().first().is_some_and(|it| it["entries"] == entries);
    eventually("the context", || has(1));
    give(&mut run, 1);
    eventually("the first line", || has(2));
    (run, only_id(user))
}

fn give(run: &mut Child, number: u64) {
    run.stdin.as_mut().unwrap().write_all(numbered([number]).as_bytes()).unwrap();
}

#[test]
fn output_is_passed_on_and_thinned_as_record_does_it() {
    let (user, output) = (User::new(), numbered(1..=3) + &snapshots(1..=20) + "no line end");
    user.write("output", &output);
    user.run("capture -- cat output").exits(0).gives(&output).says("captured ");
    user.run("record run -- cat output").exits(0);
    let (id, thinned) = (only_id(&user), user.run("export run").exits(0).stdout());
    assert!(thinned.len() < output.len());
    assert_eq!(user.export(&id, "agent"), thinned);
    assert!(user.path(&format!("store/closed/{id}.evidence")).exists());
    let context = contexts(&user, &id).remove(0);
    assert_eq!(context["command"], json!(["cat", "output"]));
    assert_eq!(context["cwd"], json!(user.path("").canonicalize().unwrap()));
    user.verify().exits(0);

    let all = user.run("capture --quiet --json --dialect none -- cat output").exits(0).json();
    assert_eq!(user.export(all["session_id"].as_str().unwrap(), "agent"), output);
}

#[test]
fn the_status_is_the_commands_and_is_recorded() {
    for (script, status, ending) in [
        ("exit 7", 7, json!({"kind": "child_exited", "value": 7})),
        ("kill -TERM $$", 143, json!({"kind": "child_killed", "value": 15})),
    ] {
        let user = User::new();
        Ran::of(user.command("capture -- sh -c").arg(script), "").exits(status);
        assert_eq!(contexts(&user, &only_id(&user))[1]["ending"], ending);
    }
}

#[test]
fn a_command_that_cannot_start_leaves_no_session() {
    let user = User::new();
    user.run("capture -- ./no-such-agent").exits(2).says("no-such-agent");
    assert!(user.listed().is_empty());
    user.verify().exits(0);
}

#[test]
fn a_run_that_is_killed_keeps_what_was_signed_and_says_so() {
    let user = User::new();
    let (mut run, id) = running(&user);
    run.kill().unwrap();
    Ran::after(run);
    user.close();
    assert_eq!(user.export(&id, "agent"), numbered([1]));
    user.run(&format!("verify {id} --strict --key key.pub")).exits(0).says("never ended");
    user.verify().exits(0);
}

#[test]
fn a_run_goes_on_after_its_session_is_closed() {
    let user = User::new();
    let (mut run, id) = running(&user);
    user.run("capture --idle 0").exits(0).says("closed 1");
    give(&mut run, 2);
    Ran::after(run).exits(0);
    assert_eq!(user.export(&id, "agent"), numbered(1..=2));
    user.verify().exits(0);
}

#[test]
fn a_run_goes_on_apart_from_a_session_that_is_erased() {
    let user = User::new();
    let (mut run, id) = running(&user);
    user.run(&format!("erase {id} --whole --yes")).exits(0);
    give(&mut run, 2);
    Ran::after(run).exits(0);
    assert_eq!(user.export(&only_id(&user), "agent"), numbered([2]));
    user.verify().exits(0);
}

#[test]
fn a_run_goes_on_apart_from_a_session_that_is_tampered_with() {
    let tamperings: [fn(&User, &str); 3] = [
        |user, open| user.flip(&format!("{open}/data/agent"), 2),
        |user, open| user.write(&format!("{open}/data/agent"), ""),
        |user, open| user.remove(&format!("{open}/checkpoint")),
    ];
    for tamper in tamperings {
        let user = User::new();
        let (mut run, id) = running(&user);
        tamper(&user, &format!("store/open/{id}"));
        give(&mut run, 2);
        Ran::after(run).exits(0).gives(numbered(1..=2));
        user.run("verify").exits(1).says(&id).says("2 sessions: 1 failed");
        assert!(user.holders_of("{\"n\":2}").iter().all(|name| !name.contains(&id)));
        assert!(!user.holders_of("{\"n\":2}").is_empty());
    }
}
