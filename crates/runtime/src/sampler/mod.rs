//! Finds where a thread spends its time, by interrupting it at a steady rate.

#[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
mod timer;

use std::ops::Range;
use std::sync::atomic::{AtomicU32, Ordering};

/// How often the thread was found at each address of some code.
pub struct Samples {
    start: usize,
    hits: Vec<AtomicU32>,
}

impl Samples {
    pub fn new(code: Range<usize>) -> Samples {
        Samples { start: code.start, hits: code.map(|_| AtomicU32::new(0)).collect() }
    }

    /// For each byte of the code, how often the instruction that starts there was about to run.
    pub fn hits(&self) -> impl Iterator<Item = u32> {
        self.hits.iter().map(|hits| hits.load(Ordering::Relaxed))
    }

    /// Samples the calling thread while it does `work`. Where the system has no timer for that, there are no samples.
    pub fn take_during<T>(&self, work: impl FnOnce() -> T) -> T {
        #[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
        let _timer = timer::Timer::start(self);
        work()
    }
}
