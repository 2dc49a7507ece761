//! The times that agents write.

use std::fmt;

use jiff::Timestamp;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

/// A moment, which displays and serialises in RFC 3339 form: as the agent spelled it, or in UTC
/// if the agent gave a number.
#[derive(Clone, Debug, Eq)]
pub struct Time {
    millis: i64,
    text: Option<Box<str>>,
}

impl Time {
    /// Milliseconds since the start of 1970, UTC.
    pub fn unix_millis(&self) -> i64 {
        self.millis
    }

    pub(crate) fn parse(text: &str) -> Option<Self> {
        let millis = text.parse::<Timestamp>().ok()?.as_millisecond();
        Some(Self { millis, text: Some(text.into()) })
    }

    pub(crate) fn from_millis(millis: i64) -> Option<Self> {
        Timestamp::from_millisecond(millis).ok().map(|_| Self { millis, text: None })
    }
}

/// Two spellings of one moment are equal.
impl PartialEq for Time {
    fn eq(&self, other: &Self) -> bool {
        self.millis == other.millis
    }
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.text {
            Some(text) => f.write_str(text),
            None => {
                write!(f, "{:.3}", Timestamp::from_millisecond(self.millis).unwrap_or_default())
            }
        }
    }
}

impl Serialize for Time {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Time {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::parse(&String::deserialize(deserializer)?)
            .ok_or_else(|| de::Error::custom("not an RFC 3339 time"))
    }
}
