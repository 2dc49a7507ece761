mod copy;
mod damage;
mod dialects;
mod holding;
mod lines;
mod memory;
mod properties;
mod stamped;

use event_projector::{Dialect, LineFilter};

/// Everything that `filter` keeps of `lines`, to the end of the input.
fn run(mut filter: LineFilter, lines: &[impl AsRef<[u8]>]) -> Vec<Vec<u8>> {
    let mut kept: Vec<Vec<u8>> = Vec::new();
    for line in lines {
        kept.extend(filter.push(line.as_ref()).map(Vec::from));
    }
    kept.extend(filter.release_held().map(Vec::from));
    let counts = filter.counts();
    assert_eq!((counts.lines_seen, counts.lines_held), (lines.len() as u64, 0));
    assert_eq!(
        (counts.lines_kept, counts.bytes_kept),
        (kept.len() as u64, kept.concat().len() as u64)
    );
    kept
}

/// The kept lines as positions in `lines`. Of equal lines, each position is used once.
fn positions(filter: LineFilter, lines: &[impl AsRef<[u8]>]) -> Vec<usize> {
    let mut unused: Vec<_> = lines.iter().map(|line| Some(line.as_ref())).collect();
    let find = |kept: Vec<u8>| {
        let at = unused.iter().position(|&line| line == Some(&kept)).expect("a line of the input");
        unused[at] = None;
        at
    };
    run(filter, lines).into_iter().map(find).collect()
}

#[track_caller]
fn check(lines: &[impl AsRef<[u8]>], expected: &[usize]) {
    assert_eq!(positions(LineFilter::new(Dialect::Auto), lines), expected);
}
