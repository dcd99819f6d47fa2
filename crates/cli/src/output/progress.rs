//! The progress bar, which only a long run on a terminal shows.

use std::sync::Once;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

/// A run that ends sooner shows none.
const DELAY: Duration = Duration::from_millis(500);

static IS_OFF: AtomicBool = AtomicBool::new(false);

pub(crate) struct Progress {
    bar: ProgressBar,
    appearance: Once,
}

impl Progress {
    pub(crate) fn turn_off() {
        IS_OFF.store(true, Ordering::Relaxed);
    }

    pub(crate) fn new(files: usize) -> Self {
        let style = ProgressStyle::with_template("Checking {pos}/{len} files {wide_bar}")
            .expect("the template is valid");
        let bar = ProgressBar::with_draw_target(Some(files as u64), ProgressDrawTarget::hidden());
        Self { bar: bar.with_style(style), appearance: Once::new() }
    }

    pub(crate) fn advance(&self) {
        if self.bar.elapsed() > DELAY && !IS_OFF.load(Ordering::Relaxed) {
            // This target draws only on a terminal.
            self.appearance.call_once(|| self.bar.set_draw_target(ProgressDrawTarget::stderr()));
        }
        self.bar.inc(1);
    }

    pub(crate) fn finish(self) {
        self.bar.finish_and_clear();
    }
}
