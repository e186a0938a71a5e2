//! Decides when a kernel has run long enough in one way to be worth tailoring to it.

use std::hash::{BuildHasher, Hash};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use rustc_hash::FxBuildHasher;

/// How many ways of dispatching one kernel are followed at once.
const FOLLOWED: usize = 32;
/// The dispatches must have taken this many times as long as the kernel's compile. So a program whose sizes keep
/// changing loses only a part of its time to compiles that it never gains from.
const PAYBACK: u32 = 4;
/// Most programs have only a few ways, so this many need take only as long as the compile.
const EAGER_WAYS: usize = 8;

/// The time that has gone into each recent way of dispatching a kernel. Threads may lose each other's counts, which
/// only puts a compile off.
pub(crate) struct Heat {
    compile_time: Duration,
    /// A hash, and its nanoseconds.
    totals: [[AtomicU64; 2]; FOLLOWED],
    oldest: AtomicUsize,
    hot_ways: AtomicUsize,
    has_given_up: AtomicBool,
}

impl Heat {
    pub fn new(compile_time: Duration) -> Heat {
        Heat {
            compile_time,
            totals: Default::default(),
            oldest: AtomicUsize::new(0),
            hot_ways: AtomicUsize::new(0),
            has_given_up: AtomicBool::new(false),
        }
    }

    /// Longer than tailoring should take.
    pub fn ample_time(&self) -> Duration {
        self.compile_time * PAYBACK
    }

    /// No way gets hot from now on.
    pub fn give_up(&self) {
        self.has_given_up.store(true, Relaxed);
    }

    /// Counts a dispatch, and says whether its way has now come up again and has taken long enough.
    pub fn add(&self, way: &impl Hash, spent: Duration) -> bool {
        let (hash, nanoseconds) = (FxBuildHasher.hash_one(way) | 1, spent.as_nanos() as u64);
        let Some([key, total]) = self.totals.iter().find(|[key, _]| key.load(Relaxed) == hash) else {
            let [key, total] = &self.totals[self.oldest.fetch_add(1, Relaxed) % FOLLOWED];
            total.store(nanoseconds, Relaxed);
            key.store(hash, Relaxed);
            return false;
        };
        let threshold = if self.hot_ways.load(Relaxed) < EAGER_WAYS { self.compile_time } else { self.ample_time() };
        let is_hot = Duration::from_nanos(total.fetch_add(nanoseconds, Relaxed)) + spent >= threshold
            && !self.has_given_up.load(Relaxed)
            && key.compare_exchange(hash, 0, Relaxed, Relaxed).is_ok();
        if is_hot {
            self.hot_ways.fetch_add(1, Relaxed);
        }
        is_hot
    }
}

#[test]
fn a_way_gets_hot_once_it_has_repeated_and_has_paid_for_a_compile() {
    let (heat, ms) = (Heat::new(Duration::from_millis(10)), Duration::from_millis);
    assert!(!heat.add(&"long", ms(1000)));
    for way in 0..EAGER_WAYS {
        assert_eq!([4, 4, 4].map(|spent| heat.add(&way, ms(spent))), [false, false, true]);
    }
    assert_eq!([15, 15, 15, 15].map(|spent| heat.add(&"short", ms(spent))), [false, false, true, false]);
    assert!(heat.add(&"long", ms(1)));
    assert!(!(0..10 * (FOLLOWED + 1)).any(|round| heat.add(&(round % (FOLLOWED + 1)), ms(1000))));
    heat.give_up();
    assert!(!(0..3).any(|_| heat.add(&"long", ms(1000))));
}
