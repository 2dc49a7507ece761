//! Thins standard input to standard output, knowing one more dialect than the built-in ones.
//!
//! Its snapshots look like `{"kind":"draft","id":"d1","body":"Dear","tick":4}`, and a line of any
//! other kind with the same `id` ends the draft.

use std::io;

use event_projector::{
    DialectRules, Error, FilterOptions, Json, LineEvent, LineFilter, LineSnapshot,
};

struct Drafts;

impl DialectRules for Drafts {
    fn read<'a>(&self, line: Json<'a>) -> Option<LineEvent<'a>> {
        let (kind, call) = (line.get("kind").as_str()?, line.get("id").as_str()?);
        Some(if kind == "draft" {
            LineSnapshot::new("", call, line.get("body")).ignore(line.get("tick")).into()
        } else {
            LineEvent::EndStream { session: "".into(), call }
        })
    }
}

fn main() -> Result<(), Error> {
    let mut filter = LineFilter::with_options(FilterOptions::new().rules(Drafts));
    filter.copy(io::stdin().lock(), io::stdout().lock()).map(drop)
}
