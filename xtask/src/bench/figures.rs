//! The table.

use std::time::Duration;

use serde::Deserialize;

use crate::table;

const MIB: f64 = (1 << 20) as f64;

#[derive(Deserialize)]
pub(super) struct Scenario {
    pub(super) name: String,
    /// Ours first. The others are compared with it.
    pub(super) contenders: Vec<Contender>,
    /// The target and how it went, if there is one.
    #[serde(default)]
    pub(super) verdict: String,
}

#[derive(Deserialize)]
pub(super) struct Contender {
    pub(super) name: String,
    pub(super) seconds: f64,
    pub(super) work: Option<Work>,
    pub(super) peak_bytes: Option<u64>,
}

/// What one iteration gets through, as criterion stores it.
#[derive(Clone, Copy, Deserialize)]
pub(super) enum Work {
    #[serde(alias = "BytesDecimal")]
    Bytes(u64),
    Elements(u64),
    ElementsAndBytes {
        elements: u64,
    },
}

impl Contender {
    /// Units of work a second, and whether they are bytes.
    fn rate(&self) -> Option<(f64, bool)> {
        self.work.map(|work| match work {
            Work::Bytes(bytes) => (bytes as f64 / self.seconds, true),
            Work::Elements(elements) | Work::ElementsAndBytes { elements } => {
                (elements as f64 / self.seconds, false)
            }
        })
    }

    /// By rate where both have one, as a slow contender may have been given less to do.
    fn times_as_fast_as(&self, other: &Self) -> f64 {
        match (self.rate(), other.rate()) {
            (Some((own, unit)), Some((others, same))) if unit == same => own / others,
            _ => other.seconds / self.seconds,
        }
    }
}

pub(super) fn print(scenarios: &[&Scenario]) {
    let header = ["scenario", "contender", "median", "rate", "peak", "ratio", "target"];
    table::print(header, &scenarios.iter().flat_map(|it| rows(it)).collect::<Vec<_>>());
    println!("\nA ratio is the speed of the scenario's first contender over this one's.");
}

fn rows(scenario: &Scenario) -> impl Iterator<Item = [String; 7]> {
    scenario.contenders.iter().enumerate().map(|(index, contender)| {
        let rate = contender.rate().map(|(rate, is_bytes)| match is_bytes {
            true => format!("{:.1} MiB/s", rate / MIB),
            false => format!("{rate:.0}/s"),
        });
        let ratio = scenario.contenders[0].times_as_fast_as(contender);
        [
            (index == 0).then(|| scenario.name.clone()),
            Some(contender.name.clone()),
            Some(format!("{:.2?}", Duration::from_secs_f64(contender.seconds))),
            rate,
            contender.peak_bytes.map(|bytes| format!("{:.1} MiB", bytes as f64 / MIB)),
            (index > 0).then(|| format!("{ratio:.2}x")),
            (index == 0).then(|| scenario.verdict.clone()),
        ]
        .map(Option::unwrap_or_default)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ratios_compare_rates_where_the_work_differs() {
        let contender =
            |seconds, work| Contender { name: String::new(), seconds, work, peak_bytes: None };
        let contenders = vec![
            contender(2.0, Some(Work::Elements(100))),
            contender(1.0, Some(Work::Elements(10))),
            contender(1.0, None),
        ];
        let scenario = Scenario { name: String::new(), contenders, verdict: String::new() };
        assert_eq!(
            rows(&scenario).map(|row| row[5].clone()).collect::<Vec<_>>(),
            ["", "5.00x", "0.50x"]
        );
    }
}
