//! Asks for RFC 3161 time stamps, and checks them.
#![forbid(unsafe_code)]
