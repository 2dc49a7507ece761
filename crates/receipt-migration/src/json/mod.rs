//! Strict JSON, read in place.
//!
//! A verdict depends on repeated keys, on how a number was spelled and on its range. serde_json's
//! features change all three and are unified across a user's build, so it is not used here.
//!
//! [`parse`] checks the whole text once. A [`Value`] is then a slice of that text: no tree is
//! built, so memory does not grow with the number of values.

mod number;
mod syntax;
mod value;

pub(crate) use self::number::rewritten_len;
pub(crate) use self::syntax::{SyntaxError, parse};
pub(crate) use self::value::{Kind, Members, Value};
