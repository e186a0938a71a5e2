//! One file's walk through the blocks: its state, and the steps that spilling and assignment share.
//!
//! A live value that is in no register is in its slot. Until slots are assigned, a slot is named by its value, and
//! stores are only proposed: those of a value that is never read back are dropped.

use std::ops::Range;

use super::edges::{Edge, Transfer};
use super::liveness::{Life, Liveness, Loop, NONE};
use super::parallel::Sequencer;
use super::pressure::Pressure;
use super::set::{MAX_REGISTERS, Set};
use super::spill::DEAD;
use crate::{
    Allocation, Block, BlockId, Class, Effect, Error, File, Graph, Inst, Location, Move, Program, Reg, RegInfo,
};

#[derive(Clone, Copy, Debug)]
pub struct Value {
    /// The first of its uses that the walk may not have passed.
    pub cursor: u32,
    pub class: Class,
    /// One bit for the depth of each open loop whose header expects it in a register.
    pub resident: u32,
    /// The estimated number of times that the stores proposed for it run.
    pub store_cost: u32,
    pub slot: u32,
    /// While predecessors are compared, the number that have it in a register.
    pub votes: u32,
    pub register: Option<u8>,
    /// The register in which it was defined.
    pub home: Option<u8>,
    pub hint: Option<u8>,
    /// While an edge is coupled, its register at the edge's source.
    pub source: Option<u8>,
    /// It is in a register, and may not be in its slot.
    pub is_dirty: bool,
    pub is_dirty_at_source: bool,
    pub needs_slot: bool,
    /// It is a phi whose inputs arrive in its slot.
    pub is_spilled_phi: bool,
    pub is_stored_at_home: bool,
}

/// A value in a register at the start or end of a block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Held {
    pub value: u32,
    pub register: u8,
    pub is_dirty: bool,
}

/// Keeps [`Walk::held`] up to `end`, until the block at or after position `until` has been entered.
#[derive(Clone, Copy, Debug)]
pub struct Lease {
    pub end: u32,
    pub until: u32,
}

/// A loop that the walk is inside.
#[derive(Clone, Debug)]
pub struct Open<const W: usize> {
    pub bounds: Loop,
    /// What its header has in registers, in [`Walk::held`].
    pub entry: Range<usize>,
    /// Those registers. Other values keep out of them if they can.
    pub wanted: Set<W>,
}

pub struct Walk<'a, O, const W: usize> {
    pub program: &'a Program<O>,
    pub liveness: &'a Liveness,
    pub pressure: &'a Pressure,
    pub allocation: Allocation,
    pub values: Vec<Value>,

    pub file: u8,
    pub graph: Graph,
    pub capacity: u32,
    pub all: Set<W>,
    pub free: Set<W>,
    pub used: Set<W>,
    /// Free registers that are meant for the missing values of tuples.
    pub reserved: Set<W>,
    /// The first register of each value.
    pub firsts: Set<W>,
    /// The value that starts at each of `firsts`, and when it is next wanted.
    pub owners: [u32; MAX_REGISTERS],
    pub next_uses: [u32; MAX_REGISTERS],

    pub block: u32,
    pub position: u32,
    /// The index of the instruction before which moves now go.
    pub before: u32,
    pub around: Open<W>,
    pub outer: Vec<Open<W>>,
    pub held: Vec<Held>,
    pub leases: Vec<Lease>,
    /// For each block, what it leaves in registers, in `held`.
    pub exits: Vec<(u32, u32)>,

    /// Each with its block.
    pub moves: Vec<(u32, Move)>,
    pub edges: Vec<Edge<W>>,
    pub transfers: Vec<Transfer>,
    /// The values that need slots, and the operands that are read from slots.
    pub spilled: Vec<u32>,
    pub slot_operands: Vec<u32>,
    /// A buffer for sorting values, each of which is in the low half of its key.
    pub ranking: Vec<u64>,
    pub sequencer: Sequencer,
}

