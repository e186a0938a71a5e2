//! The hash table behind value numbering. Entries leave in the reverse of the order they came, as scopes close.

use crate::{Inst, Value};

const NO_ENTRY: u32 = u32::MAX;
const FIRST_BUCKETS: usize = 256;

#[derive(Clone, Copy)]
struct Entry {
    hash: u32,
    value: Value,
    older: u32,
}

pub(crate) struct Numbering {
    newest: Vec<u32>,
    entries: Vec<Entry>,
}

impl Default for Numbering {
    fn default() -> Self {
        Numbering { newest: vec![NO_ENTRY; FIRST_BUCKETS], entries: Vec::new() }
    }
}

#[inline]
pub(crate) fn hash(inst: &Inst) -> u32 {
    const ODD: u64 = 0x9e37_79b9_7f4a_7c15;
    let [a, b, c, d] = inst.args.map(|arg| u64::from(arg.0));
    let head = u64::from(u32::from_le_bytes([inst.op as u8, inst.ty as u8, inst.aux, inst.flags.0]));
    let mixed = (a | b << 32).wrapping_mul(ODD).rotate_left(29) ^ (c | d << 32) ^ head << 20;
    (mixed.wrapping_mul(ODD) >> 32) as u32
}

impl Numbering {
    #[inline]
    fn bucket(&self, hash: u32) -> usize {
        hash as usize & (self.newest.len() - 1)
    }

    #[inline]
    pub fn find(&self, hash: u32, inst: &Inst, insts: &[Inst]) -> Option<Value> {
        let mut link = self.newest[self.bucket(hash)];
        while let Some(entry) = self.entries.get(link as usize) {
            if entry.hash == hash && insts[entry.value.index()] == *inst {
                return Some(entry.value);
            }
            link = entry.older;
        }
        None
    }

    #[inline]
    pub fn insert(&mut self, hash: u32, value: Value) {
        if self.entries.len() * 2 > self.newest.len() {
            self.grow();
        }
        let bucket = self.bucket(hash);
        let older = std::mem::replace(&mut self.newest[bucket], self.entries.len() as u32);
        self.entries.push(Entry { hash, value, older });
    }

    #[cold]
    fn grow(&mut self) {
        self.newest = vec![NO_ENTRY; self.newest.len() * 4];
        for index in 0..self.entries.len() {
            let bucket = self.bucket(self.entries[index].hash);
            self.entries[index].older = std::mem::replace(&mut self.newest[bucket], index as u32);
        }
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn truncate(&mut self, len: usize) {
        for entry in self.entries.drain(len..).rev() {
            let bucket = entry.hash as usize & (self.newest.len() - 1);
            self.newest[bucket] = entry.older;
        }
    }
}
