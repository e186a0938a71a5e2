//! Notices that memory is running out, while there is still enough to stop in good order.
//!
//! Large allocations can fail, but `Rc` and the like can only abort. So they are counted, and from time to time a
//! margin is allocated and freed again, to see that there is room for the next ones.

use std::cell::Cell;
use std::collections::TryReserveError;
use std::hash::Hash;

use rustc_hash::FxHashMap;

use crate::Stopped;

/// How much may be allocated between two probes. Each probe asks for twice that.
const ALLOWANCE: usize = 4 << 20;
/// What a small allocation can cost: an allocator that can't extend its heap may map a page for each.
const PAGE: usize = 4096;

thread_local! {
    /// What is left of the allowance in this thread's dispatch, or `None` once memory has run out.
    static LEFT: Cell<Option<usize>> = const { Cell::new(Some(0)) };
}

pub(crate) fn start_dispatch() {
    LEFT.set(Some(0));
}

/// Fails for the rest of the dispatch once any function here has failed.
#[inline]
pub(crate) fn check() -> Result<(), Stopped> {
    LEFT.get().map(drop).ok_or(Stopped::OutOfMemory)
}

/// Makes sure of room for one small allocation.
#[inline]
pub(crate) fn for_small() -> Result<(), Stopped> {
    spend(PAGE)
}

/// Takes the outcome of an attempt to grow a collection.
fn after_growth(outcome: Result<(), TryReserveError>) -> Result<(), Stopped> {
    LEFT.set(LEFT.get().and(outcome.ok()).map(|()| 0));
    for_small()
}

/// Makes room for `more` items.
#[inline]
pub(crate) fn reserve<T>(items: &mut Vec<T>, more: usize) -> Result<(), Stopped> {
    if items.capacity() - items.len() >= more { Ok(()) } else { after_growth(items.try_reserve(more)) }
}

/// Makes room for one more entry.
#[inline]
pub(crate) fn reserve_entry<K: Eq + Hash, V>(map: &mut FxHashMap<K, V>) -> Result<(), Stopped> {
    if map.capacity() > map.len() { Ok(()) } else { after_growth(map.try_reserve(1)) }
}

/// As `vec![item; count]`.
pub(crate) fn filled<T: Clone>(item: T, count: usize) -> Result<Vec<T>, Stopped> {
    let mut items = Vec::new();
    if items.try_reserve_exact(count).is_err() {
        LEFT.set(None);
    }
    spend(items.capacity() * size_of::<T>() + PAGE)?;
    items.resize(count, item);
    Ok(items)
}

#[inline]
fn spend(bytes: usize) -> Result<(), Stopped> {
    LEFT.set(LEFT.get().and_then(|left| left.checked_sub(bytes).or_else(probe)));
    check()
}

#[cold]
fn probe() -> Option<usize> {
    let mut margin = Vec::<u8>::new();
    margin.try_reserve_exact(2 * ALLOWANCE).ok()?;
    std::hint::black_box(margin);
    Some(ALLOWANCE)
}
