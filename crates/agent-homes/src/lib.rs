//! Finds the sessions that coding agents keep, and installs hooks in their settings.
#![forbid(unsafe_code)]
