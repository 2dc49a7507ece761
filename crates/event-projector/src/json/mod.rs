//! A read-only view of one line's JSON, which borrows the line and builds no tree.

mod scan;
pub(crate) mod text;

use std::borrow::Cow;
use std::cell::Cell;
use std::fmt;
use std::ops::Range;

use self::scan::{Node, length_bit};
pub(crate) use self::scan::{Scanned, Scanner};

/// A text and its index.
pub(crate) struct Document<'a> {
    text: &'a str,
    nodes: &'a [Node],
    ambiguous: Cell<bool>,
}

impl<'a> Document<'a> {
    /// `scanner` must have just indexed `text`.
    pub(crate) fn new(text: &'a str, scanner: &'a Scanner) -> Self {
        Self { text, nodes: &scanner.nodes, ambiguous: Cell::new(false) }
    }

    pub(crate) fn root(&self) -> Json<'_> {
        Json { document: self, index: 0 }
    }

    /// Whether a repeated key has been met. Readers disagree on which of the two counts.
    pub(crate) fn is_ambiguous(&self) -> bool {
        self.ambiguous.get()
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Absent,
    Object,
    Array,
    String,
    /// A number, `true`, `false` or `null`.
    Word,
}

const ABSENT: u32 = u32::MAX;

/// A value on the line that a [`DialectRules`](crate::DialectRules) is reading, or the absence of one.
///
/// Looking inside an absent value gives another, so paths need no checks along the way:
/// `line.get("params").get("id").as_str()`.
#[derive(Clone, Copy)]
pub struct Json<'a> {
    document: &'a Document<'a>,
    index: u32,
}

impl<'a> Json<'a> {
    /// An object's member. If the key is repeated, the filter keeps the line whatever the dialect says.
    #[must_use]
    #[inline]
    pub fn get(self, key: &str) -> Self {
        // Every dialect looks at every line, mostly for keys that it does not have.
        match self.node() {
            Some(object) if object.key_lengths & length_bit(key.len()) != 0 => {
                self.find(key, object.after)
            }
            _ => self.absent(),
        }
    }

    /// Searches an object whose nodes end at `end`.
    fn find(self, key: &str, end: u32) -> Self {
        let (nodes, mut found) = (self.document.nodes, self.absent());
        let mut index = self.index + 1;
        while index < end {
            let name = &nodes[index as usize];
            let may_match = (name.end - name.start) as usize == key.len() + 2 || name.has_escapes;
            if may_match && (Self { index, ..self }).spells(key) {
                if found.index != ABSENT {
                    self.mark_ambiguous();
                }
                found.index = index + 1;
            }
            index = nodes[index as usize + 1].after;
        }
        found
    }

    /// An array's element. Takes time in proportion to `position`.
    #[must_use]
    pub fn at(self, position: usize) -> Self {
        self.elements().nth(position).unwrap_or(self.absent())
    }

    /// An array's elements. Other values have none.
    pub fn elements(self) -> impl Iterator<Item = Self> {
        self.children(Kind::Array, 0)
    }

    /// Whether the value is there and is not `null`.
    #[must_use]
    #[inline]
    pub fn is_set(self) -> bool {
        !matches!(self.source(), "" | "null")
    }

    /// Whether this is a string. Unlike [`as_str`](Self::as_str) it decodes nothing.
    #[must_use]
    pub fn is_string(self) -> bool {
        self.kind() == Kind::String
    }

    /// Whether this is the string `text`.
    #[must_use]
    #[inline]
    pub fn is(self, text: &str) -> bool {
        self.is_string() && self.spells(text)
    }

    /// A string's text, unless it holds half a surrogate pair.
    #[must_use]
    #[inline]
    pub fn as_str(self) -> Option<Cow<'a, str>> {
        let node = self.node().filter(|_| self.is_string())?;
        if node.has_escapes {
            return String::from_utf8(self.decoded().into_owned()).ok().map(Cow::Owned);
        }
        self.document.text.get(node.start as usize + 1..node.end as usize - 1).map(Cow::Borrowed)
    }

    /// The value exactly as the line spells it; empty if absent. Parse this to read a number.
    #[must_use]
    #[inline]
    pub fn source(self) -> &'a str {
        self.node().map_or("", |node| &self.document.text[node.start as usize..node.end as usize])
    }

    #[inline]
    pub(crate) fn kind(self) -> Kind {
        match self.node().map(|node| self.document.text.as_bytes()[node.start as usize]) {
            None => Kind::Absent,
            Some(b'{') => Kind::Object,
            Some(b'[') => Kind::Array,
            Some(b'"') => Kind::String,
            Some(_) => Kind::Word,
        }
    }

    /// Where the value is in the document's text.
    pub(crate) fn range(self) -> Range<usize> {
        self.node().map_or(0..0, |node| node.start as usize..node.end as usize)
    }

    /// Whether both are the same place on the line.
    pub(crate) fn is_at(self, other: Self) -> bool {
        self.index == other.index
    }

    /// An object's keys and values.
    #[inline]
    pub(crate) fn members(self) -> impl Iterator<Item = (Self, Self)> {
        self.children(Kind::Object, 1)
            .map(|value| (Self { index: value.index - 1, ..value }, value))
    }

    /// The text of a value that is known to be a string, as WTF-8.
    #[inline]
    pub(crate) fn decoded(self) -> Cow<'a, [u8]> {
        match self.between_quotes() {
            (plain, false) => Cow::Borrowed(plain),
            (escaped, true) => {
                let mut decoded = Vec::new();
                text::unescape(escaped, &mut decoded);
                Cow::Owned(decoded)
            }
        }
    }

    pub(crate) fn mark_ambiguous(self) {
        self.document.ambiguous.set(true);
    }

    #[inline(always)]
    fn spells(self, text: &str) -> bool {
        match self.between_quotes() {
            (plain, false) => plain == text.as_bytes(),
            // No byte takes more than six to spell, so a long string need not be decoded.
            (escaped, true) => escaped.len() / 6 <= text.len() && self.decodes_to(text),
        }
    }

    #[cold]
    fn decodes_to(self, text: &str) -> bool {
        *self.decoded() == *text.as_bytes()
    }

    #[inline]
    fn between_quotes(self) -> (&'a [u8], bool) {
        self.node().map_or((&[], false), |node| {
            let inside = node.start as usize + 1..node.end as usize - 1;
            (&self.document.text.as_bytes()[inside], node.has_escapes)
        })
    }

    /// The values in a container of this kind, each of which comes after `keys` nodes.
    #[inline]
    fn children(self, kind: Kind, keys: u32) -> impl Iterator<Item = Self> {
        let container = self.node().filter(|_| self.kind() == kind);
        let (mut next, end) = container.map_or((0, 0), |node| (self.index + 1, node.after));
        std::iter::from_fn(move || {
            let child = (next < end).then_some(Self { index: next + keys, ..self })?;
            next = child.node()?.after;
            Some(child)
        })
    }

    #[inline]
    fn node(self) -> Option<&'a Node> {
        self.document.nodes.get(self.index as usize)
    }

    fn absent(self) -> Self {
        Self { index: ABSENT, ..self }
    }
}

impl fmt::Debug for Json<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Json").field(&self.source()).finish()
    }
}
