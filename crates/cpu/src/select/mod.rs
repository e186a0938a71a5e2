//! Instruction selection, as far as it is the same on every CPU.
//!
//! A wave is one or more *parts*, each as wide as a vector register. Uniform integers and booleans are computed in
//! general registers, and everything else in vectors, once for each part in which it can differ. Each instruction gets
//! its plain form at once; a user that finds a better one leaves the plain form to be pruned.
//!
//! A back end's selector holds a [`Selection`] and implements the traits that make up [`Isa`], which say how its
//! vector instructions do a few basic things. Each other trait of the [`prelude`] then comes by itself, with the
//! methods of one file here. So both sides call each other as `self`.

mod advance;
mod batches;
mod build;
mod control;
mod each_lane;
mod forms;
mod granules;
mod isa;
mod isolate;
mod load;
mod masks;
mod notes;
mod records;
mod rows;
mod scalar;
mod store;
mod subgroup;
mod tables;
mod votes;

/// The traits through which a selector has its methods.
pub mod prelude {
    pub use super::Instructions;
    pub use super::batches::Windows;
    pub use super::build::Build;
    pub use super::each_lane::EachLane;
    pub use super::forms::Derive;
    pub use super::granules::ThroughGranules;
    pub use super::isa::{Arithmetic, Isa, LoadOps, MaskOps, Permutes, Selects, StoreOps};
    pub(super) use super::isolate::Isolate;
    pub use super::load::Loads;
    pub use super::masks::Masks;
    pub use super::notes::TakeNotes;
    pub use super::records::Records;
    pub use super::scalar::Scalars;
    pub use super::store::Stores;
    pub use super::subgroup::Subgroups;
    pub use super::tables::Tables;
    pub use super::votes::Votes;
}

use std::cell::OnceCell;
use std::marker::PhantomData;

use rustc_hash::{FxHashMap, FxHashSet};
use wavesmith_backend::Job;
use wavesmith_ir::{Body, Builtin, Class, Function, Op as Ir, Scope, Ty, Value, ValueMap};
use wavesmith_opt::{Analysed, Facts, Lanes};
use wavesmith_wave::{BlockId, Effect, Mask, Program, Reg};

pub use self::advance::Advances;
pub use self::batches::Extent;
pub use self::build::{Pointer, Twin};
pub use self::forms::{Variant, half_count};
pub use self::granules::{GRANULE, PIECE};
pub use self::isa::{Logic, MaskOps};
pub use self::load::{MAX_CHUNKS, Method, Plan, ShortIndices};
use self::prelude::*;
pub use self::records::MAX_RECORD_BYTES;
pub use self::rows::Rows;
pub use self::store::Words;
use crate::machine::frame::{Entry, Frame, LENGTH};
use crate::machine::notes::Notes;
use crate::machine::op::{Check, Constant, GENERAL, Kind, Op};

/// A program, and the tables to which its operations refer.
pub struct Selected<N> {
    pub program: Program<Op<N>>,
    pub constants: Vec<Constant>,
    pub checks: Vec<Check>,
    pub frame: Frame,
    /// The length of a part.
    pub vector_bytes: u32,
    pub yields: bool,
    /// The headers, in order, of the loops that are known to end within a few rounds. Only for stoppable code.
    pub short_loops: Vec<BlockId>,
}

impl<N> Selected<N> {
    pub fn empty(function: &Function, lanes: u32) -> Selected<N> {
        Selected {
            program: Program::default(),
            constants: Vec::new(),
            checks: Vec::new(),
            frame: Frame::new(function.regions.len()),
            vector_bytes: lanes * 4,
            yields: false,
            short_loops: Vec::new(),
        }
    }

    /// Whether each wave of the workgroup has a frame of its own. A register then points at the current one.
    pub fn waves_take_turns(&self, function: &Function) -> bool {
        self.yields || function.subgroups() > 1
    }
}

/// What every selector keeps. `N` is the operations that only its processor has.
pub struct Selection<'a, N> {
    pub function: &'a Analysed,
    pub body: &'a Body,
    pub lanes: &'a Lanes,
    proving: OnceCell<ValueMap<bool>>,
    pub job: &'a Job<'a>,
    pub mask_class: wavesmith_wave::Class,
    /// The number of lanes in a part, and of parts in the wave.
    pub width: u32,
    pub parts: usize,
    pub out: Selected<N>,
    /// The instruction being selected, and the block to append to if not the last.
    at: Value,
    detour: Option<BlockId>,
    is_all_on: bool,
    /// Up to this instruction, a test has shown that every lane is active.
    whole_until: Value,
    forms: forms::Forms,
    pub batches: batches::Batches,
    granules: granules::Granules,
    constant_regs: FxHashMap<Constant, Reg>,
    /// Other registers that say what a register holds.
    pub twins: FxHashMap<(Reg, Twin), Reg>,
    /// The stores that wait for a neighbour, and those of them that selection has passed.
    waiting_stores: FxHashSet<Value>,
    pending_stores: Vec<Value>,
    votes: FxHashMap<Value, votes::Vote>,
    unsupported: Option<Value>,
    notes: Option<&'a mut Notes>,
}

