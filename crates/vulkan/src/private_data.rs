//! The numbers that a program attaches to its objects.
//!
//! Few programs use them, so they are in one table and not in each object.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::error::lock;

/// By the object's handle, and then the slot's number.
pub type Values = BTreeMap<(u64, u64), u64>;

pub static VALUES: Mutex<Values> = Mutex::new(BTreeMap::new());

pub struct Slot(u64);

impl Slot {
    pub fn new() -> Slot {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Slot(NEXT.fetch_add(1, Ordering::Relaxed))
    }

    pub fn set(&self, object: u64, value: u64) {
        lock(&VALUES).insert((object, self.0), value);
    }

    pub fn value(&self, object: u64) -> u64 {
        lock(&VALUES).get(&(object, self.0)).copied().unwrap_or(0)
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        lock(&VALUES).retain(|&(_, slot), _| slot != self.0);
    }
}

/// Must come before an object is freed, since a new one may then get its address.
pub fn forget(address: usize) {
    let object = address as u64;
    lock(&VALUES).extract_if((object, 0)..=(object, u64::MAX), |_, _| true).for_each(drop);
}
