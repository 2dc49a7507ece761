//! Reads the transcripts of coding agents as prompts, replies and tool calls.
#![forbid(unsafe_code)]
