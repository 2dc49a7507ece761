//! Random turns, crashes, rewrites, erasures, closings and tamperings, held against the model after each.
//!
//! `STORE_SEEDS=1000` tries more seeds than the usual few.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::time::Duration;

use evidence_bundle::{Scanner, Withholding};
use evidence_store::{Captured, Erasure, ErrorKind, SessionId};

use crate::model::{Model, State};
use crate::scene::{Scene, agents_id, copy, holds, remove};

const SESSIONS: usize = 3;
const STEPS: usize = 40;

struct Game {
    scene: Scene,
    models: [Model; SESSIONS],
    random: u64,
    lines: usize,
}

/// Gives whether it could be played.
type Step = fn(&mut Game, usize) -> bool;

const ALL_STEPS: [(&str, usize, Step); 12] = [
    ("turn", 5, Game::turn),
    ("half a line", 1, Game::half_line),
    ("sweep", 2, Game::sweep),
    ("close", 3, Game::close),
    ("rewrite", 3, Game::rewrite),
    ("crash in a turn", 3, Game::crash_in_turn),
    ("crash in closing", 2, Game::crash_in_closing),
    ("erase secrets", 3, Game::erase_secrets),
    ("erase whole", 1, Game::erase_whole),
    ("damage", 1, Game::damage),
    ("roll back", 1, Game::roll_back),
    ("lose the cache", 1, |game, _| {
        remove(&game.scene.path("store/cache"));
        true
    }),
];

#[test]
fn the_store_agrees_with_the_model() {
    let seeds = std::env::var("STORE_SEEDS").map_or(5, |seeds| seeds.parse().unwrap());
    let deck: Vec<_> =
        ALL_STEPS.iter().flat_map(|step| std::iter::repeat_n(step, step.1)).collect();
    let mut played = BTreeSet::new();
    for seed in 0..seeds {
        let mut game =
            Game { scene: Scene::new(), models: Default::default(), random: seed, lines: 0 };
        let mut story = format!("seed {seed}");
        for _ in 0..STEPS {
            let (&(name, _, step), session) = (deck[game.below(deck.len())], game.below(SESSIONS));
            if step(&mut game, session) {
                story = format!("{story}, {name} {session}");
                played.insert(name);
                game.compare(&story);
            }
        }
    }
    assert_eq!(played.len(), ALL_STEPS.len());
}

