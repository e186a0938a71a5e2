//! Owns the command buffers or descriptor sets that were allocated from it. It never runs out.

use std::sync::{Arc, Mutex};

use rustc_hash::FxHashMap;

use crate::error::lock;
use crate::private_data;

/// Its members, by address.
pub struct Pool<T>(Mutex<FxHashMap<usize, Arc<T>>>);

impl<T> Pool<T> {
    pub fn new() -> Pool<T> {
        Pool(Mutex::default())
    }

    /// The address holds until the member is removed.
    pub fn add(&self, member: T) -> *const T {
        let member = Arc::new(member);
        let address = Arc::as_ptr(&member);
        lock(&self.0).insert(address.addr(), member);
        address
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
