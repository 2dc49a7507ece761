use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::{SystemTime, UNIX_EPOCH};

use crate::error::Result;
use crate::source::{self, Content, MAIN};
use crate::stamp::Stamper;
use crate::{Agent, Source, Stamp};

/// A session, known by its agent and the agent's own id, with the sources that were found together.
#[derive(Debug, Clone)]
pub struct Session {
    pub(crate) agent: Agent,
    pub(crate) id: String,
    pub(crate) sources: Vec<Source>,
    pub(crate) stamp: Stamp,
    pub(crate) modified: SystemTime,
}

/// Where a session began, as far as the agent wrote that down. Nothing here comes from today's disk.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Context {
    /// The working folder.
    pub cwd: Option<PathBuf>,
    /// The repository's branch.
    pub branch: Option<String>,
    /// The repository's commit.
    pub commit: Option<String>,
    /// The repository's remote as written, which may hold a password.
    pub remote: Option<String>,
}

impl Session {
    /// Whose session it is.
    #[must_use]
    pub fn agent(&self) -> Agent {
        self.agent
    }

    /// The agent's own id for it. This is text from a file: do not make a path of it.
    #[must_use]
    pub fn id(&self) -> &str {
        &self.id
    }

    /// Its sources by name, so the main transcript is first if it is among them.
    #[must_use]
    pub fn sources(&self) -> &[Source] {
        &self.sources
    }

    /// The state of its sources when it was found. One session of a database keeps its stamp while
    /// others change.
    #[must_use]
    pub fn stamp(&self) -> Stamp {
        self.stamp
    }

    /// When the agent last wrote to it.
    #[must_use]
    pub fn modified(&self) -> SystemTime {
        self.modified
    }

    /// Reads the start of the main transcript. Without that, nothing is known.
    ///
    /// # Errors
    /// If the transcript cannot be read.
    pub fn context(&self) -> Result<Context> {
        let main = self.sources.iter().find(|source| source.name == MAIN);
        main.map_or_else(|| Ok(Context::default()), |main| self.agent.layout().context(main))
    }
}

/// What a file says that it is.
pub(crate) struct Claim {
    pub(crate) session_id: String,
    pub(crate) source: Source,
}

impl Claim {
    pub(crate) fn new(
        session_id: impl Into<String>,
        name: impl Into<String>,
        content: Content,
    ) -> Self {
        Self { session_id: session_id.into(), source: Source { name: name.into(), content } }
    }
}

/// Gathers files into sessions, by id.
pub(crate) fn gather(agent: Agent, claims: Vec<Claim>) -> Result<Vec<Session>> {
    let mut sessions = BTreeMap::<String, BTreeMap<String, Vec<Source>>>::new();
    for Claim { session_id, source } in claims {
        sessions
            .entry(session_id)
            .or_default()
            .entry(source.name.clone())
            .or_default()
            .push(source);
    }
    let session = |(id, by_name): (String, BTreeMap<_, _>)| {
        let mut sources = Vec::new();
        for rivals in by_name.into_values() {
            sources.extend(settle(agent, rivals)?);
        }
        sources.sort_by(|a, b| a.name.cmp(&b.name));
        let mut stamper = Stamper::default();
        sources.iter().for_each(|source| source.file().stamp(&mut stamper));
        let modified =
            sources.iter().map(|source| source.file().modified).max().unwrap_or(UNIX_EPOCH);
        Ok(Session { agent, id, sources, stamp: stamper.stamp(), modified })
    };
    sessions.into_iter().map(session).collect()
}

/// Of files that claim one name, drops those that add nothing. The first of the rest keeps the name.
fn settle(agent: Agent, mut rivals: Vec<Source>) -> Result<Vec<Source>> {
    // Names begin with the time at which the agent made the file.
    rivals.sort_by_cached_key(|it| (it.file().name().into_owned(), Reverse(it.file().size)));
    for index in (0..rivals.len()).rev() {
        if rivals.len() > 1 && adds_nothing(agent, index, &rivals)? {
            rivals.remove(index);
        }
    }
    for copy in rivals.iter_mut().skip(1) {
        copy.name = source::name("copy", &copy.file().relative.to_string_lossy());
    }
    Ok(rivals)
}

fn adds_nothing(agent: Agent, index: usize, rivals: &[Source]) -> Result<bool> {
    let file = rivals[index].file();
    for (other_index, other) in rivals.iter().enumerate() {
        if other_index != index && file.is_start_of(other.file())? {
            return Ok(true);
        }
    }
    agent.layout().is_stub(&rivals[index])
}
