#![doc = include_str!("../README.md")]
#![forbid(unsafe_code)]

mod error;
mod limits;
mod page;
mod render;
mod session;
mod text;
mod view;

pub use crate::error::{Error, ErrorKind};
pub use crate::limits::check_size;
pub use crate::page::{Comparison, Page};
pub use crate::render::{RENDERING_VERSION, render};
