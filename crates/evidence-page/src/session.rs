//! What a page is made from: a bundle, checked and read as steps.

use std::collections::BTreeMap;

use agent_transcript::{Kind, Reader, Step, Summary, Topic};
use evidence_bundle::{Bundle, Contents, Facts, VerifyOptions};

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
        for entry in session.contents.entries() {
            let entry = entry.map_err(Error::of_bundle)?;
            for step in reader.push(entry.writer().as_str(), entry.seq(), &entry.marked()) {
                session.add(step, &mut steps)?;
            }
        }
        let rest = reader.finish();
        rest.steps.into_iter().try_for_each(|step| session.add(step, &mut steps))?;
        for step in &mut steps {
            step.seqs.sort_unstable();
            step.seqs.dedup();
        }
        session.summary = rest.summary;
        Ok((session, steps))
    }

    /// How many bytes are withheld from the entries of a step.
    pub(crate) fn withheld_from(&self, step: &Step) -> u64 {
        let Some(gaps) = self.gaps.get(&step.writer) else { return 0 };
        step.seqs.iter().filter_map(|seq| gaps.get(seq)).sum()
    }

    fn add(&self, mut step: Step, steps: &mut Vec<Step>) -> Result<()> {
        // An agent can print the word too. Only the bundle knows what is a gap.
        if step.topic == Some(Topic::Withheld) && self.withheld_from(&step) == 0 {
            (step.kind, step.topic) = (Kind::Unknown, None);
        }
        match steps.last_mut() {
            Some(last) if are_one_run(last, &step) => {
                last.seqs.extend(step.seqs);
                last.text.extend(["\n\n", &step.text]);
            }
            _ => steps.push(step),
        }
        limits::STEPS.check(steps.len() as u64)
    }
}

/// Gaps and context come many in a row, and would bury the conversation as a step each.
fn are_one_run(last: &Step, next: &Step) -> bool {
    matches!(next.topic, Some(Topic::Withheld | Topic::Context))
        && (last.topic, &last.writer, &last.subagent, last.rewound)
            == (next.topic, &next.writer, &next.subagent, next.rewound)
}
