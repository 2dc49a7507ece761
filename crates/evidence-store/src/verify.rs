//! Checking one session, or all. It writes nothing, and reads no cache.

use std::fs::File;
use std::sync::atomic::{AtomicU64, Ordering};

use evidence_bundle::{Checkpoint, PublicKey};

use crate::error::{Error, ErrorKind, Result};
use crate::inspect::{self, Inspection, Progress, Sound};
use crate::layout::Form;
use crate::ledger::{History, Signed, State};
use crate::{
    Event, Finding, FindingKind, LedgerEntry, SessionId, SessionVerdict, Store, Verdict,
    VerifyOptions, files, parallel, writers,
};

impl Store {
    /// Checks the ledger and every byte of one session, and gives its contents if both hold. It waits for a
    /// turn that is under way.
    ///
    /// # Errors
    /// [`NotFound`](ErrorKind::NotFound) if the store has no trace of it, or a failed read.
    pub fn check(&self, id: SessionId, options: &VerifyOptions) -> Result<SessionVerdict> {
        let checked = self.check_session(id, options).and_then(|mut verdict| {
            let ledger = |state: &State, signed| ledger_findings(state, &signed, Some(id), options);
            verdict.findings.extend(self.ledger.read(ledger)?);
            verdict.contents.take_if(|_| !verdict.findings.is_empty());
            Ok(verdict)
        });
        blame_ledger(id, checked)
    }

    /// Checks the ledger and every session, on all cores. `progress` is told how many of how many are done.
    ///
    /// # Errors
    /// If the ledger or a folder cannot be read. A session that cannot is in [`Verdict::errors`].
    pub fn verify(
        &self,
        options: &VerifyOptions,
        progress: impl Fn(u64, u64) + Sync,
    ) -> Result<Verdict> {
        let (mut verdict, ids) = match self.verify_ledger(options) {
            Err(error) if error.kind() == ErrorKind::EvidenceFails => {
                let findings = vec![Finding::new(FindingKind::Ledger, error)];
                return Ok(Verdict { findings, ..Verdict::default() });
            }
            outcome => outcome?,
        };
        let done = AtomicU64::new(0);
        let checked = parallel::map(&ids, 1, |&id| {
            let checked = blame_ledger(id, self.check_session(id, options));
            progress(done.fetch_add(1, Ordering::Relaxed) + 1, ids.len() as u64);
            checked.map(|verdict| SessionVerdict { contents: None, reading: None, ..verdict })
        });
        for (id, outcome) in ids.into_iter().zip(checked) {
            match outcome {
                Ok(session) => verdict.sessions.push(session),
                Err(error) => verdict.errors.push((id, error)),
            }
        }
        // Sessions were held against the ledger as it grew, and another key may have signed that.
        if let Some(finding) =
            untrusted("the ledger", &self.ledger.read(|_, it| it.signer)?, options)
            && !verdict.findings.contains(&finding)
        {
            verdict.findings.push(finding);
        }
        Ok(verdict)
    }

    /// Gives the sessions that are left to check.
    fn verify_ledger(&self, options: &VerifyOptions) -> Result<(Verdict, Vec<SessionId>)> {
        // Listed before the ledger is read, since a capture adds to the ledger first.
        let [open, closed] = Form::BOTH.map(|form| files::names(&self.layout.join(form.folder())));
        let (names, stamped) = ([open?, closed?], self.stamped_checkpoints()?);
        self.ledger.check_storage()?;
        self.ledger.read(|state, signed| {
            let mut findings = ledger_findings(state, &signed, None, options);
            for (form, mut names) in Form::BOTH.into_iter().zip(names) {
                names.retain(|name| {
                    form.id_in(name).is_none_or(|id| !state.sessions.contains_key(&id))
                });
                names.sort();
                let problem = |name| format!("the ledger does not list {}/{name}", form.folder());
                findings.extend(
                    names.iter().map(|it| Finding::new(FindingKind::Unlisted, problem(it))),
                );
            }
            for conflict in
                stamped.iter().filter_map(|(_, it)| state.conflict_with(it.unverified()))
            {
                let problem = format!("a checkpoint in timestamps/ {conflict}");
                findings.push(Finding::new(FindingKind::Since, problem));
            }
            let (checkpoint, signer) = (Some(signed.note), Some(signed.signer));
            let ids = state.sessions.keys().copied().collect();
            (Verdict { findings, checkpoint, signer, ..Verdict::default() }, ids)
        })
    }

    fn check_session(&self, id: SessionId, options: &VerifyOptions) -> Result<SessionVerdict> {
        let _shared = self.layout.share_session(id);
        let Some(history) = self.ledger.history(id)?.0 else {
            if self.layout.forms(id)?.is_empty() {
                return Err(Error::new(
                    ErrorKind::NotFound,
                    format_args!("the store has no session {id}"),
                ));
            }
            let finding = Finding::new(FindingKind::Unlisted, "the ledger does not list it");
            return Ok(SessionVerdict::failing(id, finding));
        };
        let since: Vec<_> =
            options.since.iter().filter(|it| session_of(it) == Some(id)).cloned().collect();
        let mut verdict = SessionVerdict::listed(id, &history, options)?;
        let leftovers = [self.layout.workroom(id), self.layout.staged(id, Form::Closed)];
        let mut was_interrupted = leftovers.iter().any(|path| path.symlink_metadata().is_ok());
        let mut is_replaced = false;
        match inspect::inspect(&self.layout, id, &history, &since)? {
            Inspection::Sound(sound) => {
                was_interrupted |= sound.progress == Progress::Announced;
                is_replaced = sound.progress == Progress::Staged;
                verdict.take(*sound, options.strict);
            }
            Inspection::Erased => {
                is_replaced = true;
                verdict.check_erased_against(&since);
            }
            Inspection::Fails(path, findings) => {
                verdict.path = path;
                verdict.findings.extend(findings);
            }
        }
        if is_replaced && !self.layout.forms(id)?.is_empty() {
            let problem = "what was erased from it has not been removed yet";
            verdict.object(problem.to_owned(), options.strict);
        }
        if was_interrupted {
            let caveat = "a change to it was interrupted, and the next capture will finish that";
            verdict.caveats.push(caveat.to_owned());
        }
        if files::exists(&self.layout.aside(id))? {
            let caveat =
                format!("bytes that nobody signed were found in it, and are in aside/{id}");
            verdict.has_unsigned_bytes = true;
            verdict.caveats.push(caveat);
        }
        Ok(verdict)
    }
}

