//! Waits for memory, each as late and as weak as is correct.
//!
//! Vector loads return in order, and so do LDS accesses, so a wait lets the younger ones stay in flight. Scalar loads
//! return in any order and share LDS's counter, so while one is in flight only a wait for zero is used.

use std::fmt;

use super::encode::issues;
use super::graph::{Insertions, Outflow, Tracker, track};
use super::inst::Span;
use super::{Access, Block, Exit, Field, Fixes, Flags, Format, Inst, Op, Unit, Wave};

/// The queues of accesses in flight.
const VECTOR: usize = 0;
const LDS: usize = 1;
const SCALAR: usize = 2;

/// A count that waits for nothing.
const ANY: u32 = 63;
/// Stands as the result of each access that a fence must wait for.
const FENCED: usize = Field::NULL.0 as usize;
/// Stands as the result of every access.
const EVERY: usize = Field::ZERO.0 as usize;
const DEALLOCATE_VGPRS: i32 = 3;

/// How many accesses an `s_waitcnt` leaves in flight.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Counts {
    vm: u32,
    lgkm: u32,
}

impl Counts {
    const NONE: Counts = Counts { vm: ANY, lgkm: ANY };

    fn inst(self) -> Inst {
        Inst::immediate(Op::SWaitcnt, (self.vm << 10 | self.lgkm << 4 | 7) as i32)
    }

    pub fn from_immediate(immediate: i32) -> Counts {
        Counts { vm: immediate as u32 >> 10 & ANY, lgkm: immediate as u32 >> 4 & ANY }
    }
}

impl fmt::Display for Counts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let counts = [("vmcnt", self.vm), ("lgkmcnt", self.lgkm)];
        counts.iter().filter(|count| count.1 != ANY).try_for_each(|(name, count)| write!(f, " {name}({count})"))
    }
}

/// A register that an access has yet to write.
#[derive(Clone, Copy)]
struct Pending {
    register: u16,
    queue: u8,
    /// The fewest accesses that followed it in its queue, on any path.
    younger: u8,
}

impl Pending {
    fn key(&self) -> (u16, u8) {
        (self.register, self.queue)
    }
}

#[derive(Clone, Default)]
struct State {
    /// Sorted by key.
    pending: Vec<Pending>,
    stores: bool,
}

struct Waits {
    wave: Wave,
    omit: Fixes,
    release: Release,
    /// Accesses are numbered in each queue: the last that was issued, and the last that is known to be done.
    issued: [u32; 3],
    done: [u32; 3],
    /// For each register, the last access in each queue that writes it.
    writers: [[u32; 3]; Field::COUNT],
    /// The registers that may have a writer in flight.
    written: Vec<u16>,
}

/// When a wave that ends with only stores in flight gives up its registers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Release {
    AtOnce,
    AfterStores,
}

pub(super) fn add_waits(blocks: &mut [Block], wave: Wave, omit: Fixes, release: Release) {
    let writers = [[0; 3]; Field::COUNT];
    track(blocks, &mut Waits { wave, omit, release, issued: [0; 3], done: [0; 3], writers, written: Vec::new() });
    for block in blocks {
        block.insts.retain(|inst| inst.op.format() != Format::Pseudo);
    }
}

impl Waits {
    fn younger(&self, register: usize, queue: usize) -> Option<u32> {
        let writer = self.writers[register][queue];
        (writer > self.done[queue]).then(|| (self.issued[queue] - writer).min(ANY - 1))
    }

    /// Tightens `counts` until a queue's writes to the registers are done.
    #[inline]
    fn need(&self, registers: Span, queue: usize, counts: &mut Counts) {
        for younger in registers.filter_map(|register| self.younger(register, queue)) {
            match queue {
                VECTOR => counts.vm = counts.vm.min(younger),
                LDS if self.issued[SCALAR] == self.done[SCALAR] => counts.lgkm = counts.lgkm.min(younger),
                _ => counts.lgkm = 0,
            }
        }
    }

    fn need_operands(&self, inst: &Inst, counts: &mut Counts) {
        let wanted = |queue: usize, fix: Fixes| self.issued[queue] != self.done[queue] && !self.omit.contains(fix);
        let (vector, lds) = (wanted(VECTOR, Fixes::VECTOR_LOAD), wanted(LDS, Fixes::LDS_LOAD));
        let scalar = wanted(SCALAR, Fixes::SCALAR_LOAD);
        let mut touch = |registers: Span, vector: bool| {
            if registers.start < Field::V0.0.into() {
                if scalar {
                    self.need(registers, SCALAR, counts);
                }
                return;
            }
            if vector {
                self.need(registers.clone(), VECTOR, counts);
            }
            if lds {
                self.need(registers, LDS, counts);
            }
        };
        if vector || lds || scalar {
            inst.reads(self.wave, |registers| touch(registers, vector));
            // One vector load may overwrite another's result, since they return in order.
            inst.writes(self.wave, |registers| touch(registers, vector && inst.op.unit() != Unit::VectorMemory));
        }
    }

