//! Times contenders in turns within one run, and reports them against targets.
//!
//! A benchmark is one program with two halves. Its *plan* prepares data and names *jobs*. Each turn
//! of a job runs in a new copy of the program, so that its peak memory is its own and no contender
//! warms up another's heap.
//!
//! ```no_run
//! use measure::{Row, Target};
//!
//! #[derive(serde::Serialize, serde::Deserialize)]
//! enum Job { Ours, Theirs }
//!
//! fn main() -> std::process::ExitCode {
//!     measure::main(
//!         |run| {
//!             if run.wants("sort") {
//!                 let [ours, theirs] = run.take_turns([Job::Ours, Job::Theirs])?;
//!                 run.report(Row::new("sort", ours).theirs(theirs).target(Target::Speedup(1.5)))?;
//!             }
//!             Ok(())
//!         },
//!         |job| {
//!             let mut numbers: Vec<u32> = (0..1 << 20).rev().collect(); // Not timed.
//!             let ((), time) = measure::time(|| match job {
//!                 Job::Ours => numbers.sort_unstable(),
//!                 Job::Theirs => numbers.sort(),
//!             });
//!             anyhow::ensure!(numbers.is_sorted());
//!             Ok(time)
//!         },
//!     )
//! }
//! ```
//!
//! The program takes `--json` (a line for each row, in place of the table), `--only TEXT` (the
//! scenarios whose name holds it) and `--rounds N`. A missed target is a row, not a failure.

mod row;
mod table;
mod turns;

use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use serde::Serialize;
use serde::de::DeserializeOwned;

pub use crate::row::{Row, Target};
pub use crate::turns::Measured;

/// Runs `plan`; or, in a copy of the program that was started for one turn, runs `job`.
///
/// `job` returns the time of the part that counts, and should fail if that part's result is wrong.
pub fn main<J: DeserializeOwned>(
    plan: impl FnOnce(&mut Run) -> Result<()>,
    job: impl FnOnce(J) -> Result<Duration>,
) -> ExitCode {
    let args: Vec<String> = std::env::args().skip(1).collect();
    let done = match &args[..] {
        [flag, request] if flag == turns::JOB_FLAG => turns::serve(request, job),
        _ => Run::parse(&args).and_then(|mut run| {
            let planned = plan(&mut run);
            if !run.json {
                print!("{}", table::render(&run.rows));
            }
            planned
        }),
    };
    match done {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

/// Calls `work`, and gives its result with the time that it took.
pub fn time<T>(work: impl FnOnce() -> T) -> (T, Duration) {
    let start = Instant::now();
    let result = std::hint::black_box(work());
    (result, start.elapsed())
}

/// One run of a benchmark program.
#[derive(Debug)]
pub struct Run {
    json: bool,
    only: String,
    rounds: usize,
    rows: Vec<Row>,
}

impl Run {
    fn parse(args: &[String]) -> Result<Self> {
        let mut run = Self { json: false, only: String::new(), rounds: 5, rows: Vec::new() };
        let mut args = args.iter();
        while let Some(flag) = args.next() {
            let mut value = || args.next().with_context(|| format!("{flag} needs a value"));
            match flag.as_str() {
                "--json" => run.json = true,
                "--only" => run.only.clone_from(value()?),
                "--rounds" => {
                    let rounds = value()?.parse::<std::num::NonZero<usize>>();
                    run.rounds = rounds.context("--rounds needs a number above 0")?.get();
                }
                _ => bail!("unknown argument {flag:?}; try --json, --only TEXT or --rounds N"),
            }
        }
        Ok(run)
    }

    /// Whether this scenario was asked for. Check before preparing its data.
    pub fn wants(&self, scenario: &str) -> bool {
        scenario.contains(&self.only)
    }

    /// Runs every job once to warm the caches, then in turns for `--rounds` rounds.
    pub fn take_turns<J: Serialize, const N: usize>(&self, jobs: [J; N]) -> Result<[Measured; N]> {
        turns::take(&jobs, self.rounds, turns::in_child)
    }

    /// Runs a job just once: for a long one whose memory matters more than its time.
    pub fn once(&self, job: impl Serialize) -> Result<Measured> {
        turns::in_child(&job)
    }

    /// Adds a row to the output.
    pub fn report(&mut self, row: Row) -> Result<()> {
        if self.json {
            println!("{}", serde_json::to_string(&row.line())?);
        }
        self.rows.push(row);
        Ok(())
    }
}
