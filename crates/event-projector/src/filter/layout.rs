//! Recognises the usual update, the held line with more text, by comparing the two lines' bytes.
//!
//! It spares decoding, sorting and hashing the whole line, which is half of the filter's work. It
//! decides nothing of its own: whatever it does not recognise takes the general way.

use std::ops::Range;

use super::split::for_each_string;
use crate::dialect::LineSnapshot;
use crate::event::Representation;
use crate::json::text::{split_final_half, unescape};

/// The growing string, and as many ignored values as any built-in dialect has.
const MAX_VALUES: usize = 6;
/// A held line may have to be decoded beside the line at hand, so this bounds the memory.
const MAX_LINE_BYTES: usize = 1 << 20;

/// Where a snapshot's line may differ from the one before.
#[derive(Clone)]
pub(super) struct Layout {
    /// The growing and the ignored values, in order. Unused places are empty, at the line's end.
    values: [Range<usize>; MAX_VALUES],
    /// Which of them grows.
    growing: usize,
}

impl Layout {
    /// `json` is the part of `line` that `snapshot` was read from.
    pub(super) fn of(snapshot: &LineSnapshot<'_>, json: &str, line: &[u8]) -> Option<Self> {
        let is_text =
            snapshot.representation == Representation::Text && snapshot.growing.is_string();
        let offset = line.element_offset(json.as_bytes().first()?)?;
        if !is_text || line.len() > MAX_LINE_BYTES {
            return None;
        }
        let mut values = std::array::from_fn(|_| line.len()..line.len());
        let changing = snapshot.ignored.iter().chain(&snapshot.skipped);
        for (index, value) in [&snapshot.growing].into_iter().chain(changing).enumerate() {
            let Range { start, end } = value.range();
            *values.get_mut(index)? = offset + start..offset + end;
        }
        let growing_start = values[0].start;
        values.sort_unstable_by_key(|value| value.start);
        let growing = values.iter().position(|value| value.start == growing_start)?;
        let are_apart = values.windows(2).all(|pair| pair[0].end <= pair[1].start);
        are_apart.then_some(Self { values, growing })
    }

    /// The growing string as written, without its quotes.
    pub(super) fn text<'a>(&self, line: &'a [u8]) -> &'a [u8] {
        let Range { start, end } = self.values[self.growing];
        &line[start + 1..end - 1]
    }

    /// The bytes around the values. If two lines agree in these, they have the same metadata.
    fn surroundings<'a>(&self, line: &'a [u8]) -> impl Iterator<Item = &'a [u8]> {
        let starts = [0].into_iter().chain(self.values.iter().map(|value| value.end));
        let ends = self.values.iter().map(|value| value.start).chain([line.len()]);
        starts.zip(ends).map(|(start, end)| &line[start..end])
    }

    /// How many bytes of text `line` adds to `held`, if that is all that it does.
    ///
    /// The held text must not end in half a surrogate pair, so that the rest decodes by itself.
    pub(super) fn added_len(
        &self,
        snapshot: &LineSnapshot<'_>,
        line: &[u8],
        (held_layout, held): (&Self, &[u8]),
        added: &mut Vec<u8>,
    ) -> Option<usize> {
        let is_alike = self.growing == held_layout.growing
            && self
                .surroundings(line)
                .zip(held_layout.surroundings(held))
                .all(|(a, b)| a.len() == b.len() && (a.is_empty() || a == b));
        let rest = self.text(line).strip_prefix(held_layout.text(held)).filter(|_| is_alike)?;
        added.clear();
        unescape(rest, added);
        let mut is_plain = !added.is_empty() && split_final_half(added).1.is_none();
        for &ignored in &snapshot.ignored {
            for_each_string(ignored, &mut |echo| is_plain &= added.ends_with(echo));
        }
        is_plain.then_some(added.len())
    }
}