impl<'a, N> Selection<'a, N> {
    pub(crate) fn new(
        function: &'a Analysed,
        job: &'a Job<'a>,
        width: u32,
        mask_class: wavesmith_wave::Class,
        notes: Option<&'a mut Notes>,
    ) -> Selection<'a, N> {
        assert!(function.subgroup_size.is_multiple_of(width), "a wave fills whole registers");
        let (body, lanes) = (&function.body, function.lanes());
        let mut out = Selected::empty(function, width);
        out.program.operands.reserve(body.len() * 4);
        out.program.regs.reserve(body.len() * 2);
        let mut selection = Selection {
            function,
            body,
            lanes,
            proving: OnceCell::new(),
            job,
            mask_class,
            width,
            parts: (function.subgroup_size / width) as usize,
            out,
            at: Value(0),
            detour: None,
            is_all_on: true,
            whole_until: Value(0),
            forms: forms::Forms::new(body),
            batches: batches::Batches::default(),
            granules: granules::Granules::default(),
            constant_regs: FxHashMap::default(),
            twins: FxHashMap::default(),
            waiting_stores: FxHashSet::default(),
            pending_stores: Vec::new(),
            votes: FxHashMap::default(),
            unsupported: None,
            notes,
        };
        selection.batches = selection.find_batches();
        selection.waiting_stores = selection.find_waiting_stores();
        selection.out.frame.overhang = selection.overhang();
        selection
    }

    pub fn facts(&self) -> &'a Facts {
        self.function.facts()
    }

    /// Fails with an instruction that an earlier pass should have removed.
    pub fn finish(mut self) -> Result<Selected<N>, Value> {
        self.note_aliases();
        self.unsupported.map_or(Ok(self.out), Err)
    }
}

/// Selects the whole function. [`Selection::finish`] then gives the result.
pub fn select<'a>(selector: &mut impl Isa<'a>) {
    let (body, lanes, job) = (selector.body, selector.lanes, selector.job);
    let shows_inactive_lanes = body.insts.iter().any(|inst| inst.op == Ir::Shuffle);
    if shows_inactive_lanes {
        selector.isolate_storage();
    }
    wavesmith_wave::lower(body, &lanes.flow, &mut control::Lowered(selector, PhantomData), job.refinements());
    if shows_inactive_lanes {
        selector.define_phi_inputs();
    }
}

pub trait Instructions<'a>: Isa<'a> {
    /// Notes that the current instruction can't be selected, and gives a register to go on with.
    fn unsupported(&mut self) -> Reg {
        let at = self.at;
        self.unsupported.get_or_insert(at);
        self.splat(0)
    }

    fn instruction(&mut self, at: Value, active: &Mask) {
        let inst = self.body[at];
        match inst.op {
            _ if self.is_free(at) => {}
            Ir::Builtin => {
                let reg = self.builtin(inst.builtin());
                self.define_scalar(at, &[reg]);
            }
            Ir::Length => {
                let descriptor = self.descriptor(self.body[inst.input()].region_index());
                let reg = self.constant(Constant::FrameWord(descriptor + LENGTH));
                self.define_scalar(at, &[reg]);
            }
            Ir::Load => self.load(at, active),
            Ir::Store => self.store(at, active),
            Ir::Atomic | Ir::CompareExchange if inst.is_once() => self.atomic_once(at),
            Ir::Atomic | Ir::CompareExchange => self.each_lane(at, active),
            // A workgroup runs on one thread, so only other workgroups can see the processor reorder.
            Ir::Fence if inst.scope() == Scope::Device => self.push(Kind::Fence, Effect::Keep, &[], &[]),
            Ir::Fence => {}
            Ir::Yield => {
                self.out.yields = true;
                self.push(Kind::Yield, Effect::ClobberAll, &[], &[]);
            }
            _ if inst.op.is_subgroup() => self.subgroup(at, active),
            _ if inst.op.class() != Class::Pure || matches!(inst.ty, Ty::I8 | Ty::I16 | Ty::F16) => {
                self.define_vector(at, |selector, _, _| selector.unsupported());
            }
            _ if self.lanes.is_uniform(at) && self.has_scalar_form(&inst) => self.compute_scalar(at),
            _ => self.define_vector(at, |selector, part, half| selector.vector_operation(at, part, half)),
        }
    }

    fn builtin(&mut self, builtin: Builtin) -> Reg {
        match builtin {
            Builtin::Subgroup => self.compute(Kind::WaveNumber, GENERAL, &[]),
            Builtin::LocalX | Builtin::LocalY | Builtin::LocalZ | Builtin::LocalIndex => self.unsupported(),
            _ => {
                let offset = self.out.frame.entry(Entry::Builtin(builtin));
                self.constant(Constant::FrameWord(offset))
            }
        }
    }

    /// One register of a pure operation's result.
    fn vector_operation(&mut self, at: Value, part: usize, half: usize) -> Reg {
        let inst = self.body[at];
        match inst.op {
            Ir::Select => self.select_lanes(&inst, part, half),
            _ if inst.op.is_comparison() => self.comparison(&inst, part, None, true),
            _ if inst.ty == Ty::Bool => self.logic(&inst, part),
            Ir::Bitcast
            | Ir::FConvert
            | Ir::SToF
            | Ir::UToF
            | Ir::FToS
            | Ir::FToU
            | Ir::HalfToFloat
            | Ir::FloatToHalf => self.conversion(&inst, part, half),
            _ if inst.ty.is_float() => self.float(&inst, part, half),
            _ if inst.ty == Ty::I32 => self.integer(at, part),
            _ => self.unsupported(),
        }
    }
}

impl<'a, S: Isa<'a>> Instructions<'a> for S {}
