//! The line filter: its scanner agrees with serde_json, and it only ever leaves out whole lines.
#![no_main]

use std::collections::HashMap;

use event_projector::{DialectRules, FilterOptions, Json, LineEvent, LineFilter};
use evidence_fuzz::lines;
use serde::de::IgnoredAny;
use serde_json::Value;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    lines(input).for_each(scanner_agrees);

    let (mut filter, mut kept) = (LineFilter::default(), Vec::new());
    for line in lines(input) {
        kept.extend(filter.push(line));
    }
    kept.extend(filter.release_held());
    let mut unused = HashMap::<_, u64>::new();
    lines(input).for_each(|line| *unused.entry(line).or_default() += 1);
    for line in &kept {
        *unused.get_mut(&**line).filter(|count| **count > 0).expect("a line of the input") -= 1;
    }
    assert_eq!(filter.counts().lines_thinned, unused.values().sum::<u64>());

    let mut copied = Vec::new();
    LineFilter::default().copy(input, &mut copied).unwrap();
    assert_eq!(copied, kept.concat());
});

fn scanner_agrees(line: &[u8]) {
    // Other lines may be the framing of server-sent events.
    let Some(text) = str::from_utf8(line).ok().filter(|text| text.starts_with(['{', '[', '"']))
    else {
        return;
    };
    let twin = Twin(serde_json::from_str(text).ok());
    let mut filter = LineFilter::with_options(FilterOptions::new().rules(twin));
    let is_json = serde_json::from_str::<IgnoredAny>(text).is_ok();
    assert_eq!(filter.push(line).damage().is_none(), is_json);
}

/// What serde_json read, unless it met half a surrogate pair, a huge number or deep nesting.
struct Twin(Option<Value>);

impl DialectRules for Twin {
    fn read<'a>(&self, line: Json<'a>) -> Option<LineEvent<'a>> {
        compare(line, self.0.as_ref()?);
        None
    }
}

fn compare(ours: Json<'_>, theirs: &Value) {
    match theirs {
        Value::Object(members) => {
            members.iter().for_each(|(key, value)| compare(ours.get(key), value));
        }
        Value::Array(elements) => {
            assert_eq!(ours.elements().count(), elements.len());
            ours.elements().zip(elements).for_each(|(ours, theirs)| compare(ours, theirs));
        }
        Value::String(text) => assert!(ours.is(text) && ours.as_str().as_deref() == Some(text)),
        word => assert_eq!(&serde_json::from_str::<Value>(ours.source()).unwrap(), word),
    }
}
