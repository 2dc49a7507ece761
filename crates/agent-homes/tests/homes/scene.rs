//! A temporary home with short verbs.

use std::fs;
use std::io::Read;
use std::path::PathBuf;

use agent_homes::{Agent, Home, Hook, Session, Source, Stamp};

pub(crate) const ID: &str = "aa91a086-afa2-43cc-a404-7a4e3d95d861";
pub(crate) const OTHER_ID: &str = "69668df4-1e20-4e08-9cb5-53f7a58b203c";

pub(crate) struct Scene(tempfile::TempDir);

impl Scene {
    pub(crate) fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub(crate) fn home(&self) -> Home {
        Home::new(self.0.path()).system_root(self.path("system"))
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// The path, with the folders above it made.
    pub(crate) fn room_for(&self, name: &str) -> PathBuf {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        self.path(name)
    }

    pub(crate) fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::write(self.room_for(name), bytes).unwrap();
    }

    pub(crate) fn link(&self, name: &str, target: &str) {
        std::os::unix::fs::symlink(self.path(target), self.room_for(name)).unwrap();
    }

    pub(crate) fn text(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub(crate) fn sessions(&self) -> Vec<Session> {
        let scan = self.home().scan();
        assert!(scan.errors.is_empty(), "{:?}", scan.errors);
        scan.found.iter().flat_map(|found| found.sessions().unwrap()).collect()
    }

    /// Each session as its agent, id and source names.
    pub(crate) fn listing(&self) -> Vec<String> {
        self.sessions().iter().map(summary).collect()
    }

    pub(crate) fn stamps(&self) -> Vec<Stamp> {
        self.home().scan().found.iter().map(|found| found.stamp()).collect()
    }

    #[track_caller]
    pub(crate) fn find(&self, agent: Agent, id: &str) -> Session {
        self.home().find(agent, id).unwrap().unwrap()
    }

    /// Says whether anything changed.
    pub(crate) fn install(&self, hook: &Hook, agent: Agent) -> bool {
        hook.install(&self.home(), agent).unwrap().map(|edit| edit.apply().unwrap()).is_some()
    }

    pub(crate) fn remove(&self, hook: &Hook, agent: Agent) -> bool {
        hook.remove(&self.home(), agent).unwrap().map(|edit| edit.apply().unwrap()).is_some()
    }
}

pub(crate) fn summary(session: &Session) -> String {
    let names: Vec<_> = session.sources().iter().map(Source::name).collect();
    format!("{} {}: {}", session.agent(), session.id(), names.join(" "))
}

pub(crate) fn text(source: &Source) -> String {
    let mut text = String::new();
    source.open().unwrap().read_to_string(&mut text).unwrap();
    text
}

pub(crate) fn lines(values: &[serde_json::Value]) -> String {
    values.iter().map(|value| format!("{value}\n")).collect()
}
