use std::collections::HashMap;

use event_projector::{Event, Projector, ProjectorOptions, Snapshot, StreamId};
use proptest::prelude::*;
use proptest::sample::select;

use crate::twin::Twin;

const CALL: StreamId<'_> = StreamId::new("s", "c");

fn text(content: &str) -> Event<'_> {
    Snapshot::text(CALL, content).into()
}

fn of<'a>(session: &'a str, call: &'a str) -> Event<'a> {
    Snapshot::text(StreamId::new(session, call), "same").into()
}

/// `K` for each event that is kept, `-` for each that is dropped.
fn decisions(options: ProjectorOptions, events: &[Event<'_>]) -> String {
    let mut projector = Projector::with_options(options);
    events.iter().map(|&event| if projector.observe(event).is_keep() { 'K' } else { '-' }).collect()
}

#[track_caller]
fn check(events: &[Event<'_>], expected: &str) {
    assert_eq!(decisions(ProjectorOptions::new(), events), expected);
}

#[test]
fn keeps_the_first_snapshot_and_each_mark() {
    check(
        &["", "", "a", "ab", "abc", "abc", "abcd", "abcdefghi", "abcdefghij"].map(text),
        "K-KK--KK-",
    );
}

#[test]
fn restarts_on_anything_but_an_extension() {
    check(&["abcd", "abcdef", "abcde", "abcdX", "abcdYz", "abcdYzz"].map(text), "K-KKK-");
}

#[test]
fn restarts_on_another_representation_name_or_metadata() {
    let plain = Snapshot::text(CALL, "abcd");
    for other in [Snapshot::json(CALL, "abcd"), plain.name("x"), plain.metadata("x")] {
        check(&[plain, other, other, plain].map(Event::from), "KK-K");
    }
    let shifted = [plain.name("ab"), plain.name("a").metadata("b"), plain.metadata("ab")];
    check(&shifted.map(Event::from), "KKK");
}

#[test]
fn notices_a_change_in_metadata_of_any_length() {
    for len in [1, 253, 254, 255, 256, 4095, 4096, 70_000] {
        let (a, b) = ("a".repeat(len), "a".repeat(len - 1) + "b");
        check(&[&a, &a, &b].map(|bytes| Snapshot::text(CALL, "x").metadata(bytes).into()), "K-K");
    }
}

#[test]
fn notices_a_changed_byte_on_either_side_of_a_hashing_boundary() {
    let content: Vec<u8> = (0..=250).cycle().take(16_000).collect();
    for (before, after) in
        [(4096, 4097), (4097, 8191), (8192, 8192), (8193, 12_288), (9000, 16_000)]
    {
        let first = Snapshot::text(CALL, &content[..before]).into();
        check(&[first, Snapshot::text(CALL, &content[..after]).into()], "K-");
        for at in [0, 4095, 4096, 8191, 8192, before - 1].into_iter().filter(|&at| at < before) {
            let mut changed = content[..after].to_vec();
            changed[at] ^= 1;
            check(&[first, Snapshot::text(CALL, &changed).into()], "KK");
        }
    }
}

#[test]
fn endings_forget_only_their_own_streams() {
    let (a, b, c) = (of("s", "a"), of("s", "b"), of("sa", ""));
    check(&[a, b, c, Event::EndStream(StreamId::new("s", "a")), a, b, c], "KKKKK--");
    check(&[a, b, c, Event::EndSession("s"), a, b, c], "KKKKKK-");
    check(&[a, Event::DisplayOnly, Event::Other, a], "K-K-");
}

#[test]
fn evicts_the_least_recently_observed() {
    let (a, b, c) = (of("s", "a"), of("s", "b"), of("s", "c"));
    for options in [ProjectorOptions::new().max_streams(2), ProjectorOptions::new().max_id_bytes(4)]
    {
        assert_eq!(decisions(options, &[a, b, a, c, a, b]), "KK-K-K");
    }
    assert_eq!(decisions(ProjectorOptions::new().max_streams(0), &[a, a]), "KK");
}

#[test]
fn the_default_limits_are_exact() {
    let calls: Vec<_> = (0..1025).map(|call| call.to_string()).collect();
    for (count, second_turn) in [(1024, "-"), (1025, "K")] {
        let turn: Vec<_> = calls[..count].iter().map(|call| of("s", call)).collect();
        check(&turn.repeat(2), &("K".repeat(count) + &second_turn.repeat(count)));
    }
    let long = "x".repeat(256 << 10);
    let (small, fits, too_long) = (of("s", "a"), of("", &long), of("s", &long));
    check(&[small, too_long, too_long, small, fits, fits, small], "KKK-K-K");
}

#[test]
fn counts_events_and_keeps_under_twice_the_final_size() {
    let content = "x".repeat(4096);
    let mut projector = Projector::new();
    for event in
        (1..=4096).map(|len| text(&content[..len])).chain([Event::Other, Event::DisplayOnly])
    {
        let _ = projector.observe(event);
    }
    let counts = projector.counts();
    assert_eq!((counts.events_seen, counts.events_kept), (4098, 14));
    assert_eq!((counts.bytes_seen, counts.bytes_kept), (4096 * 4097 / 2, 8191));
}

#[test]
fn a_tracked_stream_needs_no_allocation() {
    let content = "x".repeat(20_000);
    let mut projector = Projector::new();
    let _ = projector.observe(text(""));
    let used = allocation_counter::measure(|| {
        for len in [1, 1, 3, 5000, 20_000, 7] {
            let _ = projector.observe(text(&content[..len]));
        }
    });
    assert_eq!(used.count_total, 0);
}

#[derive(Debug, Clone)]
enum Change {
    Grow(usize),
    Shrink(usize),
    Flip(usize),
    Representation,
    Name,
    Metadata,
    EndStream,
    EndSession,
}

fn change() -> impl Strategy<Value = Change> {
    prop_oneof![
        12 => (0..4usize).prop_map(Change::Grow),
        4 => select(&[1000, 4090, 4095, 4096][..]).prop_map(Change::Grow),
        1 => (1..5usize).prop_map(Change::Shrink),
        1 => any::<usize>().prop_map(Change::Flip),
        2 => select(vec![Change::Representation, Change::Name, Change::Metadata]),
        2 => select(vec![Change::EndStream, Change::EndSession]),
    ]
}

#[derive(Default)]
struct Source {
    content: Vec<u8>,
    parsed: bool,
    named: bool,
    audited: bool,
}

proptest! {
    #![proptest_config(crate::seeded(256))]

    #[test]
    fn decides_as_the_plain_twin(
        max_streams in 0..10usize,
        max_id_bytes in 0..24usize,
        steps in prop::collection::vec((select(&["a", "ab", ""][..]), select(&["b", "", "long"][..]), change()), 0..200),
    ) {
        let options = ProjectorOptions::new().max_streams(max_streams).max_id_bytes(max_id_bytes);
        let (mut ours, mut twin) = (Projector::with_options(options), Twin::new(max_streams, max_id_bytes));
        let mut sources = HashMap::<_, Source>::new();
        for (session, call, change) in steps {
            let stream = StreamId::new(session, call);
            let Source { content, parsed, named, audited } = sources.entry(stream).or_default();
            let len = content.len();
            match change {
                Change::Grow(by) => content.resize(len + by, len as u8),
                Change::Shrink(by) => content.truncate(len.saturating_sub(by)),
                Change::Flip(at) => content.iter_mut().skip(at % len.max(1)).take(1).for_each(|byte| *byte ^= 1),
                Change::Representation => *parsed ^= true,
                Change::Name => *named ^= true,
                Change::Metadata => *audited ^= true,
                Change::EndStream => {
                    twin.end_stream(session.into(), call.into());
                    prop_assert!(ours.observe(Event::EndStream(stream)).is_keep());
                    continue;
                }
                Change::EndSession => {
                    twin.end_session(session);
                    prop_assert!(ours.observe(Event::EndSession(session)).is_keep());
                    continue;
                }
            }
            let snapshot = if *parsed { Snapshot::json(stream, content) } else { Snapshot::text(stream, content) };
            let snapshot = snapshot.name(if *named { "x" } else { "" }).metadata(if *audited { "x" } else { "" });
            let expected = twin.snapshot(session, call, content, &[*parsed, *named, *audited].map(u8::from));
            prop_assert_eq!(ours.observe(snapshot).is_keep(), expected);
            prop_assert_eq!(ours.tracked_streams(), twin.len());
        }
    }
}
