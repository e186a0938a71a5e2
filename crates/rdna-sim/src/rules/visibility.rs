//! Whether a load is sure to see an earlier store to global memory, given the caches between them.
//!
//! Only a load that the program has ordered after the store is judged: by program order, by a barrier, or by an atomic
//! that read another workgroup's write. A plain race is the kernel's own affair.

use crate::error::{Result, stop};
use crate::instruction::Cache;
use crate::wave::{Group, Wave};
use rustc_hash::FxHashMap;
use std::ops::Range;

/// The last store to a 32-bit word.
#[derive(Clone, Copy)]
struct Store {
    time: u64,
    group: u64,
    /// Its place among its wave's stores, or 0 if it is known to be done.
    number: u64,
    address: u32,
    wave: u8,
    writer: Writer,
    /// A bit for each byte written.
    bytes: u8,
}

/// When a wave last did what bears on the stores that it sees.
#[derive(Default)]
pub struct View {
    invalidated: [u64; 3],
    synchronised: u64,
}

impl View {
    pub fn invalidate(&mut self, cache: Cache, time: u64) {
        self.invalidated[cache as usize] = time;
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reader {
    Scalar,
    Cached,
    /// An atomic, or a load with `glc`.
    Coherent,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Writer {
    Plain,
    Atomic,
    /// `vscnt` doesn't count it.
    ReturningAtomic,
}

pub struct Visibility {
    stores: FxHashMap<u64, Store>,
    /// How many stores each wave of each workgroup has waited for.
    completed: FxHashMap<(u64, u8), u64>,
    spans_compute_units: bool,
}

/// The words that `range` touches, each with a bit for its bytes in the range.
fn words(range: Range<u64>) -> impl Iterator<Item = (u64, u8)> {
    (range.start / 4..range.end.div_ceil(4)).map(move |word| {
        let (start, end) = (range.start.saturating_sub(4 * word), (range.end - 4 * word).min(4));
        (word, (1 << end) - (1 << start))
    })
}

impl Visibility {
    pub fn new(spans_compute_units: bool) -> Self {
        Self { stores: FxHashMap::default(), completed: FxHashMap::default(), spans_compute_units }
    }

    pub fn note_wait(&mut self, wave: &Wave, group: &Group) {
        self.completed.insert((group.index, wave.index), wave.waits.stores_completed());
    }

    fn in_flight(&self, store: &Store) -> bool {
        store.number > self.completed.get(&(store.group, store.wave)).copied().unwrap_or(0)
    }

    pub fn store(&mut self, range: Range<u64>, writer: Writer, wave: &Wave, group: &Group, time: u64) {
        let number = if writer == Writer::ReturningAtomic { 0 } else { wave.waits.stores_issued() };
        for (word, bytes) in words(range) {
            let store = Store {
                time,
                group: group.index,
                number,
                address: wave.address as u32,
                wave: wave.index,
                writer,
                bytes,
            };
            self.stores.insert(word, store);
        }
    }

    pub fn load(&self, range: Range<u64>, reader: Reader, wave: &mut Wave, group: &Group, time: u64) -> Result {
        for (word, bytes) in words(range) {
            let Some(store) = self.stores.get(&word).filter(|store| store.bytes & bytes != 0) else { continue };
            let same_group = store.group == group.index;
            let same_wave = same_group && store.wave == wave.index;
            let after_barrier = same_group && !same_wave && store.time <= group.released_at;
            let after_atomic = !same_group && store.time < wave.view.synchronised;
            let stale = |cache: Cache| wave.view.invalidated[cache as usize] < store.time;
            // Atomics may meet in any order.
            let both_atomic = reader == Reader::Coherent && store.writer != Writer::Plain;
            let across_units = after_barrier && self.spans_compute_units && !both_atomic;
            let need = match reader {
                Reader::Scalar if (same_wave || after_barrier || after_atomic) && stale(Cache::Scalar) => {
                    "a vector load"
                }
                _ if across_units && store.number > group.stores_released[store.wave as usize] => {
                    "vscnt(0) before the barrier"
                }
                Reader::Cached if (across_units || after_atomic) && stale(Cache::L0) => "buffer_gl0_inv",
                Reader::Cached if after_atomic && stale(Cache::L1) => "buffer_gl1_inv",
                Reader::Cached if after_atomic && store.writer == Writer::Plain && self.in_flight(store) => {
                    "vscnt(0) before the atomic that publishes it"
                }
                Reader::Coherent if !same_group => {
                    wave.view.synchronised = time;
                    continue;
                }
                _ => continue,
            };
            stop!(Wait, "a load from {:#x} may miss the store at {:#x}: needs {need}", 4 * word, store.address);
        }
        Ok(())
    }
}
