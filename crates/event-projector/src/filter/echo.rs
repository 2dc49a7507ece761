//! Checks that a string in an ignored field only echoes part of the growing string.

use memchr::{memchr, memmem};

use crate::json::text::{trim_halves, unescape};

/// How many times over a line's growing string may be searched. After that nothing more is found,
/// which keeps the time linear and errs towards keeping the line.
const SEARCH_PASSES: usize = 64;

pub(super) struct Echoes<'a> {
    content: &'a [u8],
    search: Search,
    /// Parsed arguments echo a growing JSON text with its escapes resolved.
    unescaped: Option<(Vec<u8>, Search)>,
}

impl<'a> Echoes<'a> {
    pub(super) fn new(content: &'a [u8]) -> Self {
        Self { content, search: Search::new(content), unescaped: None }
    }

    pub(super) fn contains(&mut self, text: &[u8]) -> bool {
        let (content, text) = (self.content, trim_halves(text));
        if trim_halves(content).ends_with(text) {
            return true;
        }
        let (unescaped, search) = self.unescaped.get_or_insert_with(|| {
            let mut unescaped = Vec::new();
            if memchr(b'\\', content).is_some() {
                unescape(content, &mut unescaped);
            }
            (unescaped, Search::new(content))
        });
        search.finds(unescaped, text) || self.search.finds(content, text)
    }
}

/// Echoes mostly come in the order of their source, so each search starts where the last one ended.
struct Search {
    position: usize,
    budget: usize,
}

impl Search {
    fn new(content: &[u8]) -> Self {
        Self { position: 0, budget: content.len().saturating_mul(SEARCH_PASSES) }
    }

    fn finds(&mut self, haystack: &[u8], needle: &[u8]) -> bool {
        let resume = (self.position > 0).then_some(self.position);
        resume.into_iter().chain([0]).any(|start| {
            let rest = &haystack[start..];
            if self.budget == 0 || rest.len() < needle.len() {
                return false;
            }
            let end = memmem::find(rest, needle).map(|at| at + needle.len());
            self.budget = self.budget.saturating_sub(end.unwrap_or(rest.len()));
            self.position = end.map_or(self.position, |end| start + end);
            end.is_some()
        })
    }
}
