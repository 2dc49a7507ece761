//! Several people, each with a key, a home and a store, and a server that they push to.

mod after_each_turn;
mod bundles;
mod ci;
mod junk;
mod listing;
mod many_signers;
#[cfg(feature = "postgres")]
mod postgres;
mod pushing;
mod stores;

use std::ops::Deref;

use serde_json::{Value, json};

use crate::scene::{Ran, Scene};

/// Whoever has the key `NAME.key` is `NAME@example.com`, whatever digits follow the name.
struct Team {
    scene: Scene,
    url: String,
}

impl Deref for Team {
    type Target = Scene;

    fn deref(&self) -> &Scene {
        &self.scene
    }
}

impl Team {
    fn of(keys: &[&str]) -> Self {
        let team = Self { scene: Scene::new(), url: "server.sqlite".to_owned() };
        let line = |key: &&str| {
            team.run(&format!("keygen {key}.key")).exits(0);
            let name = key.trim_end_matches(|c: char| c.is_ascii_digit());
            format!("{name}@example.com {}", team.text(&format!("{key}.key.pub")))
        };
        team.write("allowed_signers", keys.iter().map(line).collect::<String>());
        team
    }

    /// Adds a prompt to one of Claude Code's sessions, and gives its file.
    fn say(&self, home: &str, session: u32, prompt: &str) -> String {
        let (id, message) = (agent_id(session), json!({"role": "user", "content": prompt}));
        let name = format!("{home}/.claude/projects/-shop/{id}.jsonl");
        if !self.path(&name).exists() {
            self.write(&name, "");
        }
        let line = json!({"type": "user", "sessionId": id, "cwd": "/shop", "message": message});
        self.append(&name, format!("{line}\n"));
        name
    }

    /// A turn in `stores/STORE`, whose agent's home is `homes/STORE`. It gives the session's id.
    fn turn_with(&self, store: &str, key_flags: &str, session: u32, prompt: &str) -> String {
        let file = self.say(&format!("homes/{store}"), session, prompt);
        let captured =
            self.run(&format!("capture {file} --store stores/{store} {key_flags} --json"));
        captured.exits(0).json()["sessions"][0].as_str().unwrap().to_owned()
    }

    fn turn(&self, who: &str, session: u32, prompt: &str) -> String {
        self.turn_with(who, &format!("--key {who}.key"), session, prompt)
    }

    /// Makes one store and its agent's home just like another's.
    fn clone_store(&self, from: &str, to: &str) {
        for kind in ["stores", "homes"] {
            if self.path(&format!("{kind}/{to}")).exists() {
                self.remove(&format!("{kind}/{to}"));
            }
            self.copy(&format!("{kind}/{from}"), &format!("{kind}/{to}"));
        }
    }

    fn push(&self, store: &str) -> Ran {
        self.run(&format!("push {} --store stores/{store}", self.url))
    }

    /// Inserts the entries that the server lacks, as a program would that refuses no fork.
    fn force(&self, store: &str, condition: &str) {
        self.run(&format!("push other.sqlite --store stores/{store}")).exits(0);
        self.sql(
            "server.sqlite",
            &format!(
                "ATTACH '{}' AS other; INSERT INTO main._evidence_ledger SELECT * FROM other._evidence_ledger \
                 WHERE {condition} AND entry NOT IN (SELECT entry FROM main._evidence_ledger)",
                self.path("other.sqlite").display()
            ),
        );
        self.remove("other.sqlite");
    }

    fn bundle(&self, store: &str, id: &str, output: &str) {
        self.run(&format!("bundle {id} --store stores/{store} --output {output}")).exits(0);
    }

    fn audit(&self, arguments: &str) -> Ran {
        self.run(&format!("verify {arguments} --signers allowed_signers --ledger {}", self.url))
    }

    /// The kinds of finding, in order and each once. There must be some.
    #[track_caller]
    fn findings(&self, arguments: &str) -> Vec<String> {
        let verdict = self.audit(&format!("{arguments} --json")).exits(1).json();
        let findings = verdict["findings"].as_array().unwrap().iter();
        let mut kinds: Vec<_> =
            findings.map(|it| it["kind"].as_str().unwrap().to_owned()).collect();
        kinds.sort();
        kinds.dedup();
        kinds
    }

    fn listed(&self, flags: &str) -> Vec<Value> {
        json_lines(&self.run(&format!("list --ledger {} --json {flags}", self.url)).exits(0))
    }
}

fn agent_id(session: u32) -> String {
    format!("{session:08}-0000-4000-8000-000000000000")
}

fn json_lines(ran: &Ran) -> Vec<Value> {
    ran.stdout().lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}
