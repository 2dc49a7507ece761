//! A session in the store.

use anyhow::{Result, bail};
use evidence_bundle::{Bundle, Contents};
use evidence_session::Writer;
use evidence_store::{SessionId, SessionVerdict, Store};

use super::{Checks, Opened, Source, Standing, Visit, bundle};
use crate::exit::EvidenceFails;
use crate::seq_range::SeqRange;

pub(super) fn open(store: &Store, id: SessionId, checks: &Checks) -> Result<Opened> {
    let (anchors, mut verdict) = (&checks.anchors, store.check(id, &checks.anchors.for_store())?);
    let mut findings: Vec<_> = verdict.findings.iter().map(ToString::to_string).collect();
    findings.extend(verdict.contents.as_ref().and_then(|it| anchors.other_digest(it.digest())));
    let name = id.to_string();
    let opened = match (verdict.contents.take(), &verdict.path) {
        (Some(contents), Some(path)) => {
            let mut opened = bundle::of_contents(path, contents.clone(), anchors)?;
            opened.caveats.append(&mut verdict.caveats);
            Opened { source: Box::new(Held { contents, _verdict: verdict }), ..opened }
        }
        _ if findings.is_empty() => bail!("session {id}: {}", verdict.caveats.join("; ")),
        (_, Some(path)) if checks.unchecked => bundle::open(path, &Bundle::open(path)?, anchors)?,
        _ => bail!(EvidenceFails::of(name.as_ref(), findings)),
    };
    Ok(if findings.is_empty() {
        opened
    } else {
        Opened { standing: Standing::Fails(findings), ..opened }
    })
}

/// The verdict keeps an open session from being closed while it is read.
struct Held {
    contents: Contents,
    _verdict: SessionVerdict,
}

impl Source for Held {
    fn read(&self, writer: &Writer, seqs: SeqRange, visit: Visit<'_>) -> Result<()> {
        self.contents.read(writer, seqs, visit)
    }

    fn contents(&self) -> Option<&Contents> {
        Some(&self.contents)
    }
}
