//! A wave's memory operations in flight.

use crate::error::{Result, stop};
use crate::generation::{Feature, Generation};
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
    generation: Generation,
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
    pub fn new(registers: usize, generation: Generation) -> Self {
        Self {
            generation,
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
        let queue = match (instruction.unit, &instruction.action) {
            (_, Action::Control(Control::InvalidateWithin(_))) => Some(Queue::Loads),
            (_, Action::Control(Control::WriteBack)) => Some(Queue::Stores),
            (_, Action::Control(_)) => None,
            (Unit::ScalarMemory, _) => Some(Queue::Scalar),
            (Unit::Lds, _) => Some(Queue::Lds),
            (Unit::VectorMemory, _) if instruction.writes.is_empty() => Some(Queue::Stores),
            (Unit::VectorMemory, _) => Some(Queue::Loads),
            _ => None,
        };
        let lands_in_order = match queue {
            Some(Queue::Loads) => self.generation.has(Feature::OrderedLoadResults),
            _ => queue == Some(Queue::Lds),
        };
        for &register in &instruction.reads {
            self.check(register, "read")?;
        }
        for &register in &instruction.writes {
            let lands_later = lands_in_order && self.loads[register].is_some_and(|load| Some(load.queue) == queue);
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
        let names = self.generation.names();
        let wait = match queue {
            Queue::Scalar => format!("{}(0)", names.scalar_counter),
            Queue::Lds => format!("{}({younger})", names.lds_counter),
            Queue::Loads | Queue::Stores => format!("{}({younger})", names.load_counter),
        };
        stop!(
            Wait,
            "{} is {verb} before the load at {address:#x} is sure to be done: needs {wait}",
            register_name(register)
        )
    }

    /// Waits until at most `count` operations are in flight.
    pub fn wait(&mut self, counter: Counter, count: u32) {
        match counter {
            Counter::Loads => self.complete_all_but(count, Queue::Loads),
            Counter::Stores => self.complete_all_but(count, Queue::Stores),
            Counter::Lds => self.complete_all_but(count, Queue::Lds),
            Counter::Scalar if count == 0 => {
                self.complete_all_but(0, Queue::Scalar);
                self.scalar_reads.clear();
            }
            Counter::Scalar => {}
            Counter::LdsAndScalar => {
                self.wait(Counter::Lds, count);
                self.wait(Counter::Scalar, count);
            }
        }
    }

    fn complete_all_but(&mut self, count: u32, queue: Queue) {
        // The largest count means no wait at all.
        if count < 63 {
            let completed = &mut self.completed[queue as usize];
            *completed = self.issued[queue as usize].saturating_sub(count.into()).max(*completed);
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
            let counter = self.generation.names().scalar_counter;
            stop!(Wait, "a store to {:#x} may overtake a scalar load from there: needs {counter}(0)", range.start);
        }
        Ok(())
    }

    pub fn check_barrier(&self) -> Result {
        if let Some(Operation { address, .. }) = self.in_flight(self.last_lds_access) {
            let counter = self.generation.names().lds_counter;
            stop!(Wait, "the LDS access at {address:#x} may still be in flight at this barrier: needs {counter}(0)");
        }
        Ok(())
    }

    /// The message that frees VGPRs frees scratch as well.
    pub fn check_freeing(&self) -> Result {
        if let Some(Operation { address, .. }) = self.in_flight(self.last_scratch_store) {
            let counter = self.generation.names().store_counter;
            stop!(Wait, "VGPRs are freed while the scratch store at {address:#x} may be in flight: needs {counter}(0)");
        }
        Ok(())
    }
}
