//! Peaks count capacity, and count both buffers while one is being grown.

use std::io::{self, Read};

use allocation_counter::measure;
use event_projector::{FilterOptions, LineFilter};

use super::lines::{item, with};

const MIB: usize = 1 << 20;

#[test]
fn a_huge_line_of_any_shape_takes_at_most_three_times_its_size() {
    let len = 8 * MIB;
    let beside_snapshot = |value: String| with(&item("a", "abcd"), &format!(r#""x":{value}"#));
    let keys = |count: usize| (0..count).map(|key| format!(r#""\n{key}":0,"#)).collect::<String>();
    let escaped = |len: usize| format!(r"\\{}", "x".repeat(len));
    let pi = format!(
        r#"{{"type":"message_update","assistantMessageEvent":{{"type":"x_delta","contentIndex":0,"delta":"y{}"}},"message":{{"content":[{{"text":"{}"}}]}}}}"#,
        escaped(len / 2),
        escaped(len / 2),
    );
    for (shape, line) in [
        ("numbers", beside_snapshot(format!("[{}0]", "0,".repeat(len / 2)))),
        ("too many keys", beside_snapshot(format!(r#"{{{}"":0}}"#, keys(len / 13)))),
        (
            "keys and text",
            beside_snapshot(format!(r#"{{{}"":"{}"}}"#, keys(130_000), escaped(len))),
        ),
        ("nesting", beside_snapshot("[".repeat(len / 2) + &"]".repeat(len / 2))),
        ("unclosed nesting", "[".repeat(len) + "\n"),
        ("content", item("a", &escaped(len))),
        ("echo", pi + "\n"),
    ] {
        let mut filter = LineFilter::default();
        let used = measure(|| assert_eq!(filter.push(line.as_bytes()).len(), 1));
        assert!(used.bytes_max as usize <= 3 * line.len() + 12 * MIB, "{shape}: {used:?}");
        assert!(used.bytes_current as usize <= 5 * MIB, "{shape}: {used:?}");
    }
}

#[test]
fn held_lines_stay_within_their_cap() {
    let text = "x".repeat(20_000);
    let mut filter = LineFilter::with_options(FilterOptions::new().max_held_bytes(MIB));
    let used = measure(|| {
        for id in 0..300 {
            for len in [17_000, 18_000, 20_000] {
                filter.push(item(&id.to_string(), &text[..len]).as_bytes()).for_each(drop);
            }
        }
    });
    assert!(filter.counts().bytes_held as usize > MIB / 2);
    assert!(used.bytes_max as usize <= MIB + MIB / 8, "{used:?}");
}

#[test]
fn copying_an_endless_line_takes_bounded_memory() {
    let len = 100 * MIB as u64;
    let used = measure(|| {
        let counts = LineFilter::default().copy(io::repeat(b'x').take(len), io::sink()).unwrap();
        assert_eq!((counts.lines_kept, counts.bytes_kept), (1, len));
    });
    assert!(used.bytes_max as usize <= 25 * MIB, "{used:?}");
}

#[test]
fn a_line_that_no_dialect_claims_needs_no_allocation() {
    let line =
        b"{\"type\":\"stream_event\",\"event\":{\"index\":1,\"delta\":{\"text\":\"a\\nb\"}}}\n";
    let mut filter = LineFilter::default();
    filter.push(line).for_each(drop);
    assert_eq!(measure(|| assert_eq!(filter.push(line).len(), 1)).count_total, 0);
}
