//! Thins JSON lines without losing their content.

mod copy;
mod echo;
mod framing;
mod kept;
mod layout;
mod options;
mod split;
mod streams;

use std::fmt;

use self::framing::Content;
pub use self::framing::Damage;
pub use self::kept::{Kept, LineCounts};
use self::layout::Layout;
pub use self::options::FilterOptions;
use self::streams::Streams;
use crate::dialect::{Dialect, DialectRules, LineEvent, LineSnapshot};
use crate::event::{Snapshot, StreamId};
use crate::json::{Document, Scanner};
use crate::projector::Decision;

/// Takes JSON lines and hands back the ones to keep, byte for byte.
///
/// It holds back each stream's newest thinned line, and releases it before anything that ends or
/// restarts the stream. So every thinned snapshot is a prefix of a kept one, **provided that
/// [`release_held`](Self::release_held) is called at the end of the input**. It uses no clock: the
/// same lines always give the same output.
pub struct LineFilter {
    dialects: Vec<Box<dyn DialectRules>>,
    scanner: Scanner,
    streams: Streams,
    /// A buffer for a session's id, after one character that stands for its dialect.
    session: String,
    /// Only what has been seen, kept and damaged; the rest is worked out on demand.
    counts: LineCounts,
    /// The last line had no LF, so whatever is kept next will be joined to it.
    mid_line: bool,
}

impl LineFilter {
    /// A line longer than this, 16 MiB with its line end, is never thinned.
    pub const MAX_LINE_BYTES: usize = 16 << 20;

    /// A filter for a built-in dialect, with the default limits.
    #[must_use]
    pub fn new(dialect: Dialect) -> Self {
        Self::with_options(FilterOptions::new().dialect(dialect))
    }

    /// A filter with dialects of your own, or other limits.
    #[must_use]
    pub fn with_options(options: FilterOptions) -> Self {
        let mut dialects = options.rules;
        dialects.extend(options.dialect.rules());
        Self {
            dialects,
            scanner: Scanner::default(),
            streams: Streams::new(options.projector, options.max_held_bytes),
            session: String::new(),
            counts: LineCounts::default(),
            mid_line: false,
        }
    }

    /// Takes the next line, **with its line end**, and returns the lines to store now.
    ///
    /// A line with no final LF is kept, after every held line, so that joining the output never
    /// glues two lines together. An empty slice is no line, and changes nothing.
    ///
    /// ```
    /// use event_projector::{Damage, LineFilter};
    ///
    /// let mut filter = LineFilter::default();
    /// assert_eq!(filter.push(b"{\"type\":\"hello\"}\n").len(), 1);
    ///
    /// // What it cannot read, it keeps and reports.
    /// let kept = filter.push(b"{\"torn\n");
    /// assert_eq!((kept.len(), kept.damage()), (1, Some(Damage::NotJson)));
    /// ```
    pub fn push<'a>(&mut self, line: &'a [u8]) -> Kept<'a> {
        if line.is_empty() {
            return self.hand_back(None, None);
        }
        let is_whole = line.ends_with(b"\n");
        let continues_a_line = std::mem::replace(&mut self.mid_line, !is_whole);
        let may_thin = is_whole
            && !continues_a_line
            && line.len() <= Self::MAX_LINE_BYTES
            && !self.dialects.is_empty();
        let content = framing::examine(line, &mut self.scanner, may_thin);
        let decision = match content {
            Ok(Content::Indexed { json, server_sent }) => self.decide(json, server_sent, line),
            Ok(Content::Filler) | Err(_) if is_whole => Some(Decision::Keep),
            _ => None,
        };
        // A line that could not be read might belong to any stream.
        let decision = decision.unwrap_or_else(|| {
            self.streams.end_all();
            Decision::Keep
        });
        self.counts.lines_seen += 1;
        self.counts.bytes_seen += line.len() as u64;
        self.hand_back(decision.is_keep().then_some(line), content.err())
    }

    /// Releases every held line, oldest first. Call it at the end of the input.
    ///
    /// It may also be called at any other time, such as before storing a line that bypasses the
    /// filter. Every stream then starts afresh, so its next snapshot is kept.
    pub fn release_held(&mut self) -> Kept<'static> {
        self.streams.end_all();
        self.hand_back(None, None)
    }

    /// The totals so far.
    #[must_use]
    pub fn counts(&self) -> LineCounts {
        let (counts, held) = (self.counts, &self.streams.held_lines);
        LineCounts {
            lines_held: held.lines,
            bytes_held: held.bytes,
            lines_thinned: counts.lines_seen - counts.lines_kept - held.lines,
            bytes_thinned: counts.bytes_seen - counts.bytes_kept - held.bytes,
            ..counts
        }
    }

    /// Gives no decision if repeated keys leave the line's meaning in doubt.
    fn decide(&mut self, json: &str, server_sent: bool, line: &[u8]) -> Option<Decision> {
        let document = Document::new(json, &self.scanner);
        let claim = (self.dialects.iter().enumerate())
            .filter(|(_, rules)| !server_sent || rules.reads_server_sent_events())
            .find_map(|(dialect, rules)| Some((dialect, rules.read(document.root())?)));
        if document.is_ambiguous() {
            return None;
        }
        let Some((dialect, event)) = claim else { return Some(Decision::Keep) };
        let (LineEvent::Snapshot(LineSnapshot { session, .. })
        | LineEvent::EndStream { session, .. }
        | LineEvent::EndSession(session)) = &event;
        self.session.clear();
        self.session.shrink_to(256);
        self.session.push(char::from_u32(u32::try_from(dialect).ok()?)?);
        self.session.push_str(session);
        match &event {
            LineEvent::Snapshot(found) => {
                let stream = StreamId::new(&self.session, &found.call);
                let layout = Layout::of(found, json, line);
                if layout
                    .as_ref()
                    .and_then(|it| self.streams.try_hold(stream, found, it, line))
                    .is_some()
                {
                    return Some(Decision::Drop);
                }
                let parts = split::split(document.root(), found);
                if document.is_ambiguous() {
                    return None;
                }
                if let Some(parts) = &parts {
                    let snapshot = Snapshot {
                        representation: found.representation,
                        ..Snapshot::text(stream, &parts.content).metadata(&parts.metadata)
                    };
                    let layout = layout.filter(|_| parts.has_only_echoes);
                    return Some(self.streams.observe(snapshot, json, line, layout));
                }
                self.streams.end(stream);
            }
            LineEvent::EndStream { call, .. } => {
                self.streams.end(StreamId::new(&self.session, call))
            }
            LineEvent::EndSession(_) => self.streams.end_session(&self.session),
        }
        Some(Decision::Keep)
    }

    fn hand_back<'a>(&mut self, line: Option<&'a [u8]>, damage: Option<Damage>) -> Kept<'a> {
        let released = self.streams.take_released();
        for kept in released.iter().map(|held| held.line.as_slice()).chain(line) {
            self.counts.lines_kept += 1;
            self.counts.bytes_kept += kept.len() as u64;
        }
        self.counts.lines_damaged += u64::from(damage.is_some());
        Kept { released: released.into_iter(), line, damage }
    }
}

impl Default for LineFilter {
    fn default() -> Self {
        Self::new(Dialect::Auto)
    }
}

impl fmt::Debug for LineFilter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LineFilter").field("counts", &self.counts()).finish_non_exhaustive()
    }
}
