//! `evidence push`.

use super::{Team, agent_id};
use crate::scene::Ran;

#[test]
fn it_sends_what_is_missing_and_can_be_repeated() {
    let team = Team::of(&["ann"]);
    for prompt in ["One", "Two", "Three"] {
        team.turn("ann", 1, prompt);
    }
    team.push("ann").exits(0).gives("pushed 3 entries; the server has all 3 of this store\n");
    let before = team.read("server.sqlite");
    team.push("ann").exits(0).says("pushed 0 entries");
    assert!(team.read("server.sqlite") == before);

    team.sql("server.sqlite", "DELETE FROM _evidence_ledger WHERE seq = 2");
    assert_eq!(team.findings("stores/ann"), ["ledger_absent"]);
    let pushed = team.run("push server.sqlite --store stores/ann --json").exits(0).json();
    assert_eq!((&pushed["sent"], &pushed["entries"]), (&1.into(), &3.into()));
    team.audit("stores/ann --strict").exits(0).says("the server heard of it at 20");
}

#[test]
fn nothing_of_a_session_travels() {
    let team = Team::of(&["ann"]);
    let id = team.turn("ann", 1, "quetzalcoatl");
    team.run(&format!("erase {id} --withhold agent:1..1 --yes --store stores/ann --key ann.key"))
        .exits(0);
    team.push("ann").exits(0).says("pushed 2 entries");
    let server = String::from_utf8_lossy(&team.read("server.sqlite")).into_owned();
    assert!(server.contains(&id));
    for private in ["quetzalcoatl", "/shop", "claude", &agent_id(1), "homes/ann"] {
        assert!(!server.contains(private), "{private}");
    }
}

#[test]
fn a_rollback_or_a_fork_is_refused_and_nothing_is_sent() {
    let team = Team::of(&["ann", "ann2"]);
    team.turn("ann", 1, "One");
    team.clone_store("ann", "backup");
    team.turn("ann", 1, "Two");
    team.push("ann").exits(0);
    let before = team.read("server.sqlite");

    team.push("backup").exits(1).says("it was rolled back");
    for key in ["--key ann.key", "--key ann2.key --trust ann.key.pub"] {
        team.clone_store("backup", "fork");
        team.turn_with("fork", key, 1, "Other");
        team.turn_with("fork", key, 1, "And more");
        team.push("fork").exits(1).says("another entry 2");
    }
    assert!(team.read("server.sqlite") == before);
}

#[test]
fn a_ledger_that_fails_its_check_is_not_sent() {
    let team = Team::of(&["ann"]);
    team.turn("ann", 1, "One");
    team.sql(
        "stores/ann/ledger.sqlite",
        "UPDATE _agent_store_log SET payload = CAST('private' AS BLOB)",
    );
    team.push("ann").exits(1).says("the ledger fails its check");
    assert!(team.listed("").is_empty());
}

#[test]
fn many_can_make_the_file_and_push_at_once() {
    let team = Team::of(&["ann", "bob"]);
    team.turn("ann", 1, "One");
    team.turn("bob", 2, "One");
    let start =
        |who| team.command(&format!("push server.sqlite --store stores/{who}")).spawn().unwrap();
    for push in ["ann", "bob", "ann", "bob", "ann", "bob"].map(start) {
        Ran::after(push).exits(0);
    }
    team.audit("stores --strict").exits(0).says("2 verified");
}

#[test]
fn a_file_that_holds_something_else_is_left_alone() {
    let team = Team::of(&["ann"]);
    team.turn("ann", 1, "One");
    team.feed("record run --seal", "line\n").exits(0);
    team.write("notes.txt", "These are my notes, and no database.");
    team.sql("shop.sqlite", "CREATE TABLE orders (id)");
    for file in ["stores/ann/ledger.sqlite", "run/log.sqlite", "notes.txt", "shop.sqlite"] {
        let before = team.read(file);
        team.run(&format!("push {file} --store stores/ann")).exits(2).says(file);
        team.run(&format!("verify stores/ann --key ann.key.pub --ledger {file}"))
            .exits(2)
            .says(file);
        assert!(team.read(file) == before, "{file}");
    }
    team.run("verify run --strict").exits(0);
    team.run("log init server.sqlite").exits(0);
    team.push("ann").exits(0);
}

#[test]
fn a_mistyped_url_makes_no_file_and_shows_no_password() {
    let team = Team::of(&["ann"]);
    team.turn("ann", 1, "One");
    let before = team.files("").into_keys().collect::<Vec<_>>();
    for url in ["postgress://ann:SECRET@127.0.0.1/db", "ann:SECRET@127.0.0.1"] {
        for command in [
            "push --store stores/ann",
            "verify stores/ann --key ann.key.pub --ledger",
            "list --ledger",
        ] {
            let said = team.run(&format!("{command} {url}")).exits(2).says("postgres://").said();
            assert!(!said.contains("SECRET"), "{said}");
        }
    }
    team.run("verify stores/ann --key ann.key.pub --ledger absent.sqlite")
        .exits(2)
        .says("absent.sqlite");
    team.run("push --store stores/ann").exits(2).says("give a URL");
    assert_eq!(team.files("").into_keys().collect::<Vec<_>>(), before);
}
