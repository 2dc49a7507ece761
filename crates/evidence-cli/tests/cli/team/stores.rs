//! `verify --ledger` on stores and their sessions.

use audit_pack::SigningKey;
use evidence_store::{LEDGER_PREFIX, Store};
use writer_log::{CheckpointOptions, Log, NoteSigner, Origin};

use super::Team;

#[test]
fn a_store_that_was_rolled_back_fails_also_when_it_is_signed_again() {
    let team = Team::of(&["ann"]);
    let first = team.turn("ann", 1, "One");
    team.clone_store("ann", "backup");
    team.turn("ann", 1, "Two");
    let second = team.turn("ann", 2, "One");
    team.push("ann").exits(0);
    team.audit("stores/ann --strict").exits(0).says("signer: ann@example.com");
    let session = format!("{first} --store stores/ann");
    team.audit(&format!("{session} --strict")).exits(0);

    team.clone_store("backup", "ann");
    team.run("verify stores/ann --strict --key ann.key.pub").exits(0);
    team.audit("stores/ann")
        .exits(1)
        .says(&format!("rolled back: it lacks a part of session {first}"))
        .says(&format!("rolled back: it lacks session {second}"));
    assert_eq!(team.findings(&session), ["ledger_rolled_back"]);

    for session in 3..6 {
        team.turn("ann", session, "Other");
    }
    team.force("ann", "true");
    assert_eq!(team.findings("stores/ann"), ["ledger_conflict"]);
    assert_eq!(team.findings(&session), ["ledger_conflict"]);
}

#[test]
fn a_turn_that_was_never_pushed_fails_its_store_and_its_own_session() {
    let team = Team::of(&["ann"]);
    let pushed = team.turn("ann", 1, "One");
    team.push("ann").exits(0);
    let kept_back = team.turn("ann", 2, "One");
    team.audit("stores/ann")
        .exits(1)
        .says(&format!("does not have entry 2, on session {kept_back}"));
    assert_eq!(team.findings(&format!("{kept_back} --store stores/ann")), ["ledger_absent"]);
    team.audit(&format!("{pushed} --store stores/ann --strict")).exits(0);
}

#[test]
fn a_store_answers_for_all_that_its_key_signed_unless_the_others_are_given_too() {
    let team = Team::of(&["ann", "bob"]);
    let on_laptop = team.turn_with("laptop", "--key ann.key", 1, "One");
    team.turn_with("desktop", "--key ann.key", 2, "One");
    team.turn("bob", 3, "One");
    ["laptop", "desktop", "bob"].into_iter().for_each(|store| drop(team.push(store).exits(0)));
    team.audit("stores --strict").exits(0).says("3 verified");
    team.audit("stores/desktop").exits(1).says(&format!("it lacks session {on_laptop}"));
    team.audit("stores/desktop stores/bob").exits(1).says("1 verified, 1 failed");

    team.write("homes/nobody/empty", "");
    team.run("capture --home homes/nobody --store stores/empty --key ann.key").exits(0);
    assert_eq!(team.findings("stores/empty"), ["ledger_lacking"]);

    team.run(&format!("erase {on_laptop} --whole --yes --store stores/laptop --key ann.key"))
        .exits(0);
    team.push("laptop").exits(0);
    team.audit("stores/desktop").exits(0).says("was erased");
    assert_eq!(team.findings("stores/desktop --strict"), ["ledger_erased"]);
}

#[test]
fn a_store_changes_keys_and_cannot_go_back_to_before_that() {
    let team = Team::of(&["ann", "ann2"]);
    let id = team.turn("ann", 1, "One");
    team.clone_store("ann", "backup");
    team.turn_with("ann", "--key ann2.key --trust ann.key.pub", 1, "Two");
    team.push("ann").exits(0).says("pushed 2 entries");
    team.bundle("ann", &id, "two.evidence");
    team.audit("stores/ann two.evidence --strict").exits(0);
    team.run("verify stores/ann two.evidence --key ann2.key.pub --ledger server.sqlite --strict")
        .exits(0);

    assert_eq!(team.findings("stores/backup"), ["ledger_rolled_back"]);
    let by_keys = "verify stores/backup --ledger server.sqlite --key ann.key.pub";
    team.run(&format!("{by_keys} --key ann2.key.pub")).exits(1).says("rolled back");
    team.run(by_keys).exits(0);
}

#[test]
fn another_history_fails_even_on_top_of_a_ledger_that_is_whole() {
    let team = Team::of(&["ann"]);
    let id = team.turn("ann", 1, "One");
    team.clone_store("ann", "fork");
    team.turn("ann", 1, "Two");
    team.push("ann").exits(0);
    team.turn_with("fork", "--key ann.key", 2, "Takes the number of the true entry");
    team.turn_with("fork", "--key ann.key", 1, "Other");

    let store = Store::open(team.path("stores/ann")).unwrap();
    let (file, chain) = store.ledger_location();
    let mut forked = Log::open_read_only(team.path("stores/fork/ledger.sqlite")).unwrap();
    let entry = forked.read(chain, 3..=3).next().unwrap().unwrap().payload;
    let key = SigningKey::from_openssh(team.read("ann.key")).unwrap();
    let origin = Origin::for_chain(LEDGER_PREFIX, chain).unwrap();
    let signer = NoteSigner::new(origin.as_str(), key.seed()).unwrap();
    let mut ledger = Log::open(file).unwrap();
    ledger.append(chain, entry).unwrap();
    ledger.checkpoint(chain, LEDGER_PREFIX, &CheckpointOptions::new().signer(&signer)).unwrap();
    ledger.close().unwrap();
    team.copy(&format!("stores/fork/open/{id}"), &format!("stores/ann/open/{id}"));

    team.push("ann").exits(0).says("pushed 1 entry");
    for target in ["stores/ann".to_owned(), format!("{id} --store stores/ann")] {
        team.audit(&target).exits(1).says("are not those of the earlier checkpoint");
    }
}
