use std::borrow::Cow;

use event_projector::{FilterOptions, LineFilter, ProjectorOptions};

use super::lines::{item, item_done, with};
use super::{check, positions};

fn items<const N: usize>(texts: [&str; N]) -> [String; N] {
    texts.map(|text| item("a", text))
}

#[test]
fn a_mark_replaces_the_held_line_and_a_restart_releases_it() {
    check(&items(["abcd", "abcde", "abcdefgh"]), &[0, 2]);
    check(&items(["abcd", "abcde", "abcdef", "abcd"]), &[0, 2, 3]);
}

#[test]
fn a_sliding_window_is_kept() {
    check(&items(["1234", "2345", "3456"]), &[0, 1, 2]);
}

#[test]
fn only_an_exact_repeat_of_a_kept_line_needs_no_release() {
    check(&items(["abcd", "abcd", "abcd"]), &[0]);
    check(&items(["abcd", "abcde", "abcde"]), &[0, 1]);
    check(&items(["abcd", r"\u0061bcd"]), &[0, 1]);
}

#[test]
fn lines_released_together_keep_their_order() {
    let lines = [
        ("a", "abcd"),
        ("b", "abcd"),
        ("c", "abcd"),
        ("c", "abcde"),
        ("a", "abcde"),
        ("b", "abcde"),
    ];
    let mut lines = lines.map(|(id, text)| item(id, text)).to_vec();
    lines.push(item_done("a").replace("item.completed", "thread.completed"));
    check(&lines, &[0, 1, 2, 3, 4, 5, 6]);
}

#[test]
fn eviction_and_the_memory_cap_release_early() {
    let lines =
        [item("a", "abcd"), item("a", "abcde"), item("b", "abcd"), item("b", "abcde"), "\n".into()];
    let kept = |options| positions(LineFilter::with_options(options), &lines);
    assert_eq!(kept(FilterOptions::new()), [0, 2, 4, 1, 3]);
    assert_eq!(
        kept(FilterOptions::new().projector(ProjectorOptions::new().max_streams(1))),
        [0, 1, 2, 4, 3]
    );
    assert_eq!(kept(FilterOptions::new().max_held_bytes(lines[1].len() * 3 / 2)), [0, 2, 1, 4, 3]);
    assert_eq!(kept(FilterOptions::new().max_held_bytes(0)), [0, 1, 2, 3, 4]);
}

#[test]
fn releasing_in_mid_stream_is_counted_and_thinning_resumes() {
    let lines = items(["abcd", "abcde", "abcdef"]);
    let mut filter = LineFilter::default();
    assert!(matches!(filter.push(lines[0].as_bytes()).next(), Some(Cow::Borrowed(_))));
    assert_eq!(filter.push(lines[1].as_bytes()).len() + filter.push(lines[2].as_bytes()).len(), 0);
    assert_eq!(filter.push(b"").len(), 0);
    let (counts, len) = (filter.counts(), lines[0].len() as u64);
    assert_eq!(
        [counts.lines_seen, counts.lines_kept, counts.lines_thinned, counts.lines_held],
        [3, 1, 1, 1]
    );
    assert_eq!(
        [counts.bytes_seen, counts.bytes_kept, counts.bytes_thinned, counts.bytes_held],
        [3 * len + 3, len, len + 1, len + 2]
    );
    assert_eq!(filter.release_held().collect::<Vec<_>>(), [lines[2].as_bytes()]);
    assert_eq!(filter.release_held().len(), 0);
    assert_eq!(lines.each_ref().map(|line| filter.push(line.as_bytes()).len()), [1, 0, 0]);
}

#[test]
fn nothing_is_glued_to_a_line_with_no_line_end() {
    for last in [item("a", "abcdef").trim_end(), "{\"torn", " ", "\u{feff}"] {
        check(&[&item("a", "abcd"), &item("a", "abcde"), last], &[0, 1, 2]);
    }
    // What follows is the rest of that line, however much it looks like a snapshot.
    check(&["x".into(), item("a", "abcd"), item("a", "abcd")], &[0, 1, 2]);
}

#[test]
fn a_bom_line_ends_key_order_and_escapes_do_not_stop_thinning() {
    let lines = [
        format!("\u{feff}{}", with(&item("a", "éabc"), r#""x":"é","y":2"#)),
        with(&item("a", r"\u00e9abcd"), r#""y":2, "\u0078":"\u00E9""#).replace('\n', "\r\n"),
        with(&item("a", "éabcde"), r#""x":"é","y":2"#),
    ];
    check(&lines, &[0, 2]);
}

#[test]
fn metadata_that_only_looks_alike_restarts() {
    let values = [
        "1",
        "1.0",
        r#""1""#,
        "[1]",
        "[[1]]",
        "[1,2]",
        "[12]",
        r#"["a","b"]"#,
        r#"["a\",\"b"]"#,
        "{}",
        "[]",
        "null",
        r#""\ud83d""#,
        r#""\ud83e""#,
    ];
    for (n, first) in values.iter().enumerate() {
        for second in &values[..n] {
            let line = |text, value| with(&item("a", text), &format!(r#""x":{value}"#));
            check(&[line("abcd", first), line("abcde", first), line("abcdef", second)], &[0, 1, 2]);
        }
    }
}

#[test]
fn half_a_surrogate_pair_does_not_stop_thinning() {
    let grown = |tail: &str| item("a", &format!("0123456789abcdef{tail}"));
    check(
        &["", r"\ud83d", r"\ud83d\ude00", r"😀\ud83d", r"😀\ud83dx", r"😀\ud83dx\ude00"].map(grown),
        &[0, 5],
    );
    check(&["", r"\ud83d"].map(grown), &[0, 1]);
    for other in ["", "x", r"\ud83e", "🦀"] {
        check(&["", r"\ud83d", other].map(grown), &[0, 1, 2]);
    }
}

#[test]
fn a_line_in_doubt_is_kept_after_everything_held() {
    let snapshot = item("a", "abcdef");
    let deep = |depth| format!(r#""x":{}{}"#, "[".repeat(depth), "]".repeat(depth));
    for doubtful in [
        snapshot.replace(r#""text""#, r#""text":"other","text""#),
        snapshot.replace(r#""text""#, r#""te\u0078t":"other","text""#),
        with(&snapshot, r#""x":{"y":1,"y":2}"#),
        with(&snapshot, &deep(128)),
        with(&snapshot, &format!(r#""x":[{}0]"#, "0,".repeat(1 << 18))),
    ] {
        check(&[&item("b", "abcd"), &item("b", "abcde"), &doubtful, &doubtful], &[0, 1, 2, 3]);
    }
    check(&[with(&snapshot, &deep(127)), with(&snapshot, &deep(127))], &[0]);
}

#[test]
fn a_filter_can_move_to_another_thread() {
    let mut filter = LineFilter::default();
    assert_eq!(std::thread::spawn(move || filter.push(b"{}\n").len()).join().unwrap(), 1);
}

#[test]
fn a_line_that_extends_an_earlier_snapshot_but_not_the_held_one_releases_it() {
    let texts = ["12345678", "12345678a", "12345678ab", "12345678abc", "12345678aXYZ"];
    check(&texts.map(|text| item("i", text)), &[0, 3, 4]);
}
