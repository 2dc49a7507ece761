//! What a store should hold of one agent's session, as plain text with no files or signatures.

use evidence_store::SessionId;

#[derive(Debug, Default)]
pub(crate) struct Model {
    /// The transcript, in whole lines.
    pub(crate) source: String,
    /// Every secret that the agent has written.
    pub(crate) secrets: Vec<String>,
    /// A further one begins when the last is tampered with or erased.
    pub(crate) kept: Vec<Kept>,
}

#[derive(Debug, Default)]
pub(crate) struct Kept {
    /// Unknown until the store has named it.
    pub(crate) id: Option<SessionId>,
    pub(crate) state: State,
    /// Each with how many of its first bytes an earlier session had at an erasure.
    versions: Vec<(String, usize)>,
    erased_secrets: Vec<String>,
    erased_bytes: usize,
}

#[derive(Debug, Default, Clone, Copy, PartialEq)]
pub(crate) enum State {
    #[default]
    Sound,
    Tampered,
    Erased,
    ErasedAfterTampering,
}

impl Model {
    pub(crate) fn sound(&mut self) -> Option<&mut Kept> {
        self.kept.last_mut().filter(|kept| kept.state == State::Sound)
    }

    /// How much of the source is not to be kept again.
    pub(crate) fn erased_bytes(&self) -> usize {
        let earlier = self.kept.iter().filter(|kept| kept.state != State::Sound);
        earlier.map(|kept| kept.erased_bytes).max().unwrap_or(0)
    }

    pub(crate) fn capture(&mut self) {
        let (source, erased) = (self.source.clone(), self.erased_bytes());
        let is_line_start = |&at: &usize| at == 0 || source.as_bytes()[at - 1] == b'\n';
        let skipped = (erased..source.len()).find(is_line_start);
        match self.kept.last().map(|kept| kept.state) {
            Some(State::Sound) => {}
            Some(State::ErasedAfterTampering) => return,
            _ if skipped.is_none() => return,
            _ => self.kept.push(Kept::default()),
        }
        let kept = self.kept.last_mut().unwrap();
        let extended = kept.versions.iter_mut().filter(|(text, _)| source.starts_with(text));
        let known = match extended.max_by_key(|(text, _)| text.len()) {
            Some((text, _)) => std::mem::replace(text, source.clone()).len(),
            None => {
                kept.versions.extend(skipped.map(|skipped| (source.clone(), skipped)));
                0
            }
        };
        for at in kept.erased_secrets.iter().filter_map(|secret| source[known..].rfind(secret)) {
            let line_end = known + at + source[known + at..].find('\n').unwrap() + 1;
            kept.erased_bytes = kept.erased_bytes.max(line_end);
        }
    }

    /// Gives those that went.
    pub(crate) fn erase_secrets(&mut self) -> Vec<String> {
        let mut secrets = self.secrets.clone();
        let kept = self.sound().unwrap();
        secrets.retain(|secret| kept.exports().concat().contains(secret));
        kept.erased_secrets.extend_from_slice(&secrets);
        if !secrets.is_empty() {
            kept.note_erasure();
        }
        secrets
    }
}

impl Kept {
    pub(crate) fn note_erasure(&mut self) {
        self.erased_bytes = self.versions.iter().map(|(text, _)| text.len()).max().unwrap();
    }

    /// Of each version.
    pub(crate) fn exports(&self) -> Vec<String> {
        let export = |(text, skipped): &(String, usize)| {
            let shown =
                format!("{}{}", if *skipped > 0 { "[withheld]\n" } else { "" }, &text[*skipped..]);
            self.erased_secrets
                .iter()
                .fold(shown, |shown, secret| shown.replace(secret, "[withheld]"))
        };
        self.versions.iter().map(export).collect()
    }
}
