//! Owns the command buffers or descriptor sets that were allocated from it. Its only limit is the heap.

use std::mem::MaybeUninit;
use std::sync::{Arc, Mutex};

use rustc_hash::FxHashMap;

use crate::error::{Result, lock};
use crate::{heap, private_data};

/// Its members, by address.
pub struct Pool<T>(Mutex<FxHashMap<usize, Arc<T>>>);

impl<T> Pool<T> {
    pub fn new() -> Pool<T> {
        Pool(Mutex::default())
    }

    /// Adds a member for each place, and puts there its address, which holds until it is removed. If one can't be made,
    /// none is added and every place is null.
    pub fn add(&self, places: &mut [MaybeUninit<*const T>], mut make: impl FnMut(usize) -> Result<T>) -> Result {
        places.fill(MaybeUninit::zeroed());
        let (mut members, mut made) = (lock(&self.0), Vec::new());
        heap::require_growth(members.try_reserve(places.len()).and(made.try_reserve_exact(places.len())))?;
        for index in 0..places.len() {
            made.push(Arc::new(make(index)?));
            heap::require_room()?;
        }
        for (place, member) in places.iter_mut().zip(made) {
            members.insert(place.write(Arc::as_ptr(&member)).addr(), member);
        }
        Ok(())
    }

    pub fn remove(&self, address: *const T) {
        private_data::forget(address.addr());
        lock(&self.0).remove(&address.addr());
    }

    pub fn clear(&self) {
        lock(&self.0).drain().for_each(|(address, _member)| private_data::forget(address));
    }

    pub fn for_each(&self, visit: impl Fn(&T)) {
        lock(&self.0).values().for_each(|member| visit(member));
    }
}

impl<T> Drop for Pool<T> {
    fn drop(&mut self) {
        self.clear();
    }
}
