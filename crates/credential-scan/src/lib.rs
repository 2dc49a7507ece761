//! Finds API keys, tokens and passwords in text and JSON.
#![forbid(unsafe_code)]
