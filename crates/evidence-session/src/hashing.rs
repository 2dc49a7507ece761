//! The options that sealing and verifying have in common.

use std::fmt;
use std::sync::Arc;

use audit_pack::Progress;

#[derive(Clone, Default)]
pub(crate) struct Hashing {
    pub(crate) threads: usize,
    progress: Option<Arc<dyn Fn(Progress) + Send + Sync>>,
}

impl Hashing {
    pub(crate) fn report_to(&mut self, report: impl Fn(Progress) + Send + Sync + 'static) {
        self.progress = Some(Arc::new(report));
    }

    pub(crate) fn report(&self, progress: Progress) {
        self.progress.iter().for_each(|report| report(progress));
    }
}

impl fmt::Debug for Hashing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Hashing").field("threads", &self.threads).finish_non_exhaustive()
    }
}
