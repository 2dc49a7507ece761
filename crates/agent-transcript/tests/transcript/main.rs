//! Through the public API. What each agent's files count up to is in the `transcripts` conformance suite.
#![allow(missing_docs)]

mod entries;
mod meaning;
mod properties;
mod scene;
mod size;
mod writers;