/// A session's own faults are findings already, so an error of this kind is the ledger's.
fn blame_ledger(id: SessionId, checked: Result<SessionVerdict>) -> Result<SessionVerdict> {
    match checked {
        Err(error) if error.kind() == ErrorKind::EvidenceFails => {
            Ok(SessionVerdict::failing(id, Finding::new(FindingKind::Ledger, error)))
        }
        checked => checked,
    }
}

fn session_of(checkpoint: &Checkpoint) -> Option<SessionId> {
    evidence_bundle::session_id(checkpoint)?.parse().ok()
}

fn untrusted(what: &str, signer: &PublicKey, options: &VerifyOptions) -> Option<Finding> {
    (!options.keys.is_empty() && !options.keys.contains(signer)).then(|| {
        let problem =
            format!("{what} is signed by {}, which is not a trusted key", signer.fingerprint());
        Finding::new(FindingKind::Untrusted, problem)
    })
}

/// `only`: the one session that is being checked.
fn ledger_findings(
    state: &State,
    signed: &Signed,
    only: Option<SessionId>,
    options: &VerifyOptions,
) -> Vec<Finding> {
    let conflicts = options.since.iter().filter_map(|earlier| match session_of(earlier) {
        Some(id) if only.is_some_and(|only| only != id) => {
            Some(format!("is of another session, {id}"))
        }
        Some(id) if state.sessions.contains_key(&id) => None,
        Some(id) => Some(format!("is of the session {id}, which the ledger does not list")),
        None => state.conflict_with(earlier),
    });
    let since = conflicts
        .map(|it| Finding::new(FindingKind::Since, format!("the earlier checkpoint {it}")));
    untrusted("the ledger", &signed.signer, options).into_iter().chain(since).collect()
}

impl SessionVerdict {
    fn new(session_id: SessionId) -> Self {
        Self {
            session_id,
            path: None,
            findings: Vec::new(),
            contents: None,
            turn: None,
            erasures: Vec::new(),
            rewritten: false,
            has_unsigned_bytes: false,
            caveats: Vec::new(),
            reading: None,
        }
    }

    fn failing(id: SessionId, finding: Finding) -> Self {
        Self { findings: vec![finding], ..Self::new(id) }
    }

    fn listed(id: SessionId, history: &History, options: &VerifyOptions) -> Result<Self> {
        let turn = history.turn.open()?;
        let erasures: Vec<_> =
            history.erasures.iter().map(|row| row.open()).collect::<Result<_>>()?;
        // An erased session rests on its erasure, not on whoever signed its turns.
        let signer = &erasures.last().filter(|_| history.is_erased()).unwrap_or(&turn).signer;
        let findings = untrusted("it", signer, options).into_iter().collect();
        let caveats = erasures.iter().map(describe_erasure).collect();
        Ok(Self { findings, turn: Some(turn), erasures, caveats, ..Self::new(id) })
    }

    /// To bytes that stand in the session's place, and that nothing vouches for.
    fn object(&mut self, problem: String, strict: bool) {
        if strict {
            self.findings.push(Finding::new(FindingKind::Unsigned, problem));
        } else {
            self.caveats.push(problem);
        }
    }

    fn take(&mut self, sound: Sound, strict: bool) {
        for tail in sound.verdict.unsigned() {
            let problem =
                format!("{} bytes of {} are not signed, and are left out", tail.bytes, tail.member);
            self.has_unsigned_bytes = true;
            self.object(problem, strict);
        }
        self.rewritten = writers::has_rewrite(&sound.contents);
        if sound.form == Form::Open {
            self.reading = File::open(&sound.path).ok().filter(|it| it.try_lock_shared().is_ok());
        }
        (self.path, self.contents) = (Some(sound.path), Some(sound.contents));
    }

    /// With the pieces gone, all that can be told is that the session had got that far.
    fn check_erased_against(&mut self, since: &[Checkpoint]) {
        let last = self.turn.iter().map(|turn| turn.checkpoint.unverified());
        let has_reached = |earlier: &Checkpoint| {
            last.clone().any(|it| {
                it == earlier || (it.origin() == earlier.origin() && it.size() > earlier.size())
            })
        };
        if !since.iter().all(has_reached) {
            let problem =
                "the ledger says that it was erased before it reached the earlier checkpoint";
            self.findings.push(Finding::new(FindingKind::Since, problem));
        }
    }
}

fn describe_erasure(entry: &LedgerEntry) -> String {
    let what = match &entry.event {
        Event::PiecesErased(gaps) => {
            let bytes = gaps.iter().fold(0_u64, |sum, gap| sum.saturating_add(gap.bytes));
            format!("{bytes} bytes were erased")
        }
        Event::SessionErased { had_failed: true } => {
            "it had failed its check, and was erased".to_owned()
        }
        _ => "it was erased".to_owned(),
    };
    format!("{what}, by {} (ledger entry {})", entry.signer.fingerprint(), entry.seq)
}