impl Game {
    /// Knuth's linear congruential generator.
    fn below(&mut self, limit: usize) -> usize {
        self.random =
            self.random.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.random >> 33) as usize % limit
    }

    fn compare(&self, story: &str) {
        let (store, trusting) = (self.scene.store(), self.scene.trusting());
        let verdict = self.scene.verify(&trusting);
        assert!(verdict.findings.is_empty() && verdict.errors.is_empty(), "{story}: {verdict:?}");
        let all: Vec<_> = self.models.iter().flat_map(|model| &model.kept).collect();
        assert_eq!(verdict.sessions.len(), all.len(), "{story}");
        for kept in all {
            let found = verdict.sessions.iter().find(|it| Some(it.session_id) == kept.id).unwrap();
            let expected = (
                kept.state != State::Tampered,
                !matches!(kept.state, State::Sound | State::Tampered),
            );
            assert_eq!((found.is_verified(), found.is_erased()), expected, "{story}: {found:?}");
            if kept.state != State::Sound {
                continue;
            }
            let mut exports = BTreeMap::<u32, String>::new();
            for entry in
                store.check(found.session_id, &trusting).unwrap().contents.unwrap().entries()
            {
                let entry = entry.unwrap();
                if let Some(version) = entry.writer().as_str().strip_prefix("agent") {
                    let export =
                        exports.entry(version.trim_start_matches("--v").parse().unwrap_or(1));
                    export.or_default().push_str(str::from_utf8(&entry.marked()).unwrap());
                }
            }
            assert_eq!(found.rewritten, exports.len() > 1, "{story}");
            assert_eq!(Vec::from_iter(exports.into_values()), kept.exports(), "{story}");
        }
    }

    /// No two secrets are as long as each other, so that none can be taken for another.
    fn say(&mut self, session: usize) {
        self.lines += 1;
        let (is_secret, model) = (self.below(3) == 0, &mut self.models[session]);
        let mut text = format!("Line {} ", self.lines);
        if is_secret {
            let secret =
                format!("sk-ant-FAKE-0123456789abcdefghijklmnop{}Q", "z".repeat(self.lines));
            text += &secret;
            model.secrets.push(secret);
        }
        model.source += &format!("{{\"type\":\"user\",\"message\":{{\"content\":\"{text}\"}}}}\n");
        self.scene.write(session, &model.source);
    }

    /// Has the model do the same, and learn the id of a new session.
    fn follow(&mut self, session: usize, captured: &Captured) {
        assert!(
            captured.failures.iter().all(|it| it.kind() == ErrorKind::EvidenceFails),
            "{captured:?}"
        );
        self.models[session].capture();
        if let Some(kept) = self.models[session].kept.last_mut().filter(|kept| kept.id.is_none()) {
            let ids = self.scene.store().find(&agents_id(session));
            kept.id = ids.unwrap().pop();
        }
    }

    fn sound(&mut self, session: usize) -> Option<SessionId> {
        self.models[session].sound()?.id
    }

    /// Leaves the session open and with nothing interrupted, if it is kept at all.
    fn settled(&mut self, session: usize) -> Option<SessionId> {
        self.turn(session);
        self.sound(session)
    }

    fn hook(&mut self, session: usize) -> bool {
        let captured = self.scene.hook(session);
        self.follow(session, &captured);
        true
    }

    fn turn(&mut self, session: usize) -> bool {
        (0..=self.below(2)).for_each(|_| self.say(session));
        self.hook(session)
    }

    fn half_line(&mut self, session: usize) -> bool {
        self.say(session);
        self.scene.write(session, &format!("{}{{\"type\":", self.models[session].source));
        self.hook(session);
        self.scene.write(session, &self.models[session].source);
        true
    }

    fn sweep(&mut self, _: usize) -> bool {
        (0..SESSIONS).for_each(|session| self.say(session));
        let idle = [Duration::ZERO, Duration::MAX][self.below(2)];
        let captured = self.scene.keeper().sweep(&self.scene.home(), idle, |_, _| ());
        (0..SESSIONS).for_each(|session| self.follow(session, &captured));
        true
    }

    fn close(&mut self, session: usize) -> bool {
        self.say(session);
        let captured = self.scene.capture_and_close_all(session);
        self.follow(session, &captured);
        let mut ids = (0..SESSIONS).filter_map(|session| self.sound(session)).collect::<Vec<_>>();
        ids.retain(|&id| !self.scene.closed(id).exists() || self.scene.open(id).exists());
        assert_eq!(ids, []);
        true
    }

    /// Drops a line. After a whole erasure, the store cannot know how the rest has moved.
    fn rewrite(&mut self, session: usize) -> bool {
        if self.models[session].erased_bytes() > 0 {
            return false;
        }
        self.say(session);
        self.turn(session);
        let source = self.models[session].source.clone();
        let mut lines: Vec<_> = source.split_inclusive('\n').collect();
        lines.remove(self.below(lines.len()));
        self.models[session].source = lines.concat();
        self.scene.write(session, &lines.concat());
        self.hook(session)
    }

    /// Plays a turn, and then takes back its last step, or its last two.
    fn crash_in_turn(&mut self, session: usize) -> bool {
        let Some(id) = self.settled(session) else { return true };
        let [store, before, after] = ["store", "before", "after"].map(|it| self.scene.path(it));
        copy(&store, &before);
        self.say(session);
        let (captured, open) = (self.scene.hook(session), self.scene.open(id));
        fs::rename(open.join("checkpoint"), open.join("checkpoint.new")).unwrap();
        copy(&before.join(format!("open/{id}/checkpoint")), &open.join("checkpoint"));
        if self.below(2) == 0 {
            self.follow(session, &captured);
        } else {
            copy(&open, &after);
            copy(&before, &store);
            copy(&after, &open);
        }
        true
    }

    fn crash_in_closing(&mut self, session: usize) -> bool {
        let Some(id) = self.settled(session) else { return true };
        let (open, before) = (self.scene.open(id), self.scene.path("before"));
        copy(&open, &before);
        drop(self.scene.capture_and_close_all(session));
        let staged = self.scene.path(&format!("store/staged/{id}.evidence"));
        fs::rename(self.scene.closed(id), &staged).unwrap();
        match self.below(3) {
            0 => copy(&before, &self.scene.path(&format!("store/staged/{id}/replaced"))),
            1 => copy(&before, &open),
            _ => {
                copy(&before, &open);
                fs::write(staged, "half").unwrap();
            }
        }
        true
    }

    fn erase_secrets(&mut self, session: usize) -> bool {
        let Some(id) = self.models[session].kept.last().and_then(|kept| kept.id) else {
            return false;
        };
        let had_unsigned =
            self.scene.store().check(id, &self.scene.trusting()).unwrap().has_unsigned_bytes;
        let what = Erasure::Pieces(Withholding::new().credentials(Scanner::new()));
        let (erased, model) = (self.scene.keeper().erase(id, &what), &mut self.models[session]);
        let Some(kept) = model.sound() else {
            let is_tampered = model.kept.last().unwrap().state == State::Tampered;
            assert_eq!(erased.ok(), (!is_tampered).then_some(false));
            return true;
        };
        if had_unsigned {
            kept.note_erasure();
        }
        let secrets = model.erase_secrets();
        assert_eq!(erased.unwrap(), had_unsigned || !secrets.is_empty());
        self.expect_gone(session, &secrets)
    }

    fn erase_whole(&mut self, session: usize) -> bool {
        let Some(kept) = self.models[session].kept.last_mut() else { return false };
        let erased = self.scene.keeper().erase(kept.id.unwrap(), &Erasure::Whole).unwrap();
        assert_eq!(erased, matches!(kept.state, State::Sound | State::Tampered));
        match kept.state {
            State::Sound => kept.state = State::Erased,
            State::Tampered => kept.state = State::ErasedAfterTampering,
            _ => return false,
        }
        kept.note_erasure();
        self.expect_gone(session, &self.models[session].secrets)
    }

    /// A session that was tampered with is left as it is, with whatever it holds.
    fn expect_gone(&self, session: usize, secrets: &[String]) -> bool {
        if self.models[session].kept.iter().all(|kept| kept.state != State::Tampered) {
            assert_eq!(secrets.iter().find(|it| holds(&self.scene.path("store"), it)), None);
        }
        true
    }

    fn damage(&mut self, session: usize) -> bool {
        let Some(id) = self.settled(session) else { return true };
        let mut path =
            self.scene.open(id).join(["data/agent", "pieces", "checkpoint"][self.below(3)]);
        if self.below(2) == 0 {
            drop(self.scene.capture_and_close_all(session));
            path = self.scene.closed(id);
        }
        let mut bytes = fs::read(&path).unwrap();
        let at = bytes.len() / 4 + self.below(bytes.len() / 2);
        match self.below(3) {
            0 => bytes[at] ^= 0x55,
            1 => bytes.truncate(at),
            _ => bytes.clear(),
        }
        if bytes.is_empty() {
            remove(&path)
        } else {
            fs::write(path, bytes).unwrap()
        }
        self.models[session].sound().unwrap().state = State::Tampered;
        true
    }

    fn roll_back(&mut self, session: usize) -> bool {
        let Some(id) = self.settled(session) else { return true };
        copy(&self.scene.open(id), &self.scene.path("before"));
        self.turn(session);
        copy(&self.scene.path("before"), &self.scene.open(id));
        self.models[session].sound().unwrap().state = State::Tampered;
        true
    }
}
