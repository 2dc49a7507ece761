//! Plugs a host's own event type into the projector, with no JSON in sight.

use std::io::{self, Write};

use event_projector::{Event, Projector, Snapshot, StreamId};

const SESSION: &str = "demo";

enum AgentEvent {
    Arguments { call: String, tool: String, so_far: String },
    Spinner,
    Finished { call: String },
}

impl<'a> From<&'a AgentEvent> for Event<'a> {
    fn from(event: &'a AgentEvent) -> Self {
        match event {
            AgentEvent::Arguments { call, tool, so_far } => {
                Snapshot::text(StreamId::new(SESSION, call), so_far).name(tool).into()
            }
            AgentEvent::Spinner => Event::DisplayOnly,
            AgentEvent::Finished { call } => Event::EndStream(StreamId::new(SESSION, call)),
        }
    }
}

fn main() -> io::Result<()> {
    let arguments = |words| AgentEvent::Arguments {
        call: "call-1".into(),
        tool: "write".into(),
        so_far: "word ".repeat(words),
    };
    let streamed = (1..=2000).flat_map(|words| [arguments(words), AgentEvent::Spinner]);
    let events = streamed.chain([AgentEvent::Finished { call: "call-1".into() }]);

    let mut projector = Projector::new();
    let log: Vec<_> = events.filter(|event| projector.observe(event).is_keep()).collect();

    let counts = projector.counts();
    let mut out = io::stdout();
    writeln!(out, "kept {} of {} events", log.len(), counts.events_seen)?;
    writeln!(out, "kept {} of {} snapshot bytes", counts.bytes_kept, counts.bytes_seen)
}