impl<'a, O, const W: usize> Walk<'a, O, W> {
    pub fn new(program: &'a Program<O>, liveness: &'a Liveness, pressure: &'a Pressure, files: usize) -> Self {
        let value = |(life, info): (&Life, &RegInfo)| Value {
            cursor: life.first_use,
            class: info.class,
            resident: 0,
            store_cost: 0,
            slot: NONE,
            votes: 0,
            register: None,
            home: None,
            hint: None,
            source: None,
            is_dirty: false,
            is_dirty_at_source: false,
            needs_slot: false,
            is_spilled_phi: false,
            is_stored_at_home: false,
        };
        Walk {
            program,
            liveness,
            pressure,
            allocation: Allocation {
                locations: vec![Location::Register(0); program.operands.len()],
                moves: vec![Vec::new(); program.blocks.len()],
                usage: vec![Default::default(); files],
            },
            values: liveness.lives.iter().zip(&program.regs).map(value).collect(),
            file: 0,
            graph: Graph::Linear,
            capacity: 0,
            all: Set::EMPTY,
            free: Set::EMPTY,
            used: Set::EMPTY,
            reserved: Set::EMPTY,
            firsts: Set::EMPTY,
            owners: [0; MAX_REGISTERS],
            next_uses: [0; MAX_REGISTERS],
            block: 0,
            position: 0,
            before: 0,
            around: Open { bounds: liveness.loops[0], entry: 0..0, wanted: Set::EMPTY },
            outer: Vec::with_capacity(8),
            held: Vec::with_capacity(256),
            leases: Vec::with_capacity(16),
            exits: vec![(0, 0); program.blocks.len()],
            moves: Vec::with_capacity(32),
            edges: Vec::with_capacity(16),
            transfers: Vec::with_capacity(32),
            spilled: Vec::new(),
            slot_operands: Vec::new(),
            ranking: Vec::with_capacity(32),
            sequencer: Sequencer::default(),
        }
    }

    /// Allocates the file with this number, of which `capacity` registers may be used.
    pub fn run(&mut self, number: u8, file: &File, capacity: u32) -> Result<(), Error> {
        (self.file, self.graph, self.capacity, self.all) = (number, file.graph, capacity, Set::below(capacity));
        (self.free, self.used) = (self.all, Set::EMPTY);
        self.held.clear();
        self.leases.clear();
        for (index, block) in self.program.blocks.iter().enumerate() {
            if self.graph == Graph::Linear || block.is_logical {
                self.visit(index as u32, block).map_err(|inst| Error::too_few_registers(file, inst.source))?;
            }
        }
        self.close_loops(self.liveness.loops[0].end);
        self.release_all();
        self.finish().ok_or_else(|| Error::too_few_registers(file, wavesmith_ir::Value::NONE))
    }

