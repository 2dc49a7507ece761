//! Runs jobs in child processes.

use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

pub(crate) const JOB_FLAG: &str = "--job";

/// What a contender took.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Measured {
    /// The median of its turns.
    pub time: Duration,
    /// The most that its whole process had resident in any turn, where the system tells.
    pub peak_bytes: Option<u64>,
}

pub(crate) fn take<J, const N: usize>(
    jobs: &[J; N],
    rounds: usize,
    mut run: impl FnMut(&J) -> Result<Measured>,
) -> Result<[Measured; N]> {
    jobs.iter().try_for_each(|job| run(job).map(drop))?;
    let mut turns = [const { Vec::new() }; N];
    for round in 0..rounds {
        // Each round starts with another contender, so that none always follows the same one.
        for index in (0..N).map(|turn| (round + turn) % N) {
            turns[index].push(run(&jobs[index])?);
        }
    }
    Ok(turns.map(summarise))
}

fn summarise(mut turns: Vec<Measured>) -> Measured {
    turns.sort_by_key(|turn| turn.time);
    let time = (turns[(turns.len() - 1) / 2].time + turns[turns.len() / 2].time) / 2;
    Measured { time, peak_bytes: turns.iter().filter_map(|turn| turn.peak_bytes).max() }
}

pub(crate) fn in_child(job: &impl Serialize) -> Result<Measured> {
    let request = serde_json::to_string(job)?;
    let output = Command::new(std::env::current_exe()?)
        .args([JOB_FLAG, &request])
        .stderr(Stdio::inherit())
        .output()
        .with_context(|| format!("cannot start the job {request}"))?;
    ensure!(output.status.success(), "the job {request} ended with {}", output.status);
    let answer = String::from_utf8_lossy(&output.stdout);
    serde_json::from_str(answer.lines().last().unwrap_or_default())
        .with_context(|| format!("the job {request} gave no measurement"))
}

pub(crate) fn serve<J: DeserializeOwned>(
    request: &str,
    job: impl FnOnce(J) -> Result<Duration>,
) -> Result<()> {
    let time = job(serde_json::from_str(request)?)?;
    println!("\n{}", serde_json::to_string(&Measured { time, peak_bytes: peak_bytes() })?);
    Ok(())
}

/// Unlike `getrusage`, this starts afresh at `exec`, so the parent's memory is not in it.
fn peak_bytes() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let kib = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.strip_suffix("kB"))?;
    Some(kib.trim().parse::<u64>().ok()? << 10)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn contenders_rotate_and_the_warm_up_does_not_count() {
        let mut order = String::new();
        let mut figures = [99, 99, 5, 20, 30, 1, 3, 10].into_iter();
        let [a, b] = take(&['a', 'b'], 3, |&job| {
            order.push(job);
            let figure = figures.next().unwrap();
            Ok(Measured { time: Duration::from_secs(figure), peak_bytes: Some(figure) })
        })
        .unwrap();
        assert_eq!(order, "ababbaab");
        assert_eq!((a.time.as_secs(), a.peak_bytes), (3, Some(5)));
        assert_eq!((b.time.as_secs(), b.peak_bytes), (20, Some(30)));
    }
}
