#![doc = include_str!("../README.md")]
#![forbid(unsafe_code)]

mod agents;
mod branches;
mod document;
mod draft;
mod json;
mod lines;
mod nest;
mod reader;
mod recent;
mod step;
mod summary;
mod time;
mod tools;
mod verbatim;
mod window;

pub use agents::Agent;
pub use nest::nest;
pub use reader::{Reader, Transcript, read};
pub use step::{Kind, Outcome, Step, Topic};
pub use summary::{Summary, Tokens};
pub use time::Time;
pub use tools::{Change, Edit, Input, Tool};
pub use verbatim::Verbatim;
