//! Transcripts that are larger than what is held back.

use agent_transcript::{Kind, Outcome, Reader, Topic};

use crate::scene::{call, prompt, read, result, texts, tools};

#[test]
fn memory_does_not_grow_with_the_transcript() {
    let output = "x".repeat(100_000);
    let used = allocation_counter::measure(|| {
        let (mut reader, mut steps) = (Reader::new(), 0);
        // This one never ends, and so holds back as much as anything can.
        steps += reader.push("agent", 1, call("open", "sleep").as_bytes()).count();
        for number in 1..=1000 {
            steps += reader
                .push("agent", 2 * number, call(&number.to_string(), "cat").as_bytes())
                .count();
            let line = result(&number.to_string(), "X").replace('X', &output);
            steps += reader.push("agent", 2 * number + 1, line.as_bytes()).count();
        }
        assert_eq!(steps + reader.finish().steps.len(), 1001);
    });
    assert!(used.bytes_max < 40 << 20, "{used:?}");
}

#[test]
fn what_has_been_returned_is_still_known() {
    let early =
        [call("late", "sleep"), call("done", "ls"), result("done", "files"), prompt("1", "Hi")];
    let filler = |id: u32| prompt(&format!("filler {id}"), "X").replace('X', &"x".repeat(1 << 20));
    let mut text = early.concat() + &(0..34).map(filler).collect::<String>();
    text += &(early[1..].concat() + &result("late", "woke") + &result("done", "other files"));
    let transcript = read(&text);
    let outcomes: Vec<_> = tools(&transcript.steps).iter().map(|tool| tool.outcome).collect();
    assert_eq!(outcomes, [Outcome::Unfinished, Outcome::Ok]);
    assert_eq!(transcript.summary.prompts, 35);
    assert_eq!(texts(&transcript.steps, Kind::Note), ["woke", "other files"]);
    assert_eq!(transcript.steps.last().unwrap().topic, Some(Topic::Result));
}
