//! A rule that a field breaks, before it is known in which file.

use std::fmt;

use crate::json::{Kind, Value};
use crate::shown::{Quoted, clip};

pub(crate) type Checked<T> = Result<T, Fault>;

#[derive(Debug)]
pub(crate) struct Fault {
    /// Such as `evidence_refs[0].uri`; empty for the document itself. It grows outwards.
    field: String,
    problem: String,
}

impl Fault {
    /// `problem` completes a sentence that starts with the field's name.
    pub(crate) fn new(problem: impl fmt::Display) -> Self {
        Self { field: String::new(), problem: problem.to_string() }
    }

    pub(crate) fn must_be(wanted: impl fmt::Display, found: Value<'_>) -> Self {
        let found = match found.kind() {
            Kind::Null | Kind::Bool(_) | Kind::Number(_) => {
                let (start, ellipsis) = clip(found.as_written());
                format!("{start}{ellipsis}")
            }
            Kind::String(text) => Quoted(&text).to_string(),
            Kind::Array(_) => "an array".to_owned(),
            Kind::Object(_) => "an object".to_owned(),
        };
        Self::new(format_args!("must be {wanted}, not {found}"))
    }

    pub(crate) fn at(self, key: &str) -> Self {
        let is_word = |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-');
        if (1..=64).contains(&key.len()) && key.bytes().all(is_word) {
            self.inside(key)
        } else {
            self.inside(Quoted(key))
        }
    }

    pub(crate) fn at_index(self, index: usize) -> Self {
        self.inside(format_args!("[{index}]"))
    }

    fn inside(self, outer: impl fmt::Display) -> Self {
        let dot = if self.field.is_empty() || self.field.starts_with('[') { "" } else { "." };
        Self { field: format!("{outer}{dot}{}", self.field), ..self }
    }

    pub(crate) fn field(&self) -> Option<&str> {
        Some(self.field.as_str()).filter(|field| !field.is_empty())
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.field() {
            Some(field) => write!(f, "`{field}` {}", self.problem),
            None => write!(f, "the document {}", self.problem),
        }
    }
}