    fn wait(&mut self, counts: Counts, at: usize, insertions: &mut Insertions) {
        if counts == Counts::NONE {
            return;
        }
        match insertions.last_mut() {
            Some((earlier, inst)) if *earlier == at && inst.op == Op::SWaitcnt => {
                let old = Counts::from_immediate(inst.offset);
                *inst = Counts { vm: counts.vm.min(old.vm), lgkm: counts.lgkm.min(old.lgkm) }.inst();
            }
            _ => insertions.push((at, counts.inst())),
        }
        for (queue, count) in [(VECTOR, counts.vm), (LDS, counts.lgkm), (SCALAR, counts.lgkm)] {
            let in_order = queue != SCALAR && (queue == VECTOR || self.issued[SCALAR] == self.done[SCALAR]);
            if count == 0 || count != ANY && in_order {
                self.done[queue] = self.done[queue].max(self.issued[queue] - count);
            }
        }
    }

    fn issue(&mut self, inst: &Inst, stores: &mut bool) {
        let queue = match inst.op.unit() {
            Unit::ScalarMemory => SCALAR,
            Unit::Lds => LDS,
            Unit::VectorMemory if inst.results[0] != Field::NULL => VECTOR,
            Unit::VectorMemory => return *stores |= inst.op.has(Flags::STORES),
            _ => return,
        };
        self.issued[queue] += 1;
        let mut record = |register: usize| {
            self.writers[register][queue] = self.issued[queue];
            self.written.push(register as u16);
        };
        record(EVERY);
        if !inst.access.contains(Access::INVARIANT) {
            record(FENCED);
        }
        inst.writes(self.wave, |registers| registers.for_each(&mut record));
    }

    fn enter(&mut self, state: &State) {
        self.written.clear();
        self.issued = self.issued.map(|issued| issued + ANY);
        self.done = self.issued;
        for pending in &state.pending {
            let queue = usize::from(pending.queue);
            let writer = self.issued[queue] - u32::from(pending.younger);
            self.writers[usize::from(pending.register)][queue] = writer;
            self.done[queue] = self.done[queue].min(writer - 1);
            self.written.push(pending.register);
        }
    }

    fn leave(&mut self, state: &mut State) {
        state.pending.clear();
        if self.issued == self.done {
            return;
        }
        self.written.sort_unstable();
        self.written.dedup();
        for &register in &self.written {
            state.pending.extend([VECTOR, LDS, SCALAR].into_iter().filter_map(|queue| {
                let younger = self.younger(register.into(), queue)? as u8;
                Some(Pending { register, queue: queue as u8, younger })
            }));
        }
    }
}

impl Tracker for Waits {
    type State = State;

    fn follow(&mut self, block: &Block, state: &mut State, outflow: Outflow, insertions: &mut Insertions) {
        self.enter(state);
        let wait_for_stores = Inst::immediate(Op::SWaitcntVscnt, 0);
        // Waits go before any fences that they follow, so that neighbours merge.
        let (mut at, mut next) = (0, 0);
        for issue in issues(&block.insts) {
            let mut counts = Counts::NONE;
            let op = issue[0].op;
            match op {
                Op::WaitLds if !self.omit.contains(Fixes::LDS_FENCE) => self.need(FENCED..FENCED + 1, LDS, &mut counts),
                Op::WaitMemory if !self.omit.contains(Fixes::MEMORY_FENCE) => {
                    self.need(FENCED..FENCED + 1, VECTOR, &mut counts);
                    self.need(FENCED..FENCED + 1, SCALAR, &mut counts);
                    if std::mem::take(&mut state.stores) {
                        let first = insertions.partition_point(|insertion| insertion.0 < at);
                        insertions.insert(first, (at, wait_for_stores));
                    }
                }
                _ => issue.iter().for_each(|inst| self.need_operands(inst, &mut counts)),
            }
            self.wait(counts, at, insertions);
            self.issue(&issue[0], &mut state.stores);
            next += issue.len();
            if op.format() != Format::Pseudo {
                at = next;
            }
        }

        let mut counts = Counts::NONE;
        if let Exit::Branch(condition, ..) = block.exit
            && !self.omit.contains(Fixes::SCALAR_LOAD)
        {
            self.need(condition.registers(self.wave), SCALAR, &mut counts);
        }
        if outflow == Outflow::Drained {
            counts = Counts { vm: 0, lgkm: 0 };
        }
        self.wait(counts, next, insertions);
        if outflow == Outflow::Drained && std::mem::take(&mut state.stores) {
            insertions.push((next, wait_for_stores));
        }
        self.leave(state);
        if block.exit == Exit::End && self.release == Release::AtOnce && state.stores && state.pending.is_empty() {
            if !self.omit.contains(Fixes::DEALLOCATION_NOP) {
                insertions.push((next, Inst::immediate(Op::SNop, 0)));
            }
            insertions.push((next, Inst::immediate(Op::SSendmsg, DEALLOCATE_VGPRS)));
        }
    }

    fn join(state: &mut State, other: &State) -> bool {
        let mut changed = other.stores && !state.stores;
        state.stores |= other.stores;
        let known = state.pending.len();
        for new in &other.pending {
            match state.pending[..known].binary_search_by_key(&new.key(), Pending::key) {
                Ok(index) if state.pending[index].younger <= new.younger => continue,
                Ok(index) => state.pending[index] = *new,
                Err(_) => state.pending.push(*new),
            }
            changed = true;
        }
        state.pending.sort_unstable_by_key(Pending::key);
        changed
    }
}
