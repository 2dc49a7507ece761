//! One scenario's figures, and whether they meet its target.

use std::time::Duration;

use serde::Serialize;

use crate::turns::Measured;

/// What a scenario has to reach. It also decides what the row's ratio is.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Target {
    /// At least this many times as fast as theirs. The ratio is their time over ours.
    Speedup(f64),
    /// At least this share of the limit's speed. The ratio is its time over ours.
    ShareOfLimit(f64),
    /// At most this many times as long as a smaller job of ours. The ratio is our time over that.
    Growth {
        /// The largest ratio that meets the target.
        at_most: f64,
        /// The time of the smaller job.
        from: Duration,
    },
    /// A peak below this many MiB.
    PeakBelowMib(u64),
}

/// One scenario.
#[derive(Debug, Clone)]
#[must_use]
pub struct Row {
    scenario: String,
    ours: Measured,
    theirs: Option<Measured>,
    limit: Option<Measured>,
    target: Option<Target>,
}

/// A row as it is printed. `cargo xtask bench` reads this as JSON.
#[derive(Debug, Serialize)]
pub(crate) struct Line<'a> {
    pub(crate) scenario: &'a str,
    pub(crate) ours_seconds: f64,
    pub(crate) theirs_seconds: Option<f64>,
    pub(crate) limit_seconds: Option<f64>,
    pub(crate) ratio: Option<f64>,
    pub(crate) target: Option<String>,
    pub(crate) ours_peak_bytes: Option<u64>,
    pub(crate) theirs_peak_bytes: Option<u64>,
    /// False too if the figure that the target needs was not measured.
    pub(crate) met: Option<bool>,
}

impl Row {
    /// A row with only our figures.
    pub fn new(scenario: impl Into<String>, ours: Measured) -> Self {
        Self { scenario: scenario.into(), ours, theirs: None, limit: None, target: None }
    }

    /// Adds the original's figures.
    pub fn theirs(self, theirs: Measured) -> Self {
        Self { theirs: Some(theirs), ..self }
    }

    /// Adds the machine's limit, such as bare hashing or a bare scan.
    pub fn limit(self, limit: Measured) -> Self {
        Self { limit: Some(limit), ..self }
    }

    /// Sets the target.
    pub fn target(self, target: Target) -> Self {
        Self { target: Some(target), ..self }
    }

    pub(crate) fn line(&self) -> Line<'_> {
        let seconds = |measured: Measured| measured.time.as_secs_f64();
        let (ours, theirs, limit) =
            (seconds(self.ours), self.theirs.map(seconds), self.limit.map(seconds));
        let ratio = match self.target {
            Some(Target::ShareOfLimit(_)) => limit.map(|limit| limit / ours),
            Some(Target::Growth { from, .. }) => Some(ours / from.as_secs_f64()),
            _ => theirs.map(|theirs| theirs / ours),
        };
        let at_least = |least| ratio.is_some_and(|ratio| ratio >= least);
        let judge = |target| match target {
            Target::Speedup(least) => (format!(">= {least}x theirs"), at_least(least)),
            Target::ShareOfLimit(least) => (format!(">= {least}x limit"), at_least(least)),
            Target::Growth { at_most, .. } => {
                (format!("<= {at_most}x the time"), ratio.is_some_and(|ratio| ratio <= at_most))
            }
            Target::PeakBelowMib(mib) => {
                (format!("< {mib} MiB"), self.ours.peak_bytes.is_some_and(|peak| peak < mib << 20))
            }
        };
        let (target, met) = self.target.map(judge).unzip();
        Line {
            scenario: &self.scenario,
            ours_seconds: ours,
            theirs_seconds: theirs,
            limit_seconds: limit,
            ratio,
            target,
            ours_peak_bytes: self.ours.peak_bytes,
            theirs_peak_bytes: self.theirs.and_then(|theirs| theirs.peak_bytes),
            met,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn took(seconds: u64) -> Measured {
        Measured { time: Duration::from_secs(seconds), peak_bytes: Some(seconds << 20) }
    }

    #[test]
    fn each_target_is_met_on_one_side_only() {
        let row = Row::new("s", took(4)).theirs(took(8)).limit(took(1));
        let judge = |target| {
            let row = row.clone().target(target);
            (row.line().ratio.unwrap(), row.line().met.unwrap())
        };
        let from = Duration::from_secs(1);
        assert_eq!(judge(Target::Speedup(2.0)), (2.0, true));
        assert_eq!(judge(Target::Speedup(2.1)), (2.0, false));
        assert_eq!(judge(Target::ShareOfLimit(0.25)), (0.25, true));
        assert_eq!(judge(Target::ShareOfLimit(0.3)), (0.25, false));
        assert_eq!(judge(Target::Growth { at_most: 4.0, from }), (4.0, true));
        assert_eq!(judge(Target::Growth { at_most: 3.9, from }), (4.0, false));
        assert!(judge(Target::PeakBelowMib(5)).1 && !judge(Target::PeakBelowMib(4)).1);
    }

    #[test]
    fn a_target_without_its_figure_is_missed() {
        assert_eq!(Row::new("s", took(1)).target(Target::Speedup(0.0)).line().met, Some(false));
    }
}
