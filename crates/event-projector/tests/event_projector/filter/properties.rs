//! Random sessions, judged by what their generator knows of each line and not by parsing it.

use std::collections::HashMap;

use event_projector::{FilterOptions, LineFilter, ProjectorOptions};
use proptest::prelude::*;
use proptest::sample::select;
use serde_json::json;

use super::lines::*;
use super::run;
use crate::twin::Twin;

const STREAMS: usize = 7;

fn snapshot(stream: usize, text: &str) -> String {
    match stream {
        0 => pi("thinking", text),
        1 => pi_tool("tool_execution_update", "c", text),
        2 => acp("c", None, text),
        3 => opencode("c", json!({"text": text}), delta(text)),
        4 => harn("c", text),
        _ => vtcode("item.updated", json!({"id": stream.to_string(), "text": text})),
    }
}

fn ending(stream: usize) -> String {
    match stream {
        0 => line(json!({"type": "message_end"})),
        1 => pi_tool("tool_execution_end", "c", ""),
        2 => acp("c", Some("completed"), ""),
        3 => line(json!({"type": "session.idle", "properties": {"sessionID": "s"}})),
        4 => line(json!({"type": "session_closed", "session_id": "s"})),
        _ => item_done(&stream.to_string()),
    }
}

#[derive(Debug, Clone)]
enum Change {
    Grow(&'static str),
    Shrink,
    Metadata,
    End,
    Noise(&'static str),
}

#[derive(Debug, Clone)]
struct Line {
    bytes: String,
    stream: Option<usize>,
    /// A snapshot's text and metadata.
    snapshot: Option<(String, bool)>,
}

fn session() -> impl Strategy<Value = Vec<Line>> {
    let change = prop_oneof![
        14 => select(&["", "a", "b", "\n", "\"", "\\", "é", "😀", "\u{1}", "words "][..]).prop_map(Change::Grow),
        3 => select(vec![Change::Shrink, Change::Metadata, Change::End]),
        1 => select(&["\n", "{}\n", "{\"torn\n", ": ping\n"][..]).prop_map(Change::Noise),
    ];
    let steps = prop::collection::vec((0..STREAMS, prop::collection::vec(change, 1..6)), 0..16);
    steps.prop_map(|steps| {
        let mut sources = vec![("start".to_owned(), false); STREAMS];
        let mut lines = Vec::new();
        for (stream, changes) in steps {
            let (text, flag) = &mut sources[stream];
            lines.extend(changes.into_iter().map(|change| {
                match change {
                    Change::Grow(more) => text.push_str(more),
                    Change::Shrink => drop(text.pop()),
                    Change::Metadata => *flag ^= true,
                    Change::End => {
                        return Line {
                            bytes: ending(stream),
                            stream: Some(stream),
                            snapshot: None,
                        };
                    }
                    Change::Noise(noise) => {
                        return Line { bytes: noise.into(), stream: None, snapshot: None };
                    }
                }
                let bytes = with(&snapshot(stream, text), &format!("\"flag\":{flag}"));
                Line { bytes, stream: Some(stream), snapshot: Some((text.clone(), *flag)) }
            }));
        }
        lines
    })
}

fn check_nothing_lost(input: &[Line], options: FilterOptions) {
    let bytes: Vec<_> = input.iter().map(|line| line.bytes.as_bytes()).collect();
    let known: HashMap<_, _> = bytes.iter().copied().zip(input).collect();
    let output: Vec<_> = run(LineFilter::with_options(options), &bytes)
        .iter()
        .map(|kept| known[&kept[..]])
        .collect();
    let is_plain = |line: &&Line| line.snapshot.is_none();
    let plain_bytes = |line: &Line| is_plain(&line).then(|| line.bytes.clone());
    assert!(
        input.iter().filter_map(plain_bytes).eq(output.iter().copied().filter_map(plain_bytes))
    );

    for stream in (0..STREAMS).map(Some) {
        let seen: Vec<_> = input.iter().filter(|line| line.stream == stream).collect();
        let kept: Vec<_> = output.iter().copied().filter(|line| line.stream == stream).collect();
        for (seen, kept) in seen.split(is_plain).zip(kept.split(is_plain)) {
            let mut in_order = seen.iter();
            assert!(kept.iter().all(|kept| in_order.any(|seen| seen.bytes == kept.bytes)));
            assert_eq!(seen.last().map(|line| &line.bytes), kept.last().map(|line| &line.bytes));
            for (text, flag) in seen.iter().flat_map(|line| &line.snapshot) {
                let mut kept = kept.iter().flat_map(|line| &line.snapshot);
                assert!(kept.any(|(longer, other)| longer.starts_with(text) && other == flag));
            }
        }
    }
}

proptest! {
    #![proptest_config(crate::seeded(96))]

    #[test]
    fn nothing_is_lost_wherever_the_input_is_cut(
        input in session(),
        max_streams in select(&[1, 3, 1024][..]),
        max_held_bytes in select(&[0, 400, 1 << 20][..]),
    ) {
        for len in 0..=input.len() {
            let limits = ProjectorOptions::new().max_streams(max_streams);
            check_nothing_lost(&input[..len], FilterOptions::new().projector(limits).max_held_bytes(max_held_bytes));
        }
    }

    #[test]
    fn a_line_is_kept_at_once_exactly_when_the_twin_keeps_it(input in session()) {
        let (mut filter, mut twin) = (LineFilter::default(), Twin::new(1024, 1024));
        for line in &input {
            let call = format!("{:?}", line.stream);
            let expected = match &line.snapshot {
                Some((text, flag)) => twin.snapshot("", &call, text.as_bytes(), &[u8::from(*flag)]),
                None => {
                    twin.end_stream(String::new(), call);
                    true
                }
            };
            let last = filter.push(line.bytes.as_bytes()).last();
            prop_assert_eq!(last.as_deref(), expected.then_some(line.bytes.as_bytes()));
        }
    }

    #[test]
    fn any_text_may_be_cut_at_any_utf16_unit(units in prop::collection::vec(select(&[0x61, 0x22, 0x7ff, 0xffff, 0xd83d, 0xdbff, 0xdc00, 0xde00][..]), 1..20)) {
        // As JavaScript writes it: whole pairs as they are, and lone halves escaped.
        let spell = |len: usize| -> String {
            let tail: String = char::decode_utf16(units[..len].iter().copied())
                .map(|unit| unit.map_or_else(|half| format!("\\u{:x}", half.unpaired_surrogate()), |c| c.to_string().replace('"', "\\\"")))
                .collect();
            item("a", &("x".repeat(64) + &tail))
        };
        let lines: Vec<_> = (0..=units.len()).map(spell).collect();
        super::check(&lines, &[0, units.len()]);
    }
}

proptest! {
    #![proptest_config(crate::seeded(256))]

    /// Lines that are alike byte for byte take a shortcut, which a change of spacing rules out.
    #[test]
    fn spacing_changes_no_decision(
        steps in prop::collection::vec((
            select(&["a", "n", r"\n", r"\\", r"\ud83d", r"\ude00", "é"][..]),
            prop::option::weighted(0.2, select(&["", "a", "n", "elsewhere"][..])),
            prop::bool::weighted(0.05),
            prop::bool::weighted(0.05),
        ), 1..24)
    ) {
        let (mut text, mut settled) = ("x".repeat(40), 40);
        let alike: Vec<_> = (0..).zip(steps).map(|(time, (piece, delta, flag, rewritten))| {
            if rewritten {
                text.truncate(settled);
            }
            settled = text.len();
            text += piece;
            let (delta, part) = (delta.unwrap_or(piece), format!(r#""id":"p","sessionID":"s","text":"{text}""#));
            format!(r#"{{"type":"message.part.updated","properties":{{"delta":"{delta}","flag":{flag},"part":{{{part}}},"time":{time}}}}}"#) + "\n"
        }).collect();
        let spaced: Vec<_> = (alike.iter().enumerate()).map(|(at, line)| " ".repeat(at % 2) + line).collect();
        let kept = |lines: &[String]| super::positions(LineFilter::default(), lines);
        prop_assert_eq!(kept(&alike), kept(&spaced));
    }
}
