//! Renders a bundle as one web page that holds its own evidence.
#![forbid(unsafe_code)]
