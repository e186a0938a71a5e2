//! Instruction selection.
//!
//! A wave is one or more *parts*, each as wide as a vector register. Uniform integers and booleans are computed in
//! general registers, and everything else in vectors, once for each part in which it can differ. Each instruction gets
//! its plain form at once; a user that finds a better one leaves the plain form to be pruned.

mod batches;
mod build;
mod control;
mod convert;
mod device;
mod each_lane;
mod float;
mod forms;
mod gather;
mod granules;
mod integer;
mod isolate;
mod load;
mod mask;
mod notes;
mod permute;
mod records;
mod rows;
mod scalar;
mod store;
mod subgroup;
mod votes;

use std::cell::OnceCell;

use rustc_hash::{FxHashMap, FxHashSet};
use wavesmith_backend::Job;
use wavesmith_cpu::LikelyShapes;
use wavesmith_ir::{Body, Builtin, Class, Function, Op as Ir, Scope, Ty, Value, ValueMap};
use wavesmith_opt::{Analysed, Facts, Lanes};
use wavesmith_wave::{BlockId, Effect, Mask, Program, Reg};

use crate::Level;
use crate::encode::Size;
use crate::frame::{Entry, Frame, LENGTH};
use crate::notes::Notes;
use crate::op::{Check, Constant, GENERAL, Kind, Op};

/// A program, and the tables to which its operations refer.
pub struct Selected {
    pub program: Program<Op>,
    pub constants: Vec<Constant>,
    pub checks: Vec<Check>,
    pub frame: Frame,
    /// The length of a part.
    pub size: Size,
    pub yields: bool,
    /// The headers, in order, of the loops that are known to end within a few rounds. Only for stoppable code.
    pub short_loops: Vec<BlockId>,
}

impl Selected {
    pub fn empty(function: &Function, level: Level) -> Selected {
        Selected {
            program: Program::default(),
            constants: Vec::new(),
            checks: Vec::new(),
            frame: Frame::new(function.regions.len()),
            size: level.vector_size(),
            yields: false,
            short_loops: Vec::new(),
        }
    }

    /// Whether each wave of the workgroup has a frame of its own. A register then points at the current one.
    pub fn waves_take_turns(&self, function: &Function) -> bool {
        self.yields || function.subgroups() > 1
    }
}

struct Selector<'a> {
    function: &'a Analysed,
    body: &'a Body,
    lanes: &'a Lanes,
    likely: OnceCell<LikelyShapes>,
    proving: OnceCell<ValueMap<bool>>,
    job: &'a Job<'a>,
    has_avx512: bool,
    /// The number of lanes in a part, and of parts in the wave.
    width: u32,
    parts: usize,
    out: Selected,
    /// The instruction being selected, and the block to append to if not the last.
    at: Value,
    detour: Option<BlockId>,
    is_all_on: bool,
    /// Up to this instruction, a test has shown that every lane is active.
    whole_until: Value,
    forms: forms::Forms,
    batches: batches::Batches,
    granules: granules::Granules,
    constant_regs: FxHashMap<Constant, Reg>,
    /// Other registers that say what a register holds.
    twins: FxHashMap<(Reg, build::Twin), Reg>,
    /// The stores that wait for a neighbour, and those of them that selection has passed.
    waiting_stores: FxHashSet<Value>,
    pending_stores: Vec<Value>,
    votes: FxHashMap<Value, votes::Vote>,
    unsupported: Option<Value>,
    notes: Option<&'a mut Notes>,
}

/// Fails with an instruction that an earlier pass should have removed.
pub fn select(function: &Analysed, level: Level, job: &Job, notes: Option<&mut Notes>) -> Result<Selected, Value> {
    let width = level.lanes();
    assert!(function.subgroup_size.is_multiple_of(width), "a wave fills whole registers");
    let (body, lanes) = (&function.body, function.lanes());
    let mut out = Selected::empty(function, level);
    out.program.operands.reserve(body.len() * 4);
    out.program.regs.reserve(body.len() * 2);
    let mut selector = Selector {
        function,
        body,
        lanes,
        likely: OnceCell::new(),
        proving: OnceCell::new(),
        job,
        has_avx512: level == Level::V4,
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
    selector.batches = selector.find_batches();
    selector.waiting_stores = selector.find_waiting_stores();
    selector.out.frame.overhang = selector.overhang();
    let shows_inactive_lanes = body.insts.iter().any(|inst| inst.op == Ir::Shuffle);
    if shows_inactive_lanes {
        selector.isolate_storage();
    }
    wavesmith_wave::lower(body, &lanes.flow, &mut selector, job.refinements());
    if shows_inactive_lanes {
        selector.define_phi_inputs();
    }
    selector.note_aliases();
    selector.unsupported.map_or(Ok(selector.out), Err)
}

impl Selector<'_> {
    fn facts(&self) -> &Facts {
        self.function.facts()
    }

    /// Notes that the current instruction can't be selected, and gives a register to go on with.
    fn unsupported(&mut self) -> Reg {
        self.unsupported.get_or_insert(self.at);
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
