//! A bundle, packed or unpacked.

use std::fs::File;
use std::io::{BufReader, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use evidence_bundle::{Bundle, Contents, Facts};
use evidence_page::Page;
use evidence_session::Writer;

use super::{Entry, Opened, Source, Standing, Visit, raw};
use crate::anchors::Anchors;
use crate::exit::EvidenceFails;
use crate::output::count;
use crate::seq_range::SeqRange;

pub(crate) const NO_BUNDLE_IN_PAGE: &str = "the page holds no bundle, a damaged one, or several";

pub(super) fn open_page(path: &Path, anchors: &Anchors) -> Result<Opened> {
    let bytes = Page::open(path)?.bundle().map(<[u8]>::to_vec);
    let bytes = bytes.ok_or_else(|| EvidenceFails::of(path, [NO_BUNDLE_IN_PAGE]))?;
    let mut opened = open(path, &Bundle::from_bytes(bytes), anchors)?;
    opened
        .caveats
        .push("this is the page's bundle; `evidence verify` also checks its visible text".into());
    Ok(opened)
}

pub(super) fn open(path: &Path, bundle: &Bundle, anchors: &Anchors) -> Result<Opened> {
    let verdict = bundle.verify(&anchors.for_bundle())?;
    if let Some(contents) = verdict.contents() {
        return of_contents(path, contents.clone(), anchors);
    }
    let standing = Standing::Fails(verdict.findings().iter().map(ToString::to_string).collect());
    // It may be whole, and only not the one that was expected.
    if anchors.are_given()
        && let Some(contents) = bundle.verify(&Default::default())?.contents()
    {
        return Ok(Opened { standing, ..of_contents(path, contents.clone(), anchors)? });
    }
    let (members, mut writers) = (UncheckedMembers(path.to_owned()), Vec::new());
    // As far as it can be read.
    let _ = members.visit(&mut |writer, _| {
        writers.push(writer);
        Ok(())
    });
    let session_id = verdict.note().and_then(|note| evidence_bundle::session_id(note.unverified()));
    Ok(Opened {
        path: path.to_owned(),
        session_id: session_id.map(str::to_owned),
        standing,
        writers,
        rewritten: None,
        caveats: Vec::new(),
        source: Box::new(members),
    })
}

pub(super) fn of_contents(path: &Path, contents: Contents, anchors: &Anchors) -> Result<Opened> {
    let (signed_by, facts) = (Some(contents.signer().fingerprint()), contents.facts()?);
    Ok(Opened {
        path: path.to_owned(),
        session_id: Some(contents.session_id().to_owned()),
        standing: Standing::Verified { anchor: anchors.strongest(), signed_by },
        writers: contents.writers().map(|it| it.as_str().parse()).collect::<Result<_, _>>()?,
        rewritten: facts.sources_rewritten.map(|rewrites| rewrites > 0),
        caveats: describe_gaps(&contents).into_iter().chain(caveats(facts)).collect(),
        source: Box::new(contents),
    })
}

pub(crate) fn caveats(facts: Facts) -> Vec<String> {
    super::caveats([facts.sources_rewritten, facts.runs_interrupted, facts.runs_ending_mid_line])
}

pub(crate) fn describe_gaps(contents: &Contents) -> Option<String> {
    let (gaps, bytes) =
        contents.gaps().fold((0, 0), |(gaps, bytes), gap| (gaps + 1, bytes + gap.bytes));
    (gaps > 0).then(|| format!("withheld: {} in {}", count(bytes, "byte"), count(gaps, "gap")))
}

/// The entries of `seqs` that there are.
pub(crate) fn entries(
    contents: &Contents,
    writer: &Writer,
    seqs: SeqRange,
) -> Result<impl Iterator<Item = Result<evidence_bundle::Entry>> + use<>> {
    let numbered =
        (1..=seqs.last.unwrap_or(u64::MAX)).zip(contents.entries_of(&writer.as_str().parse()?));
    let wanted = numbered.filter(move |(seq, entry)| Some(*seq) >= seqs.first || entry.is_err());
    Ok(wanted.map(|(_, entry)| Ok(entry?)))
}

pub(super) fn show(entry: &evidence_bundle::Entry, visit: Visit<'_>) -> Result<()> {
    visit(Entry { seq: entry.seq(), bytes: &entry.marked(), has_gap: entry.exact().is_none() })
}

impl Source for Contents {
    fn read(&self, writer: &Writer, seqs: SeqRange, visit: Visit<'_>) -> Result<()> {
        entries(self, writer, seqs)?.try_for_each(|entry| show(&entry?, visit))
    }

    fn contents(&self) -> Option<&Contents> {
        Some(self)
    }
}

/// A damaged bundle's `data/`, as `tar` would show it. Lines stand in for entries.
struct UncheckedMembers(PathBuf);

impl UncheckedMembers {
    fn visit(&self, visit: &mut dyn FnMut(Writer, &mut dyn Read) -> Result<()>) -> Result<()> {
        let writer = |name: &Path| name.strip_prefix("data").ok()?.to_str()?.parse().ok();
        if self.0.is_dir() {
            for file in walkdir::WalkDir::new(&self.0).max_depth(2).sort_by_file_name() {
                let file = file?;
                if let Some(writer) = writer(file.path().strip_prefix(&self.0)?)
                    && file.file_type().is_file()
                {
                    visit(writer, &mut File::open(file.path())?)?;
                }
            }
            return Ok(());
        }
        for member in
            tar::Archive::new(zstd::Decoder::new(File::open(&self.0)?)?).entries()?.raw(true)
        {
            let mut member = member?;
            if let Some(writer) = writer(&member.path()?) {
                visit(writer, &mut member)?;
            }
        }
        Ok(())
    }
}

impl Source for UncheckedMembers {
    fn read(&self, writer: &Writer, seqs: SeqRange, visit: Visit<'_>) -> Result<()> {
        self.visit(&mut |found, data| match found == *writer {
            true => raw::read_lines(&self.0, BufReader::new(data), seqs, visit),
            false => Ok(()),
        })
        .with_context(|| format!("cannot read all of {:?}", self.0))
    }
}
