//! `evidence list`.

mod filter;
mod table;

use std::cmp::Reverse;
use std::io::Write;
use std::path::PathBuf;

use agent_transcript::{Summary, Time};
use anyhow::Result;
use serde::Serialize;

use self::filter::Filter;
use super::show::screen::ScreenArgs;
use super::show::steps::{self, Tally};
use crate::exit::Exit;
use crate::target::{CheckArgs, Checks, Place, Standing};
use crate::{output, parallel};

/// List sessions, the newest first
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  evidence list
  evidence list --folder . --since 7d
  evidence list sessions/ --agent codex --json")]
pub(crate) struct Args {
    /// Sessions, folders of them, or agents' own files [default: the store]
    #[arg(value_name = "TARGET")]
    targets: Vec<PathBuf>,
    #[command(flatten)]
    filter: Filter,
    /// One session a line, as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    checks: CheckArgs,
    #[command(flatten)]
    screen: ScreenArgs,
}

/// What a row rests on.
#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
enum Evidence {
    Verified,
    NotSealed,
    NotEvidence,
    Fails,
}

#[derive(Serialize)]
struct Row {
    session_id: Option<String>,
    path: String,
    #[serde(flatten)]
    summary: Summary,
    evidence: Evidence,
    rewritten: Option<bool>,
    withheld: bool,
    #[serde(skip)]
    label: String,
}

impl Args {
    pub(crate) fn run(self) -> Result<Exit> {
        let checks = self.checks.load()?;
        let (places, mut errors) = steps::locate_each(&self.targets);
        let (mut rows, mut tally) = (Vec::new(), Tally::default());
        parallel::in_order(
            &places,
            |place| read(place, &checks),
            |read| match read {
                Ok((row, standing)) if self.filter.passes(&row.summary) => {
                    tally.add(&standing, row.withheld);
                    rows.push(row);
                }
                Ok(_) => {}
                Err(error) => errors.push(error),
            },
        );
        rows.sort_by_key(|row| Reverse(row.summary.started.as_ref().map(Time::unix_millis)));

        let mut out = self.screen.open();
        let written = match self.json {
            true => rows
                .iter()
                .try_for_each(|row| Ok(out.write_all(output::json_line(row)?.as_bytes())?)),
            false if rows.is_empty() => Ok(()),
            false => table::print(&rows, &mut out),
        };
        out.finish(written)?;
        if rows.is_empty() && errors.is_empty() && !self.json {
            output::note("there is no such session");
        }
        tally.state();
        // Evidence that fails is the graver news.
        let exits: Vec<_> = errors.iter().map(Exit::after).collect();
        Ok(exits.into_iter().min_by_key(|exit| exit.code()).unwrap_or(Exit::Holds))
    }
}

fn read(place: &Place, checks: &Checks) -> Result<(Row, Standing)> {
    let opened = place.open(checks)?;
    let row = Row {
        summary: steps::read(&opened, false, |_| Ok(()))?,
        session_id: opened.session_id.clone(),
        path: opened.path.to_string_lossy().into_owned(),
        evidence: match opened.standing {
            Standing::Verified { .. } => Evidence::Verified,
            Standing::NotSealed => Evidence::NotSealed,
            Standing::NotEvidence => Evidence::NotEvidence,
            Standing::Fails(_) => Evidence::Fails,
        },
        rewritten: opened.rewritten,
        withheld: opened.contents().is_some_and(|it| it.gaps().next().is_some()),
        label: steps::label(place),
    };
    Ok((row, opened.standing))
}
