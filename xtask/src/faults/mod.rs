//! Fails the real command, kills it and cuts its power, at each call that changes the disk.

mod attempt;
mod dice;
mod disk;
mod explore;
mod order;
mod power_cut;
mod scenarios;
mod trace;

use std::process::ExitCode;
use std::sync::Mutex;

use anyhow::{Result, ensure};

use self::explore::{Tally, explore};
use self::scenarios::SCENARIOS;
use crate::{cargo, table};

/// Of one scenario. Many points tend to fail for one cause.
const FAILURES_SHOWN: usize = 20;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Run only the scenarios whose name contains this
    #[arg(long, value_name = "NAME", default_value = "")]
    only: String,
    /// Try every fault at every point, in place of a sample
    #[arg(long)]
    all: bool,
    /// What picks the sample, and the changes that a power cut loses
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// Try this `evidence` program, in place of building one
    #[arg(long, value_name = "FILE")]
    program: Option<std::path::PathBuf>,
    /// List the errors that ended in exit 0 because they were made good
    #[arg(long)]
    verbose: bool,
}

pub(crate) fn run(args: &Args) -> Result<ExitCode> {
    let evidence = match &args.program {
        Some(program) => std::path::absolute(program)?,
        None => cargo::build_evidence()?,
    };
    let wanted: Vec<_> = SCENARIOS.iter().filter(|it| it.name.contains(&args.only)).collect();
    ensure!(!wanted.is_empty(), "no scenario matches {:?}", args.only);

    let (waiting, done) = (Mutex::new(wanted.into_iter().enumerate()), Mutex::new(Vec::new()));
    let next = || waiting.lock().expect("a worker panicked").next();
    std::thread::scope(|scope| {
        // Some of the time goes to waiting for a live run to commit.
        for _ in 0..2 * std::thread::available_parallelism().map_or(1, usize::from) {
            scope.spawn(|| {
                while let Some((index, scenario)) = next() {
                    let tally = explore(scenario, &evidence, args);
                    for failure in tally.failures.iter().take(FAILURES_SHOWN) {
                        println!("FAILED {}: {failure}", scenario.name);
                    }
                    done.lock().expect("a worker panicked").push((index, scenario.name, tally));
                }
            });
        }
    });
    let mut done = done.into_inner().expect("a worker panicked");
    done.sort_by_key(|(index, ..)| *index);

    let row = |(_, name, it): &(_, &str, Tally)| {
        let counts = [it.errors, it.kills, it.cuts, it.made_good.len(), it.failures.len()];
        let [a, b, c, d, e] = counts.map(|count| count.to_string());
        [(*name).to_owned(), a, b, c, d, e]
    };
    let header = ["scenario", "errors", "kills", "power cuts", "made good", "failed"];
    table::print(header, &done.iter().map(row).collect::<Vec<_>>());
    let (mut points, mut failed) = (0, 0);
    for (_, name, tally) in &done {
        for error in tally.made_good.iter().filter(|_| args.verbose) {
            println!("made good: {name}: {error}");
        }
        points += tally.errors + tally.kills + tally.cuts;
        failed += tally.failures.len();
    }
    println!("{points} points tried with --seed {}, {failed} failed", args.seed);
    Ok(if failed == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
