use std::path::PathBuf;

use anyhow::Result;
use evidence_bundle::Contents;
use evidence_digest::Sha256Hasher;
use evidence_session::Writer;
use span_restore::{RestoreOptions, RestoreRequest, ShardFolder, Span, SpanRange};

use crate::exit::Exit;
use crate::output;
use crate::seq_range::SeqRange;
use crate::target::exact::{self, Exact, SessionArgs};

/// Print a request with which `restore` gives back the exact bytes of some entries
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  evidence pin run --seq 10..20 35..40 --shards shards > request.json")]
pub(crate) struct Args {
    #[command(flatten)]
    session: SessionArgs,
    /// The ranges to pin, both ends included
    #[arg(long, value_name = "A..B", required = true, num_args = 1..)]
    seq: Vec<SeqRange>,
    /// Also save a copy of each range in this folder, which outlives the log
    #[arg(long, value_name = "DIR")]
    shards: Option<PathBuf>,
    /// Accepted for uniformity: a request is always JSON
    #[arg(long, hide = true)]
    json: bool,
}

impl Args {
    pub(crate) fn run(self) -> Result<Exit> {
        let (mut target, writer) = self.session.open()?;
        let request = match &mut target {
            Exact::Folder(session) => session.pin(&writer, self.seq, self.shards.as_deref())?,
            Exact::Bundle(contents) => self.pin_bundle(contents, &writer)?,
        };
        output::print_json(&request)?;
        target.state_caveats();
        if request.declared_bytes() > RestoreOptions::DEFAULT_MAX_BYTES {
            output::note(format_args!(
                "restoring this needs --max-bytes {}",
                request.declared_bytes()
            ));
        }
        if request.spans.len() > RestoreOptions::DEFAULT_MAX_SPANS {
            output::note(format_args!("restoring this needs --max-spans {}", request.spans.len()));
        }
        Ok(Exit::Holds)
    }

    /// The same request as the folder that the bundle was made from would give.
    fn pin_bundle(&self, contents: &Contents, writer: &Writer) -> Result<RestoreRequest> {
        let session_id = format!("{}/{writer}", contents.session_id());
        let mut offsets = vec![0];
        for entry in contents.entries_of(&writer.as_str().parse()?) {
            offsets.push(offsets[offsets.len() - 1] + entry?.recorded_bytes());
        }
        let mut spans = Vec::new();
        for &range in &self.seq {
            let entries = exact::select(contents, writer, range, false)?;
            let (first, last) =
                (range.first.unwrap_or(1), range.last.unwrap_or(offsets.len() as u64 - 1));
            let shard = self.shards.as_ref().map(|it| ShardFolder::new(it).writer(&session_id));
            let (mut shard, mut hasher) = (shard.transpose()?, Sha256Hasher::new());
            for entry in entries {
                match &mut shard {
                    Some(shard) => shard.append(&entry?.marked())?,
                    None => drop(hasher.update(&entry?.marked())),
                }
            }
            let (id, bytes) = (
                format!("{writer}:{first}..{last}"),
                offsets[first as usize - 1]..offsets[last as usize],
            );
            spans.push(match shard {
                Some(shard) => shard.finish(id, first..=last, bytes)?,
                None => Span::new(
                    id,
                    SpanRange::new(&*session_id, first..=last, bytes),
                    hasher.digest(),
                ),
            });
        }
        Ok(RestoreRequest::new(session_id, spans))
    }
}
