//! An agent whose window is too small for all its tool results. It swaps old ones for pins, and
//! later gets one back: from its shard, then from the ledger, and at last as a stated loss.

#![allow(clippy::print_stdout)]

use std::error::Error;

use span_restore::{
    MemoryLedger, Record, RestoreRequest, Sha256Digest, ShardFolder, Span, SpanRange, restore,
    verify,
};

const SESSION: &str = "demo";
const WINDOW_BYTES: usize = 160;

/// A tool result. Its pin stays when compaction takes the text.
struct Turn {
    pin: Span,
    text: Option<String>,
}

struct Agent {
    context: Vec<Turn>,
    ledger: MemoryLedger,
    shards: ShardFolder,
}

impl Agent {
    fn observe(&mut self, tool: &str, text: &str) -> Result<(), span_restore::Error> {
        let (seq, start) = self
            .context
            .last()
            .map_or((1, 0), |last| (last.pin.range.seq_end + 1, last.pin.range.byte_end));
        let digest = Sha256Digest::of(text.as_bytes());
        self.ledger.insert(SESSION, Record::new(seq, text.as_bytes()).label(digest));
        let range = SpanRange::new(SESSION, seq..=seq, start..start + text.len() as u64);
        self.context
            .push(Turn { pin: Span::new(tool, range, digest), text: Some(text.to_owned()) });
        self.compact()
    }

    /// Drops the oldest texts until the rest fit, each only once its shard is on disk.
    fn compact(&mut self) -> Result<(), span_restore::Error> {
        let mut held: usize =
            self.context.iter().flat_map(|turn| &turn.text).map(String::len).sum();
        for turn in &mut self.context {
            if let Some(text) = turn.text.as_ref().filter(|_| held > WINDOW_BYTES) {
                self.shards.save(&turn.pin, text.as_bytes())?;
                println!("compacted {} ({} bytes)", turn.pin.node_id, text.len());
                held -= text.len();
                turn.text = None;
            }
        }
        Ok(())
    }

    /// What to tell the model: the exact text, or why it cannot have it.
    fn recall(&self, pin: &Span) -> String {
        let request = RestoreRequest::new(SESSION, [pin.clone()]);
        let result = restore(&request, &self.shards, &self.ledger);
        match (verify(&request, &result).insertable(), &result.missing[..]) {
            ([span], _) => {
                format!("from {}: {:?}", span.source, String::from_utf8_lossy(&span.bytes))
            }
            (_, [missing]) => missing.to_string(),
            _ => "the result failed its check".to_owned(),
        }
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let scratch = tempfile::tempdir()?;
    let shards = ShardFolder::new(scratch.path());
    let mut agent = Agent { context: Vec::new(), ledger: MemoryLedger::new(), shards };
    for (tool, text) in [
        ("read-config", "[server]\nport = 8443\ntimeout_ms = 2500\nretries = 3\n"),
        (
            "run-tests",
            "running 42 tests\nclient::retries_on_timeout ... FAILED\n41 passed; 1 failed\n",
        ),
        ("search", "src/client.rs:88: let timeout = Duration::from_secs(config.timeout_ms);\n"),
    ] {
        agent.observe(tool, text)?;
    }

    let config = agent.context[0].pin.clone();
    println!("recalled {}", agent.recall(&config));

    std::fs::write(agent.shards.path_of(&config), "damaged")?;
    println!("with the shard damaged, {}", agent.recall(&config));

    agent.ledger = MemoryLedger::new();
    println!("with the ledger gone too, {}", agent.recall(&config));
    Ok(())
}
