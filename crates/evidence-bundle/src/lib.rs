//! One small signed file for a session, from which secrets can be withheld after signing.
#![forbid(unsafe_code)]
