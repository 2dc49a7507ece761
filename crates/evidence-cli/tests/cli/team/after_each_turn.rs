//! `setup --push`, and the hooks that it leaves.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};

use super::{Team, agent_id};
use crate::scene::{EVIDENCE, Ran, eventually};

const STORE: &str = "home/.local/share/evidence";
const KEPT_URL: &str = "home/.config/evidence/key.push";

/// A program that knows nothing of the real user.
fn as_user(team: &Team, program: &str) -> Command {
    fs::create_dir_all(team.path("home")).unwrap();
    let mut command = team.program(program);
    command.env_clear().env("HOME", team.path("home"));
    command
}

pub(super) fn run(team: &Team, arguments: &str, variables: &[(&str, &str)]) -> Ran {
    let mut command = as_user(team, EVIDENCE);
    Ran::of(command.args(arguments.split_whitespace()).envs(variables.iter().copied()), "")
}

/// A prompt, and then the hook that `setup` installed, from the agent's own folder.
pub(super) fn turn(team: &Team, prompt: &str, variables: &[(&str, &str)]) {
    team.say("home", 1, prompt);
    let settings: Value = serde_json::from_slice(&team.read("home/.claude/settings.json")).unwrap();
    let mut shell = as_user(team, "/bin/sh");
    shell.args(["-c", settings["hooks"]["Stop"][0]["hooks"][0]["command"].as_str().unwrap()]);
    shell.envs(variables.iter().copied()).current_dir(team.path("home"));
    let payload = json!({"session_id": agent_id(1), "hook_event_name": "Stop"});
    assert_eq!(Ran::of(&mut shell, payload.to_string()).exits(0).said(), "");
}

pub(super) fn await_turns(team: &Team, turns: u64) {
    eventually("the push", || team.listed("").first().is_some_and(|it| it["turns"] == turns));
    let is_settled =
        |said: String| said.starts_with("capture is working for") && !said.contains("not pushed");
    eventually("its record", || is_settled(run(team, "setup --check", &[]).stdout()));
}

fn set_up() -> Team {
    let team = Team { url: "share/server.sqlite".to_owned(), ..Team::of(&[]) };
    fs::create_dir(team.path("share")).unwrap();
    team.say("home", 1, "Before the set-up");
    run(&team, "setup --push share/server.sqlite", &[]).exits(0).says("pushed 1 entry");
    team
}

#[test]
fn each_turn_is_pushed_and_time_offline_is_made_up() {
    let team = set_up();
    turn(&team, "Online", &[]);
    await_turns(&team, 2);

    fs::rename(team.path("share"), team.path("away")).unwrap();
    turn(&team, "Offline", &[]);
    eventually("the failure", || {
        run(&team, "setup --check", &[]).said().contains("the last push failed")
    });
    run(&team, "capture", &[]).exits(0);
    run(&team, "setup --check", &[])
        .exits(1)
        .says("pushing is NOT")
        .says("not pushed yet: 1 entry");
    run(&team, "setup", &[]).exits(2).says("server.sqlite");
    run(&team, "setup --check", &[]).exits(1).says("not pushed yet: 1 entry");

    fs::rename(team.path("away"), team.path("share")).unwrap();
    turn(&team, "Online again", &[]);
    await_turns(&team, 4);

    // A server that was put back from a backup.
    team.sql("share/server.sqlite", "DELETE FROM _evidence_ledger WHERE seq > 1");
    turn(&team, "After the loss", &[]);
    await_turns(&team, 5);
}

#[test]
fn a_push_by_hand_mends_it_too() {
    let team = set_up();
    for command in ["push", "push share/server.sqlite", "setup"] {
        fs::rename(team.path("share"), team.path("away")).unwrap();
        run(&team, "push", &[]).exits(2);
        run(&team, "push elsewhere.sqlite", &[]).exits(0);
        run(&team, "setup --check", &[]).exits(1);
        fs::rename(team.path("away"), team.path("share")).unwrap();
        run(&team, command, &[]).exits(0);
        run(&team, "setup --check", &[]).exits(0);
    }
}

#[test]
fn a_store_that_was_put_back_stops_pushing_and_says_so() {
    let team = set_up();
    team.copy(STORE, "backup");
    turn(&team, "One", &[]);
    await_turns(&team, 2);
    team.remove(STORE);
    team.copy("backup", STORE);
    turn(&team, "Two", &[]);
    eventually("the refusal", || {
        run(&team, "setup --check", &[]).said().contains("that is a fork")
    });
    run(&team, "setup", &[]).exits(1).says("that is a fork");
}

/// A Unix socket in the scene's own folder, where no server listens.
fn absent_server(team: &Team) -> String {
    format!("postgres://ann:SECRET@/db?host={}", team.path("no-server").display())
}

#[test]
#[cfg(feature = "postgres")]
fn a_password_is_kept_in_one_private_file_until_undo() {
    use std::os::unix::fs::PermissionsExt;

    let team = Team::of(&[]);
    let setup = &format!("setup --agent claude-code --agent codex --push {}", absent_server(&team));
    let variables = [("PGPASSWORD", "SECRET"), ("OTHER", "UNRELATED")];
    let mut said =
        run(&team, &format!("{setup} --dry-run"), &variables).exits(0).says("would keep").said();
    assert!(team.files("home").is_empty());
    said += &run(&team, setup, &variables).exits(2).said();
    said += &run(&team, "setup --check --json", &[]).exits(1).says("the last push failed").said();
    assert!(!said.contains("SECRET"), "{said}");

    let holders = |word: &str| -> Vec<_> {
        let files = team.files("home").into_iter();
        files
            .filter(|(_, bytes)| String::from_utf8_lossy(bytes).contains(word))
            .map(|it| it.0)
            .collect()
    };
    assert_eq!(holders("SECRET"), [".config/evidence/key.push"]);
    assert!(holders("UNRELATED").is_empty());
    assert_eq!(team.path(KEPT_URL).metadata().unwrap().permissions().mode() & 0o077, 0);
    run(&team, "setup --undo --agent codex", &[]).exits(0);
    assert!(team.path(KEPT_URL).exists());
    run(&team, "setup --undo", &[]).exits(0).says("key.push");
    assert!(holders("SECRET").is_empty());
}

#[test]
fn a_mistyped_address_is_no_file_and_replaces_none_that_works() {
    let team = set_up();
    team.sql("other.sqlite", "CREATE TABLE orders (id)");
    let kept = team.read(KEPT_URL);
    let bad_mode = &format!("{}&sslmode=strict", absent_server(&team));
    for address in ["dbname=evidence", "user=app dbname = evidence", bad_mode, "other.sqlite"] {
        for command in [&["push"][..], &["setup", "--push"]] {
            let ran = Ran::of(as_user(&team, EVIDENCE).args(command).arg(address), "").exits(2);
            assert!(!ran.said().contains("kept the server's address"), "{address}");
            assert_eq!(team.path(address).exists(), address == "other.sqlite");
        }
    }
    assert_eq!(team.read(KEPT_URL), kept);
    run(&team, "setup --check", &[]).exits(0);
    run(&team, "list --ledger absent.sqlite", &[]).exits(2).says("No such file");
}
