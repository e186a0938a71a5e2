//! Whether a load is sure to see an earlier store to global memory, given the caches between them.
//!
//! Only a load that the program has ordered after the store is judged: by program order, by a barrier, or by an atomic
//! that read another workgroup's write. A plain race is the kernel's own affair. Atomics that meet must have a scope
//! that holds them both.

use crate::Kernel;
use crate::error::{Result, stop};
use crate::generation::Names;
use crate::instruction::{Cache, Scope};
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

    pub fn invalidate_within(&mut self, scope: Scope, time: u64) {
        for (cache, serves) in [(Cache::L0, Scope::ComputeUnit), (Cache::L1, Scope::Engine)] {
            if serves < scope {
                self.invalidate(cache, time);
            }
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reader {
    Scalar,
    /// A load that passes by the caches that serve less than its scope.
    Vector(Scope),
    Atomic(Scope),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Writer {
    Plain,
    /// One that returns counts as a load, and not as a store.
    Atomic {
        scope: Scope,
        returns: bool,
    },
}

pub struct Visibility {
    stores: FxHashMap<u64, Store>,
    /// How many stores each wave of each workgroup has waited for.
    completed: FxHashMap<(u64, u8), u64>,
    spans_compute_units: bool,
    names: &'static Names,
}

/// The words that `range` touches, each with a bit for its bytes in the range.
fn words(range: Range<u64>) -> impl Iterator<Item = (u64, u8)> {
    (range.start / 4..range.end.div_ceil(4)).map(move |word| {
        let (start, end) = (range.start.saturating_sub(4 * word), (range.end - 4 * word).min(4));
        (word, (1 << end) - (1 << start))
    })
}

impl Visibility {
    pub fn new(kernel: &Kernel) -> Self {
        Self {
            stores: FxHashMap::default(),
            completed: FxHashMap::default(),
            spans_compute_units: kernel.descriptor.spans_compute_units(),
            names: kernel.generation.names(),
        }
    }

    pub fn note_wait(&mut self, wave: &Wave, group: &Group) {
        self.completed.insert((group.index, wave.index), wave.waits.stores_completed());
    }

    fn in_flight(&self, store: &Store) -> bool {
        store.number > self.completed.get(&(store.group, store.wave)).copied().unwrap_or(0)
    }

    pub fn store(&mut self, range: Range<u64>, writer: Writer, wave: &Wave, group: &Group, time: u64) {
        let number =
            if matches!(writer, Writer::Atomic { returns: true, .. }) { 0 } else { wave.waits.stores_issued() };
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
            if let Some(need) = self.lacking(store, reader, wave, group) {
                stop!(Wait, "a load from {:#x} may miss the store at {:#x}: needs {need}", 4 * word, store.address);
            }
            if store.group != group.index
                && matches!(reader, Reader::Vector(Scope::Device) | Reader::Atomic(Scope::Device))
            {
                wave.view.synchronised = time;
            }
        }
        Ok(())
    }

    /// What the program lacks for `reader` to be sure of seeing `store`.
    fn lacking(&self, store: &Store, reader: Reader, wave: &Wave, group: &Group) -> Option<String> {
        let same_group = store.group == group.index;
        let same_wave = same_group && store.wave == wave.index;
        let after_barrier = same_group && !same_wave && store.time <= group.released_at;
        let after_atomic = !same_group && store.time < wave.view.synchronised;
        let is_ordered = same_wave || after_barrier || after_atomic;
        let stale = |cache: Cache| wave.view.invalidated[cache as usize] < store.time;
        // Atomics may meet in any order.
        let both_atomic = matches!(reader, Reader::Atomic(_) | Reader::Vector(Scope::Engine | Scope::Device))
            && store.writer != Writer::Plain;
        let across_units = after_barrier && self.spans_compute_units && !both_atomic;
        let Names { store_counter, invalidate_l0, invalidate_l1, .. } = self.names;
        Some(match (reader, store.writer) {
            (Reader::Scalar, _) if is_ordered && stale(Cache::Scalar) => "a vector load".into(),
            _ if across_units && store.number > group.stores_released[store.wave as usize] => {
                format!("{store_counter}(0) before the barrier")
            }
            (Reader::Vector(Scope::ComputeUnit), _) if (across_units || after_atomic) && stale(Cache::L0) => {
                invalidate_l0.to_string()
            }
            (Reader::Vector(scope), writer) if after_atomic && scope < Scope::Device => match writer {
                _ if stale(Cache::L1) => invalidate_l1.to_string(),
                Writer::Plain if self.in_flight(store) => {
                    format!("{store_counter}(0) before the atomic that publishes it")
                }
                _ => return None,
            },
            (Reader::Atomic(own), Writer::Atomic { scope, .. }) if !is_ordered => match own.min(scope) {
                Scope::ComputeUnit | Scope::Engine if !same_group => "scope:SCOPE_DEV on both atomics".into(),
                Scope::ComputeUnit if self.spans_compute_units => "scope:SCOPE_SE or wider on both atomics".into(),
                _ => return None,
            },
            _ => return None,
        })
    }
}
