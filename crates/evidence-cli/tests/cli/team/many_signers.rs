//! Many keys and many targets, without a server.

use super::{Team, json_lines};

const ECDSA: &str = include_str!("../../../../audit-pack/tests/keys/ecdsa.pub");

/// A bundle by each of them, in `bundles/`.
fn with_bundles(keys: &[&str]) -> Team {
    let team = Team::of(keys);
    std::fs::create_dir(team.path("bundles")).unwrap();
    for who in keys {
        team.bundle(who, &team.turn(who, 1, "One"), &format!("bundles/{who}.evidence"));
    }
    team
}

#[test]
fn keys_come_repeated_or_in_a_file_whose_other_types_are_skipped() {
    let team = with_bundles(&["ann", "bob", "eve"]);
    let [ann, bob] = ["ann", "bob"].map(|who| team.text(&format!("{who}.key.pub")));
    team.write("team.keys", format!("# the team\n{ECDSA}no-pty {ann}\n{bob}"));
    team.write("ecdsa.keys", ECDSA);
    for command in ["verify", "show", "export", "list"] {
        for keys in
            ["--key ann.key.pub --key bob.key.pub", "--key team.keys", "--signers allowed_signers"]
        {
            team.run(&format!("{command} bundles/bob.evidence {keys}")).exits(0);
        }
        team.run(&format!("{command} bundles/eve.evidence --key team.keys"))
            .exits(1)
            .says("note:")
            .says("ecdsa");
        team.run(&format!("{command} bundles/bob.evidence --key ecdsa.keys")).exits(2);
    }
}

#[test]
fn the_verdict_names_the_person_while_the_file_allows_the_key() {
    let team = with_bundles(&["ann"]);
    team.feed("record run --seal --key ann.key", "line\n").exits(0);
    team.run("page bundles/ann.evidence --output ann.html").exits(0);
    for (options, status) in [
        ("", 0),
        ("valid-after=\"20200101\",valid-before=\"29990101Z\"", 0),
        ("namespaces=\"*\"", 0),
        ("valid-before=\"20200101\"", 1),
        ("valid-after=\"29990101\"", 1),
        ("namespaces=\"git\"", 1),
        ("cert-authority", 2),
        ("no-such-option", 2),
    ] {
        team.write("signers", format!("ann@example.com {options} {}", team.text("ann.key.pub")));
        for target in ["run", "bundles/ann.evidence", "ann.html", "stores/ann"] {
            let ran = team.run(&format!("verify {target} --signers signers --json")).exits(status);
            if status < 2 {
                assert_eq!(
                    ran.json()["signer"].as_str(),
                    (status == 0).then_some("ann@example.com")
                );
            }
        }
    }
}

#[test]
fn a_session_or_a_store_that_changed_keys_verifies_with_both() {
    let team = Team::of(&["old", "new"]);
    team.turn("old", 1, "One");
    team.turn_with("old", "--key new.key --trust old.key.pub", 2, "One");
    team.feed("record run --seal --key old.key", "one\n").exits(0);
    team.feed("record run --reopen --trust old.key.pub --seal --key new.key", "two\n").exits(0);
    for target in ["stores/old", "run"] {
        team.run(&format!("verify {target} --strict --key old.key.pub --key new.key.pub")).exits(0);
        team.run(&format!("verify {target} --strict --signers allowed_signers"))
            .exits(0)
            .says("signer: new@");
        team.run(&format!("verify {target} --key old.key.pub")).exits(1);
    }
    team.run("verify stores/old --key new.key.pub").exits(1);
}

#[test]
fn many_targets_get_a_line_each_and_the_worst_status() {
    let team = with_bundles(&["ann", "bob"]);
    let verify = |targets: &str| team.run(&format!("verify {targets} --signers allowed_signers"));
    verify("bundles").exits(0).gives(
        "verified: bundles/ann.evidence (signed by ann@example.com)\n\
         verified: bundles/bob.evidence (signed by bob@example.com)\n\
         2 targets: 2 verified, 0 failed, 0 not checked\n",
    );
    verify("bundles absent").exits(2).says("3 targets: 2 verified, 0 failed, 1 not checked");
    team.flip("bundles/bob.evidence", 200);
    let lines = json_lines(&verify("absent bundles stores --json").exits(1));
    let verdicts: Vec<_> =
        lines.iter().map(|it| (it["target"].as_str().unwrap(), it["verified"] == true)).collect();
    let expected = [
        ("absent", false),
        ("bundles/ann.evidence", true),
        ("bundles/bob.evidence", false),
        ("stores/ann", true),
        ("stores/bob", true),
    ];
    assert_eq!(verdicts, expected);
    std::fs::create_dir(team.path("empty")).unwrap();
    verify("empty").exits(2).says("nothing to check");
}

#[test]
fn a_folder_of_bundles_follows_the_store_but_not_into_a_rollback() {
    let team = Team::of(&["ann"]);
    let update = || team.run("bundle --all --store stores/ann --output out");
    let id = team.turn("ann", 1, "One");
    team.turn("ann", 2, "One");
    update().exits(0).says("wrote 2 bundles");
    let before = team.files("out");
    update().exits(0).says("wrote 0 bundles; 2 up to date");
    assert!(team.files("out") == before);

    team.clone_store("ann", "backup");
    team.turn("ann", 1, "Two");
    update().exits(0).says("wrote 1 bundle; 1 up to date");
    team.run("verify out --strict --signers allowed_signers").exits(0).says("2 verified");
    team.clone_store("backup", "ann");
    update().exits(2).says("is not an earlier state");
    team.run(&format!("export out/{id}.evidence")).exits(0).says("Two");
}
