//! A progress bar on standard error: on terminals only, and only once work has taken a while.

use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

const QUIET_START: Duration = Duration::from_millis(300);

/// Clones share one bar, which is cleared when the last is dropped.
#[derive(Clone)]
pub(crate) struct Bar {
    bar: ProgressBar,
    started: Instant,
}

impl Bar {
    pub(crate) fn of_bytes(label: &'static str) -> Self {
        Self::new(label, "{msg} {wide_bar} {bytes}/{total_bytes}, {eta} left")
    }

    pub(crate) fn of_items(label: &'static str) -> Self {
        Self::new(label, "{msg} {wide_bar} {pos}/{len}, {eta} left")
    }

    fn new(label: &'static str, template: &str) -> Self {
        let style =
            ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
        let bar = ProgressBar::no_length()
            .with_style(style)
            .with_message(label)
            .with_finish(ProgressFinish::AndClear);
        Self { bar, started: Instant::now() }
    }

    pub(crate) fn show(&self, done: u64, total: u64) {
        if !self.bar.is_hidden() && self.started.elapsed() >= QUIET_START {
            self.bar.update(|state| {
                state.set_len(total);
                state.set_pos(done);
            });
        }
    }
}