    /// Fails with an instruction whose operands don't fit.
    fn visit(&mut self, number: u32, block: &'a Block<O>) -> Result<(), &'a Inst<O>> {
        let span = &self.liveness.spans[number as usize];
        (self.block, self.position, self.before) = (number, span.start, self.first_gap(block));
        self.close_loops(span.start);
        self.reserved = Set::EMPTY;
        self.enter(block);
        // Records end much as constructs nest, so a stack keeps little more than those of the open constructs.
        while self.leases.pop_if(|lease| lease.until <= span.start).is_some() {}
        self.held.truncate(self.leases.last().map_or(0, |lease| lease.end as usize));
        let bit = 1 << self.file;
        let touched = &self.liveness.touched[span.start as usize + 1..span.end as usize];
        for (index, (inst, touched)) in block.insts.iter().zip(touched).enumerate() {
            if touched.files & bit == 0 {
                continue;
            }
            (self.position, self.before) = (span.start + 1 + index as u32, index as u32);
            if touched.awkward & bit == 0 && u32::from(inst.results) + u32::from(inst.inputs) <= self.capacity {
                self.assign(inst);
            } else {
                self.fit(inst).or_else(|| self.pack(inst)).ok_or(inst)?;
            }
            debug_assert!(inst.effect != Effect::ClobberAll || self.firsts.len() <= u32::from(inst.results));
        }
        let mut exit = self.save();
        // Many blocks change no register, and can share the record before theirs.
        let (earlier, latest) = self.held.split_at(exit.start);
        if earlier.ends_with(latest) {
            exit = exit.start - exit.len()..exit.start;
            self.held.truncate(exit.end);
        }
        self.exits[number as usize] = (exit.start as u32, exit.end as u32);
        let successors = &block.successors[self.graph as usize];
        let until = successors.iter().map(|next| self.liveness.spans[next.index()].start).max().unwrap_or(0);
        self.leases.push(Lease { end: exit.end as u32, until });
        if let [header] = successors[..]
            && header.0 <= number
        {
            self.couple(BlockId(number), header, self.around.entry.clone());
        }
        Ok(())
    }

    /// The first place in a block for this file's moves.
    pub fn first_gap(&self, block: &Block<O>) -> u32 {
        if self.graph == Graph::Logical { block.prologue } else { 0 }
    }

    /// The last place in a block for moves.
    pub fn last_gap(&self, block: &Block<O>) -> u32 {
        block.insts.len() as u32 - u32::from(block.successors[Graph::Linear as usize].len() > 1)
    }

    #[inline]
    pub fn class(&self, value: u32) -> Class {
        self.values[value as usize].class
    }

    #[inline]
    pub fn is_ours(&self, reg: Reg) -> bool {
        self.class(reg.0).file == self.file
    }

    pub fn exit(&self, block: BlockId) -> Range<usize> {
        let (start, end) = self.exits[block.index()];
        start as usize..end as usize
    }

    /// Appends what is in registers to `held`.
    #[inline(never)]
    pub fn save(&mut self) -> Range<usize> {
        let start = self.held.len();
        for register in self.firsts.iter() {
            let value = self.owners[register as usize];
            self.held.push(Held { value, register, is_dirty: self.values[value as usize].is_dirty });
        }
        start..self.held.len()
    }

    #[inline]
    pub fn occupy(&mut self, value: u32, register: u8, is_dirty: bool, next_use: u32) {
        let width = self.class(value).width;
        self.free.remove_run(register, width);
        self.used.insert_run(register, width);
        self.firsts.insert(register);
        (self.owners[register as usize], self.next_uses[register as usize]) = (value, next_use);
        let state = &mut self.values[value as usize];
        (state.register, state.is_dirty) = (Some(register), is_dirty);
    }

    /// Frees the registers of the value that starts at `register`, without storing it.
    #[inline]
    pub fn release(&mut self, register: u8) {
        let value = self.owners[register as usize];
        self.free.insert_run(register, self.class(value).width);
        self.firsts.remove(register);
        self.values[value as usize].register = None;
    }

    pub fn release_all(&mut self) {
        for register in self.firsts.iter() {
            self.values[self.owners[register as usize] as usize].register = None;
        }
        (self.free, self.firsts) = (self.all, Set::EMPTY);
    }

    /// Looks again for the next use of the value at `register`, and releases it if there is none.
    #[inline]
    pub fn refresh(&mut self, register: u8) {
        match self.next_use(self.owners[register as usize]) {
            DEAD => self.release(register),
            next_use => self.next_uses[register as usize] = next_use,
        }
    }

    pub fn refresh_all(&mut self) {
        self.firsts.iter().for_each(|register| self.refresh(register));
    }

    /// Puts a new value in `register`.
    #[inline]
    pub fn define(&mut self, value: u32, register: u8) {
        let next_use = self.next_use(value);
        self.occupy(value, register, true, next_use);
        self.values[value as usize].home = Some(register);
        self.reserved.remove(register);
        if self.liveness.lives[value as usize].tuple != NONE {
            self.reserve_beside(value, register);
        }
        if let Some(phi) = self.values.get_mut(self.liveness.lives[value as usize].phi as usize) {
            phi.hint.get_or_insert(register);
        }
    }

    #[inline]
    pub fn emit(&mut self, class: Class, from: Location, to: Location) {
        self.moves.push((self.block, Move { before: self.before, class, from, to }));
    }
}

#[inline]
pub fn in_register(register: u8) -> Location {
    Location::Register(register.into())
}
