//! `--seq`: entries by number.

use std::ops::{Bound, RangeBounds};
use std::str::FromStr;

/// `A..B` with both ends included, `A..`, `..B`, or one entry `N`.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct SeqRange {
    pub(crate) first: Option<u64>,
    pub(crate) last: Option<u64>,
}

impl FromStr for SeqRange {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let end = |digits: &str| match digits.parse() {
            _ if digits.is_empty() && !text.is_empty() => Ok(None),
            Ok(0) => Err("entries count from 1".to_owned()),
            Ok(seq) => Ok(Some(seq)),
            Err(_) => Err("expected N, A..B, A.. or ..B".to_owned()),
        };
        let (first, last) = text.split_once("..").unwrap_or((text, text));
        match (end(first)?, end(last)?) {
            (Some(first), Some(last)) if first > last => {
                Err("the range ends before it starts".to_owned())
            }
            (first, last) => Ok(Self { first, last }),
        }
    }
}

impl RangeBounds<u64> for SeqRange {
    fn start_bound(&self) -> Bound<&u64> {
        self.first.as_ref().map_or(Bound::Unbounded, Bound::Included)
    }

    fn end_bound(&self) -> Bound<&u64> {
        self.last.as_ref().map_or(Bound::Unbounded, Bound::Included)
    }
}
