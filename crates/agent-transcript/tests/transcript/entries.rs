//! Entries that are not simply lines: cut, joined, damaged, or with gaps.

use agent_transcript::{Kind, Step, Topic};

use crate::scene::{
    call, fixture, fixtures, lines, prompt, read, read_writers, result, texts, tools,
};

fn outline(entries: Vec<&str>) -> Vec<(Kind, Vec<u64>)> {
    read_writers(&[("agent", entries)])
        .steps
        .into_iter()
        .map(|step| (step.kind, step.seqs))
        .collect()
}

#[test]
fn a_line_may_take_several_entries() {
    let line = prompt("1", "Hello");
    assert_eq!(
        outline(vec![&line[..9], &line[9..30], &line[30..]]),
        [(Kind::Prompt, vec![1, 2, 3])]
    );
}

#[test]
fn a_line_without_its_end_does_not_spoil_the_next() {
    let (first, second) = (prompt("1", "One"), prompt("2", "Two"));
    assert_eq!(
        outline(vec![first.trim_end(), &second]),
        [(Kind::Prompt, vec![1]), (Kind::Prompt, vec![2])]
    );
    assert_eq!(
        outline(vec![&first[..20], &second]),
        [(Kind::Unknown, vec![1]), (Kind::Prompt, vec![2])]
    );
    assert_eq!(outline(vec!["{\n", &second]), [(Kind::Unknown, vec![1]), (Kind::Prompt, vec![2])]);
}

#[test]
fn a_gap_costs_only_itself() {
    let (asked, answered) = (call("a", "curl -u me:[withheld] example.org"), result("b", "Done"));
    let entries = vec![&*asked, "[withheld]", "[withheld]\n", &answered];
    let transcript = read_writers(&[("agent", entries)]);
    assert_eq!(tools(&transcript.steps)[0].commands, ["curl -u me:[withheld] example.org"]);
    let topics: Vec<_> = transcript.steps.iter().map(|step| step.topic).collect();
    assert_eq!(topics, [None, Some(Topic::Withheld), Some(Topic::Withheld), Some(Topic::Result)]);
    assert_eq!(transcript.summary.unknown, 0);
}

#[test]
fn any_one_line_withheld_from_a_document_leaves_the_other_message() {
    let document = fixture("gemini-document.json");
    let whole = lines(&document);
    let second = whole.iter().position(|line| line.contains("\"g1\"")).unwrap() - 1;
    let first = whole.iter().position(|line| line.contains("\"u1\"")).unwrap() - 1;
    for gone in first..whole.len() {
        let mut entries = whole.clone();
        entries[gone] = "[withheld]";
        let summary = read_writers(&[("agent", entries)]).summary;
        let other = if gone < second { summary.tool_calls } else { summary.prompts };
        assert_eq!(other, 1, "without line {gone}");
    }
}

#[test]
fn a_documents_steps_name_their_own_lines_and_one_line_reads_alike() {
    for name in ["gemini-document.json", "opencode-export.json", "opencode-events-array.json"] {
        let document = fixture(name);
        let spread = read(&document).steps;
        let words = spread[0].text.lines().next().unwrap().replace('"', "\\\"");
        let own: Vec<_> =
            spread[0].seqs.iter().map(|&seq| lines(&document)[seq as usize - 1]).collect();
        assert!(
            own.len() < lines(&document).len() * 2 / 3 && own.concat().contains(&words),
            "{name}"
        );

        let compact =
            read(&lines(&document).iter().map(|line| line.trim()).collect::<String>()).steps;
        let gist =
            |steps: &[Step]| steps.iter().map(|it| (it.kind, it.text.clone())).collect::<Vec<_>>();
        assert_eq!(gist(&compact), gist(&spread), "{name}");
    }
}

#[test]
fn a_byte_order_mark_and_crlf_change_nothing() {
    for (name, text) in fixtures() {
        assert_eq!(
            read(&format!("\u{feff}{}", text.replace('\n', "\r\n"))).steps,
            read(&text).steps,
            "{name}"
        );
    }
}

#[test]
fn server_sent_events_are_read() {
    let events = fixture("opencode-events.jsonl");
    let saved: String = events.lines().map(|line| format!("data: {line}\n\n")).collect();
    assert_eq!(texts(&read(&saved).steps, Kind::Reply), ["Linting."]);
}

#[test]
fn what_is_not_understood_is_kept_whole() {
    let odd =
        ["plain text", "[1,2]", "{\"n\":1}", "{\"type\":\"user\",\"message\":{\"content\":7}}"];
    let text = prompt("1", "Hello") + &odd.join("\n");
    assert_eq!(texts(&read(&text).steps, Kind::Unknown), odd);
    let steps = agent_transcript::read(&b"caf\xe9\n"[..]).unwrap().steps;
    assert_eq!(texts(&steps, Kind::Unknown), ["caf\u{fffd}"]);
}

#[test]
fn only_lone_surrogates_are_replaced() {
    let line = prompt("1", "X").replace('X', r"\ud83d\ude00 \ude00 \\ud83d \ud83d\ud83d\ude00");
    assert_eq!(read(&line).steps[0].text, "😀 \u{fffd} \\ud83d \u{fffd}😀");
}
