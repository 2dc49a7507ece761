//! Works out what an agent's sources hold that a session does not, and gathers that into a turn.

mod copies;
mod erased;
mod lines;
mod records;
mod turn;

use std::collections::BTreeMap;
use std::iter;

use agent_homes::{Form, Session, Source};
use evidence_bundle::{Contents, Entry};

pub(crate) use self::copies::withhold_with_copies;
use self::erased::{Erased, Suspicion};
use self::lines::Versions;
use self::records::{Index, Kept};
pub(crate) use self::turn::Turn;
use crate::context::Context;
use crate::error::{Error, ErrorKind, Result};
use crate::ledger::Extent;
use crate::writers;

/// All that a session holds of its sources.
pub(crate) fn extent_of(contents: &Contents) -> Result<Extent> {
    let mut extent = Extent::default();
    let is_ours = |source| [writers::CONTEXT, writers::INDEX].contains(&source);
    for writer in contents.writers().filter(|writer| !is_ours(writers::split(writer).0)) {
        extent.reach(writers::split(writer).0, contents.recorded_bytes(writer));
    }
    for (source, keys) in Index::read(contents)?.0 {
        keys.values().for_each(|key| extent.add_key(&source, key));
    }
    Ok(extent)
}

/// What a session has of one source.
enum Recorded {
    Lines(Versions),
    Records(Kept),
}

pub(crate) struct Intake<'a> {
    sources: BTreeMap<&'a str, (&'a Source, Recorded)>,
    context: Vec<Entry>,
    erased: Erased,
    /// What earlier sessions of the same series had when they were erased.
    extent: &'a Extent,
    /// Sources that could not be read. They do not keep the others from being captured.
    unreadable: Vec<Error>,
}

impl<'a> Intake<'a> {
    /// Holds every source against what was recorded, in one pass over that.
    pub(crate) fn compare(
        session: &'a Session,
        contents: Option<&Contents>,
        extent: &'a Extent,
    ) -> Result<Self> {
        let mut index = contents.map(Index::read).transpose()?.unwrap_or_default();
        let start = |source: &'a Source| {
            let (name, keys) = (source.name(), index.0.remove(source.name()));
            let recorded =
                if keys.is_some() || source.form() == Form::Records || extent.has_records(name) {
                    Recorded::Records(Kept::new(keys.unwrap_or_default()))
                } else {
                    Recorded::Lines(Versions::default())
                };
            (name, (source, recorded))
        };
        let sources = session.sources().iter().map(start).collect();
        let (context, unreadable) = Default::default();
        let mut intake =
            Self { sources, context, erased: Erased::new(contents), extent, unreadable };
        let mut entries = contents.into_iter().flat_map(Contents::entries).peekable();
        while let Some(first) = entries.next() {
            let first = first.map_err(Error::of_bundle)?;
            let writer = first.writer().clone();
            let rest = iter::from_fn(|| {
                entries.next_if(|it| it.as_ref().is_ok_and(|it| *it.writer() == writer))
            });
            intake.compare_writer(writers::split(&writer), iter::once(first).chain(rest.flatten()));
        }
        Ok(intake)
    }

    fn compare_writer(
        &mut self,
        (name, version): (&str, u32),
        entries: impl Iterator<Item = Entry>,
    ) {
        let mut entries = entries.inspect(|entry| self.erased.note(entry));
        match self.sources.get_mut(name) {
            Some((source, Recorded::Lines(versions))) => {
                if let Err(error) = versions.compare(source, version, &mut entries) {
                    self.unreadable.push(error);
                    self.sources.remove(name);
                }
            }
            Some((_, Recorded::Records(kept))) => {
                entries.by_ref().for_each(|entry| kept.note(entry))
            }
            None if name == writers::CONTEXT => self.context.extend(&mut entries),
            None => {}
        }
        entries.for_each(drop);
    }

    /// Adds what is new to `turn`, and gives the sources' failures. A half-written last line is taken only
    /// if the session `is_closing`.
    pub(crate) fn gather(
        mut self,
        turn: &mut Turn,
        context: Context,
        is_closing: bool,
    ) -> Result<Vec<Error>> {
        for (source, recorded) in self.sources.into_values() {
            let gathered = match recorded {
                Recorded::Lines(it) => {
                    it.gather(source, turn, &self.erased, self.extent, is_closing)
                }
                Recorded::Records(it) => it.gather(source, turn, &self.erased, self.extent),
            };
            match gathered {
                Err(error) if error.kind() == ErrorKind::Source => self.unreadable.push(error),
                gathered => gathered?,
            }
        }
        // Context alone starts no session.
        if let Some(context) =
            context.after(&self.context).filter(|_| turn.goes_on() || !turn.is_empty())
        {
            turn.push_own(writers::CONTEXT, &context.line()?)?;
        }
        Ok(self.unreadable)
    }
}
