//! Fails, and then kills, the real command at each call that changes the disk.

mod attempt;
mod order;
mod scenarios;
mod trace;

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::process::ExitCode;
use std::sync::Mutex;

use anyhow::{Context, Result, ensure};

use self::attempt::{Attempt, Fault, Point, Reach};
use self::scenarios::{SCENARIOS, Scenario};
use crate::scene::Scene;
use crate::{cargo, files, table};

/// A call that is made more often than this, such as the write of each page of a large log, is sampled.
const MOST_POINTS_OF_A_CALL: usize = 64;
const SAMPLES: usize = 12;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Run only the scenarios whose name contains this
    #[arg(long, value_name = "NAME", default_value = "")]
    only: String,
    /// List the errors that ended in exit 0 because they were made good
    #[arg(long)]
    verbose: bool,
}

#[derive(Default)]
struct Tally {
    errors: usize,
    kills: usize,
    publications: usize,
    made_good: Vec<String>,
    failures: Vec<String>,
}

pub(crate) fn run(args: &Args) -> Result<ExitCode> {
    let evidence = cargo::build_evidence()?;
    let wanted: Vec<_> = SCENARIOS.iter().filter(|it| it.name.contains(&args.only)).collect();
    ensure!(!wanted.is_empty(), "no scenario matches {:?}", args.only);

    let (waiting, done) = (Mutex::new(wanted.into_iter().enumerate()), Mutex::new(Vec::new()));
    let next = || waiting.lock().expect("a worker panicked").next();
    std::thread::scope(|scope| {
        // Much of the time goes to waiting for the disk.
        for _ in 0..2 * std::thread::available_parallelism().map_or(1, usize::from) {
            scope.spawn(|| {
                while let Some((index, scenario)) = next() {
                    let mut tally = Tally::default();
                    if let Err(error) = explore(scenario, &evidence, &mut tally) {
                        tally.failures.push(format!("with no fault: {error:#}"));
                    }
                    done.lock().expect("a worker panicked").push((index, scenario.name, tally));
                }
            });
        }
    });
    let mut done = done.into_inner().expect("a worker panicked");
    done.sort_by_key(|(index, ..)| *index);

    let row = |(_, name, it): &(_, &str, Tally)| {
        let counts = [it.errors, it.kills, it.made_good.len(), it.publications, it.failures.len()];
        let [a, b, c, d, e] = counts.map(|count| count.to_string());
        [(*name).to_owned(), a, b, c, d, e]
    };
    let header = ["scenario", "errors", "kills", "made good", "publications", "failed"];
    table::print(header, &done.iter().map(row).collect::<Vec<_>>());
    let (mut points, mut failed) = (0, 0);
    for (_, name, tally) in &done {
        for error in tally.made_good.iter().filter(|_| args.verbose) {
            println!("made good: {name}: {error}");
        }
        tally.failures.iter().for_each(|failure| println!("FAILED {name}: {failure}"));
        points += tally.errors + tally.kills;
        failed += tally.failures.len();
    }
    println!("{points} points tried, {failed} failed");
    Ok(if failed == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn explore(scenario: &Scenario, evidence: &Path, tally: &mut Tally) -> Result<()> {
    // Every attempt has the same path, since a recorded file is known by its path.
    let scratch = tempfile::tempdir()?;
    let root = scratch.path().canonicalize()?;
    let (scene, prepared) = (Scene { evidence, folder: root.join("scene") }, root.join("prepared"));
    fs::create_dir(&scene.folder)?;
    (scenario.prepare)(&scene).context("cannot prepare")?;
    files::copy_tree(&scene.folder, &prepared)?;
    let attempt = |reach, point| {
        fs::remove_dir_all(&scene.folder)?;
        files::copy_tree(&prepared, &scene.folder)?;
        Attempt::make(&scene, scenario, reach, point)
    };

    let clean = attempt(Reach::EveryThread, None)?;
    ensure!(clean.succeeded, "the command failed: {}", clean.stderr);
    tally.publications = order::check(&clean.calls, &scene.folder)?;
    (scenario.is_done)(&scene, &clean)?;

    for &reach in scenario.reaches {
        let calls = attempt(reach, None)?.calls;
        for call in calls.iter().map(|call| call.name.as_str()).collect::<BTreeSet<_>>() {
            let count = trace::most_by_one_thread(&calls, call);
            let step = if count > MOST_POINTS_OF_A_CALL { count / SAMPLES } else { 1 };
            for fault in Fault::ALL {
                for nth in (1..=count).step_by(step) {
                    let point = Point { call: call.to_owned(), nth, fault };
                    tally.add(&scene, scenario, &attempt(reach, Some(point))?);
                }
            }
        }
    }
    ensure!(tally.errors > 0 && tally.kills > 0, "strace injected no fault");
    Ok(())
}

impl Tally {
    fn add(&mut self, scene: &Scene<'_>, scenario: &Scenario, attempt: &Attempt) {
        // How entries fall into commits varies, so a run may make fewer calls than the first did.
        let Some((fault, place)) = attempt.struck() else { return };
        *(if fault == Fault::Kill { &mut self.kills } else { &mut self.errors }) += 1;
        match judge(scene, scenario, attempt) {
            Ok(()) => self.made_good.extend(attempt.succeeded.then_some(place)),
            Err(error) => self.failures.push(format!("{place}: {error:#}")),
        }
    }
}

fn judge(scene: &Scene<'_>, scenario: &Scenario, attempt: &Attempt) -> Result<()> {
    ensure!(!attempt.stderr.contains("panicked"), "{}", attempt.stderr);
    if attempt.succeeded {
        ensure!(trace::only_harmless_calls_failed(&attempt.calls), "the error ended in exit 0");
        return (scenario.is_done)(scene, attempt).context("after exit 0");
    }
    (scenario.recovers)(scene, attempt)
}
