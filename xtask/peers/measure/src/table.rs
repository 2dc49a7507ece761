//! Rows as plain text.

use std::time::Duration;

use crate::row::Row;

const HEADER: [&str; 9] =
    ["scenario", "ours", "theirs", "limit", "ratio", "target", "our peak", "their peak", ""];

pub(crate) fn render(rows: &[Row]) -> String {
    let mut lines = vec![HEADER.map(str::to_owned)];
    lines.extend(rows.iter().map(cells));
    let width =
        |column: usize| lines.iter().map(|line| line[column].chars().count()).max().unwrap_or(0);
    let pad = |(column, cell): (usize, &String)| match column {
        0 => format!("{cell:<0$}", width(column)),
        _ => format!("  {cell:>0$}", width(column)),
    };
    let join = |line: &[String; 9]| line.iter().enumerate().map(pad).collect::<String>();
    lines.iter().map(|line| format!("{}\n", join(line).trim_end())).collect()
}

fn cells(row: &Row) -> [String; 9] {
    let line = row.line();
    let time = |seconds| format!("{:.2?}", Duration::from_secs_f64(seconds));
    let size = |bytes| format!("{:.1} MiB", bytes as f64 / f64::from(1 << 20));
    [
        Some(line.scenario.to_owned()),
        Some(time(line.ours_seconds)),
        line.theirs_seconds.map(time),
        line.limit_seconds.map(time),
        line.ratio.map(|ratio| format!("{ratio:.2}x")),
        line.target,
        line.ours_peak_bytes.map(size),
        line.theirs_peak_bytes.map(size),
        line.met.map(|met| if met { "met" } else { "MISSED" }.to_owned()),
    ]
    .map(Option::unwrap_or_default)
}
