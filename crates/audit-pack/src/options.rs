use std::fmt;
use std::num::NonZero;

use crate::contents::Summary;
use crate::progress::{Callback, Progress};

/// How files are hashed, whether to create or to verify.
#[derive(Default)]
pub(crate) struct Hashing<'a> {
    threads: usize,
    progress: Option<Box<Callback<'a>>>,
}

impl<'a> Hashing<'a> {
    pub(crate) fn threads(&self) -> usize {
        NonZero::new(self.threads)
            .or_else(|| std::thread::available_parallelism().ok())
            .map_or(1, NonZero::get)
    }

    pub(crate) fn progress(&self) -> Option<&Callback<'a>> {
        self.progress.as_deref()
    }
}

impl fmt::Debug for Hashing<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Hashing").field("threads", &self.threads).finish_non_exhaustive()
    }
}

/// Options of [`Folder::create`](crate::Folder::create).
#[derive(Debug, Default)]
#[must_use]
pub struct CreateOptions<'a> {
    pub(crate) hashing: Hashing<'a>,
    pub(crate) fallback_summary: Option<Summary>,
}

/// Options of [`Folder::verify`](crate::Folder::verify).
#[derive(Debug, Default)]
#[must_use]
pub struct VerifyOptions<'a> {
    pub(crate) hashing: Hashing<'a>,
}

macro_rules! hashing_setters {
    ($options:ident) => {
        impl<'a> $options<'a> {
            /// The defaults: every core, and no progress reports.
            pub fn new() -> Self {
                Self::default()
            }

            /// Works on at most this many threads, the caller's included; 0 means one for each
            /// core. The result does not depend on it.
            pub fn threads(mut self, threads: usize) -> Self {
                self.hashing.threads = threads;
                self
            }

            /// Calls `report` before the first file, after each one, and as a large one is read.
            ///
            /// Calls come from any of the threads, one at a time and in order, so keep them short.
            pub fn progress(mut self, report: impl Fn(Progress) + Send + Sync + 'a) -> Self {
                self.hashing.progress = Some(Box::new(report));
                self
            }
        }
    };
}

hashing_setters!(CreateOptions);
hashing_setters!(VerifyOptions);

impl CreateOptions<'_> {
    /// The summary to use if the folder has no session manifest, which is otherwise an error.
    ///
    /// A `manifest.json` of another sort is then a file like any other.
    pub fn fallback_summary(mut self, summary: Summary) -> Self {
        self.fallback_summary = Some(summary);
        self
    }
}
