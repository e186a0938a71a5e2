//! A wave's memory operations in flight.

use crate::error::{Result, stop};
use crate::instruction::*;
use std::ops::Range;

/// Operations that complete in order among themselves, but for scalar loads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Queue {
    Loads,
    Stores,
    Lds,
    Scalar,
}

/// The `number`th operation of its queue, counting from 1.
#[derive(Clone, Copy)]
struct Operation {
    queue: Queue,
    number: u64,
    address: u64,
}

pub struct Waits {
    issued: [u64; 4],
    completed: [u64; 4],
    /// The last load into each register.
    loads: Vec<Option<Operation>>,
    last_lds_access: Option<Operation>,
    last_scratch_store: Option<Operation>,
    /// What the scalar loads in flight are reading.
    scalar_reads: Vec<Range<u64>>,
}

impl Waits {
    pub fn new(registers: usize) -> Self {
        Self {
            issued: [0; 4],
            completed: [0; 4],
            loads: vec![None; registers],
            last_lds_access: None,
            last_scratch_store: None,
            scalar_reads: Vec::new(),
        }
    }

    fn in_flight(&self, operation: Option<Operation>) -> Option<Operation> {
        operation.filter(|operation| operation.number > self.completed[operation.queue as usize])
    }

    /// Checks the instruction's registers, and puts it in flight if it is a memory operation.
    pub fn issue(&mut self, instruction: &Instruction, address: u64) -> Result {
        let queue = match instruction.unit {
            _ if matches!(instruction.action, Action::Control(_)) => None,
            Unit::ScalarMemory => Some(Queue::Scalar),
            Unit::Lds => Some(Queue::Lds),
            Unit::VectorMemory if instruction.writes.is_empty() => Some(Queue::Stores),
            Unit::VectorMemory => Some(Queue::Loads),
            _ => None,
        };
        for &register in &instruction.reads {
            self.check(register, "read")?;
        }
        for &register in &instruction.writes {
            let lands_later =
                self.loads[register].is_some_and(|load| Some(load.queue) == queue && load.queue != Queue::Scalar);
            if !lands_later {
                self.check(register, "overwritten")?;
            }
        }
        let Some(queue) = queue else { return Ok(()) };
        self.issued[queue as usize] += 1;
        let operation = Some(Operation { queue, number: self.issued[queue as usize], address });
        for &register in &instruction.writes {
            self.loads[register] = operation;
        }
        match instruction.action {
            Action::Transfer(Transfer { address: Address::Lds(_), .. }) => self.last_lds_access = operation,
            Action::Transfer(Transfer { address: Address::Scratch { .. }, .. }) if queue == Queue::Stores => {
                self.last_scratch_store = operation
            }
            _ => {}
        }
        Ok(())
    }

    pub fn check(&self, register: Register, verb: &str) -> Result {
        let Some(Operation { queue, number, address }) = self.in_flight(self.loads[register]) else { return Ok(()) };
        let younger = self.issued[queue as usize] - number;
        let wait = match queue {
            Queue::Scalar => "lgkmcnt(0)".into(),
            Queue::Lds => format!("lgkmcnt({younger})"),
            Queue::Loads | Queue::Stores => format!("vmcnt({younger})"),
        };
        stop!(
            Wait,
            "{} is {verb} before the load at {address:#x} is sure to be done: needs {wait}",
            register_name(register)
        )
    }

    /// Waits until at most `count` operations are in flight.
    pub fn wait(&mut self, counter: Counter, count: u32) {
        let queue = match counter {
            Counter::Vm => Queue::Loads,
            Counter::Vs => Queue::Stores,
            Counter::Lgkm => Queue::Lds,
        } as usize;
        // The largest count means no wait at all.
        if count < 63 {
            self.completed[queue] = self.completed[queue].max(self.issued[queue].saturating_sub(count.into()));
        }
        if counter == Counter::Lgkm && count == 0 {
            self.completed[Queue::Scalar as usize] = self.issued[Queue::Scalar as usize];
            self.scalar_reads.clear();
        }
    }

    pub fn stores_issued(&self) -> u64 {
        self.issued[Queue::Stores as usize]
    }

    pub fn stores_completed(&self) -> u64 {
        self.completed[Queue::Stores as usize]
    }

    pub fn note_scalar_read(&mut self, range: Range<u64>) {
        self.scalar_reads.push(range);
    }

    /// A vector store may overtake a scalar load.
    pub fn check_store(&self, range: Range<u64>) -> Result {
        if self.scalar_reads.iter().any(|read| read.start < range.end && range.start < read.end) {
            stop!(Wait, "a store to {:#x} may overtake a scalar load from there: needs lgkmcnt(0)", range.start);
        }
        Ok(())
    }

    pub fn check_barrier(&self) -> Result {
        if let Some(Operation { address, .. }) = self.in_flight(self.last_lds_access) {
            stop!(Wait, "the LDS access at {address:#x} may still be in flight at this barrier: needs lgkmcnt(0)");
        }
        Ok(())
    }

    /// The message that frees VGPRs frees scratch as well.
    pub fn check_freeing(&self) -> Result {
        if let Some(Operation { address, .. }) = self.in_flight(self.last_scratch_store) {
            stop!(Wait, "VGPRs are freed while the scratch store at {address:#x} may be in flight: needs vscnt(0)");
        }
        Ok(())
    }
}
