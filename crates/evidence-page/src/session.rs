//! What a page is made from: a bundle, checked and read as steps.

use std::collections::BTreeMap;

use agent_transcript::{Kind, Reader, Step, Summary, Topic};
use evidence_bundle::{Bundle, Contents, Entry, Facts, VerifyOptions};

use crate::error::{Error, ErrorKind, Result};
use crate::limits;

pub(crate) struct Session {
    pub(crate) contents: Contents,
    pub(crate) facts: Facts,
    pub(crate) summary: Summary,
    /// The bytes that are withheld, by writer and entry.
    pub(crate) gaps: BTreeMap<String, BTreeMap<u64, u64>>,
}

impl Session {
    pub(crate) fn read(bundle: &[u8]) -> Result<(Self, Vec<Step>)> {
        let verdict = Bundle::from_bytes(bundle.to_vec()).verify(&VerifyOptions::new());
        let contents = verdict.map_err(Error::of_bundle)?.into_contents().map_err(|findings| {
            let findings: Vec<_> = findings.iter().map(ToString::to_string).collect();
            let problem = format!("the bundle fails its check: {}", findings.join("; "));
            Error::new(ErrorKind::Unverified, problem)
        })?;
        limits::check_size(&contents)?;
        let mut gaps = BTreeMap::<String, BTreeMap<u64, u64>>::new();
        for gap in contents.gaps() {
            *gaps.entry(gap.writer.to_string()).or_default().entry(gap.seq).or_default() +=
                gap.bytes;
        }

        let facts = contents.facts().map_err(Error::of_bundle)?;
        let mut session = Self { contents, facts, summary: Summary::default(), gaps };
        let (mut reader, mut steps) = (Reader::new(), Vec::new());
        for entry in main_transcript_first(&session.contents) {
            let entry = entry.map_err(Error::of_bundle)?;
            for step in reader.push(entry.writer().as_str(), entry.seq(), &entry.marked()) {
                session.add(step, &mut steps)?;
            }
        }
        let rest = reader.finish();
        rest.steps.into_iter().try_for_each(|step| session.add(step, &mut steps))?;
        session.summary = rest.summary;
        Ok((session, steps))
    }

    /// How many bytes are withheld from the entries of a step.
    pub(crate) fn withheld_from(&self, step: &Step) -> u64 {
        let Some(gaps) = self.gaps.get(&step.writer) else { return 0 };
        step.seqs.iter().filter_map(|seq| gaps.get(seq)).sum()
    }

    /// A run of withheld entries becomes one step.
    fn add(&self, mut step: Step, steps: &mut Vec<Step>) -> Result<()> {
        let is_gap = |step: &Step| step.topic == Some(Topic::Withheld);
        // An agent can print the word too. Only the bundle knows what is a gap.
        if is_gap(&step) && self.withheld_from(&step) == 0 {
            (step.kind, step.topic) = (Kind::Unknown, None);
        }
        match steps.last_mut() {
            Some(last) if is_gap(last) && is_gap(&step) && last.writer == step.writer => {
                last.seqs.extend(step.seqs);
            }
            _ => steps.push(step),
        }
        limits::STEPS.check(steps.len() as u64)
    }
}

/// In two passes, since reading writer by writer would unpack the bundle once for each.
fn main_transcript_first(
    contents: &Contents,
) -> impl Iterator<Item = Result<Entry, evidence_bundle::Error>> {
    let is_main = |name: &str| name == "agent" || name.starts_with("agent--v");
    [true, false].into_iter().flat_map(move |wants_main| {
        let is_wanted = move |it: &Entry| is_main(it.writer().as_str()) == wants_main;
        contents.entries().filter(move |entry| entry.as_ref().ok().is_none_or(is_wanted))
    })
}
