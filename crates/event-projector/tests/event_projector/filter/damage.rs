use event_projector::{Damage, Dialect, LineFilter};
use proptest::prelude::*;
use proptest::sample::select;
use serde::de::IgnoredAny;

use super::check;
use super::lines::{item, pi};

/// Also checks that the line is kept and counted, and that the dialect makes no difference.
fn damage(line: &[u8]) -> Option<Damage> {
    let [auto, none] = [Dialect::Auto, Dialect::None].map(|dialect| {
        let mut filter = LineFilter::new(dialect);
        let kept = filter.push(line);
        let damage = kept.damage();
        assert_eq!(kept.collect::<Vec<_>>(), [line]);
        assert_eq!(filter.counts().lines_damaged, u64::from(damage.is_some()));
        damage
    });
    assert_eq!(auto, none);
    auto
}

#[test]
fn sound_lines_are_not_damaged() {
    let deep = "[{\"a\":".repeat(5000) + "1" + &"}]".repeat(5000);
    for line in [
        "",
        " \t",
        "\u{feff}",
        "\u{feff}{}",
        r#""\ud83d""#,
        "\"\u{2028}\x7f\"",
        "-0.1e+9",
        &deep,
        "data: {}",
        "data:{}",
        "data: [DONE]",
        "data:",
        "event: x",
        "id: 7",
        "retry: 10",
        ": ping",
    ] {
        for end in ["\n", "\r\n"] {
            assert_eq!(damage(format!("{line}{end}").as_bytes()), None, "{line}");
        }
    }
    assert_eq!(damage(b"{}"), None);
}

#[test]
fn damaged_lines_are_named() {
    for line in [
        r#"{"a":"b"#,
        "{}{}",
        "\0",
        "{}\0",
        "\"\0\"",
        "\"\t\"",
        ": \0",
        "plain text",
        "[1,]",
        "[1}",
        "01",
        r#"{"a"}"#,
        r#""\x""#,
        r#""\u12g4""#,
        "NaN",
        "data: {",
        "data: {}data: {}",
        &"[".repeat(5000),
    ] {
        assert_eq!(damage(format!("{line}\n").as_bytes()), Some(Damage::NotJson), "{line}");
    }
    for line in [&b"\"\xff\"\n"[..], b"\xff\xfe{\0}\0\n", b"\"\xed\xa0\xbd\"\n", b"\"\xc3"] {
        assert_eq!(damage(line), Some(Damage::NotUtf8));
    }
}

#[test]
fn every_character_is_judged_alike_at_every_offset_of_a_string() {
    for character in (0..=0x100).filter_map(char::from_u32) {
        for offset in 0..110 {
            let line =
                format!("\"{}{character}{}\"\n", "a".repeat(offset), "a".repeat(109 - offset));
            let is_sound = character >= ' ' && !matches!(character, '"' | '\\');
            assert_eq!(damage(line.as_bytes()).is_none(), is_sound, "{line:?}");
        }
    }
}

#[test]
fn damage_between_snapshots_does_not_stop_thinning() {
    check(
        &[item("a", "abcd"), item("a", "abcde"), "{\"torn\n".into(), item("a", "abcdef")],
        &[0, 2, 3],
    );
}

const TOKENS: &[&str] = &[
    "{", "}", "[", "]", ",", "\"a\":", "\"", "\\", "\\u", "d83d", "é", "0", "1", "-", ".", "e",
    "+", " ", "true", "null", "\"text\"", "[]", "{}",
];

proptest! {
    #![proptest_config(crate::seeded(8000))]

    #[test]
    fn agrees_with_serde_json_on_token_soup(tokens in prop::collection::vec(select(TOKENS), 0..7)) {
        for line in [format!("[{}]\n", tokens.concat()), format!("{{\"a\":{}}}\n", tokens.concat())] {
            prop_assert_eq!(damage(line.as_bytes()).is_none(), serde_json::from_str::<IgnoredAny>(&line).is_ok());
        }
    }

    #[test]
    fn agrees_with_serde_json_on_a_spoiled_snapshot(at in 1..300usize, cut in 0..4usize, token in select(TOKENS)) {
        let mut line = pi("text", "a\"b\n");
        let at = at % (line.len() - 5) + 1;
        line.replace_range(at..at + cut, token);
        prop_assert_eq!(damage(line.as_bytes()).is_none(), serde_json::from_str::<IgnoredAny>(&line).is_ok());
    }
}
