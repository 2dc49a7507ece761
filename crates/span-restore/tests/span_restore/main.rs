//! Tests of the public API.

mod folder;
mod json;
mod limits;
mod observer;
mod restoring;
mod scene;
mod twin;
mod verifying;
