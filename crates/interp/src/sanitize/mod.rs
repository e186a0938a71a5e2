//! Watches a dispatch for accesses out of bounds, data races, uninitialised values and barriers that only some
//! invocations reach.
//!
//! The interpreter shows it each instruction before running it. `order` works out what happens before what, `history`
//! keeps the accesses that later ones may race with, and `taint` follows uninitialised bits to where they matter.
//! [`Note`]s supply what the IR has lost of the source; without them, only the regions' bounds are known.

mod accesses;
mod barriers;
mod clock;
mod fault;
mod history;
mod order;
mod taint;

use std::ops::Range;

pub(super) use accesses::Attempt;
pub use fault::{Absence, Event, Fault, Gap, Use};

use crate::lanes::each_lane;
use crate::program::Program;
use crate::wave::Wave;
use crate::{Dispatch, Interpreter, Memory, Stopped, headroom};
use barriers::Loops;
use fault::Faults;
use history::History;
use order::Order;
use taint::{Taint, TaintedBytes, TaintedRegisters};
use wavesmith_ir::{Class, Flags, Function, Inst, Note, Op, Scope, Semantics, Value, ValueMap};

/// How many loop rounds pass between two questions whether to go on.
const ROUNDS_BETWEEN_QUESTIONS: u32 = 256;

/// Where memory is. It shows which buffers overlap, and what a device address may reach.
#[derive(Clone, Debug, Default)]
pub struct AddressMap {
    /// The address of the buffer in each slot.
    pub slots: Vec<u64>,
    /// An access through a device address outside all of these is a fault, and does nothing.
    pub reachable: Vec<Reachable>,
}

#[derive(Clone, Debug)]
pub struct Reachable {
    pub addresses: Range<u64>,
    pub writable: bool,
}

/// Runs a whole dispatch, and returns its faults up to where it stopped, in the order in which they were found.
///
/// `on_progress` is told the number of finished workgroups from time to time.
/// The run fails only for lack of memory.
pub fn run(
    function: &Function,
    dispatch: Dispatch,
    memory: &mut impl Memory,
    addresses: AddressMap,
    on_progress: &mut dyn FnMut(u64),
) -> Result<Vec<Fault>, Stopped> {
    let mut interpreter = Interpreter::new(function, dispatch);
    interpreter.allocate()?;
    interpreter.group.sanitizer = Some(Box::new(Sanitizer::new(&interpreter.program, memory, addresses, on_progress)?));
    // The caller knows if it has cancelled.
    let _ = interpreter.run_all(memory, 1);
    headroom::check()?;
    Ok(interpreter.group.sanitizer.map_or_else(Vec::new, |sanitizer| sanitizer.faults.found))
}

pub(super) struct Sanitizer<'a> {
    function: &'a Function,
    notes: ValueMap<Note>,
    addresses: AddressMap,
    /// By slot, whether the kernel can write the buffer's memory. Nothing races on the others.
    changing_slots: Vec<bool>,
    order: Order,
    buffer_history: History,
    shared_history: History,
    shared_taint: TaintedBytes,
    waves: Vec<WaveShadow>,
    /// Whether the workgroup's barriers are out of step, so that more faults at them would say nothing new.
    diverged: bool,
    faults: Faults,
    groups_started: u64,
    rounds: u32,
    on_progress: &'a mut dyn FnMut(u64),
}

/// What is known of a wave beyond its values.
struct WaveShadow {
    registers: TaintedRegisters,
    private: TaintedBytes,
    /// The lanes with a bad index for the coming access. It has been reported, and where it lands is of no interest.
    stray: u64,
    loops: Loops,
}

impl<'a> Sanitizer<'a> {
    fn new(
        program: &Program<'a>,
        memory: &dyn Memory,
        addresses: AddressMap,
        on_progress: &'a mut dyn FnMut(u64),
    ) -> Result<Self, Stopped> {
        let function = program.function;
        let wave = |_| {
            Ok(WaveShadow {
                registers: TaintedRegisters::new(program.register_count, program.lanes)?,
                private: TaintedBytes::new(program.private_bytes * program.lanes)?,
                stray: 0,
                loops: Loops::default(),
            })
        };
        Ok(Sanitizer {
            function,
            notes: ValueMap(function.body.values().map(|at| note_on(function, at)).collect()),
            changing_slots: accesses::changing_slots(function, memory, &addresses),
            addresses,
            order: Order::new(function.invocations(), function.subgroup_size),
            buffer_history: History::default(),
            shared_history: History::default(),
            shared_taint: TaintedBytes::new(program.shared_bytes)?,
            waves: (0..function.subgroups()).map(wave).collect::<Result<_, Stopped>>()?,
            diverged: false,
            faults: Faults::default(),
            groups_started: 0,
            rounds: 0,
            on_progress,
        })
    }

    pub fn start_group(&mut self) -> Result<(), Stopped> {
        self.order.start_group(self.groups_started as u32);
        self.groups_started += 1;
        self.shared_history.clear();
        self.shared_taint.forget_all();
        for wave in &mut self.waves {
            wave.private.forget_all();
            wave.loops.clear();
        }
        self.diverged = false;
        self.report_progress();
        Ok(())
    }

    fn report_progress(&mut self) {
        (self.on_progress)(self.groups_started - 1);
    }

    /// Sees an instruction that a wave is about to run.
    pub fn step(&mut self, program: &Program, wave: &Wave, at: Value) -> Result<(), Stopped> {
        headroom::check()?;
        let inst = &program.function.body[at];
        let shadow = &mut self.waves[wave.index as usize];
        if inst.op.class() == Class::Floating || inst.op == Op::Param {
            return Ok(());
        }
        shadow.registers.follow(program, wave, at);
        let to = program.register(at);
        match (inst.op, self.notes[at]) {
            (Op::If, _) => {
                let condition = program.register(inst.condition());
                if let Some(lane) = each_lane(shadow.registers.lanes(condition) & wave.active).next() {
                    let taint = shadow.registers.get(condition, lane);
                    self.report_use(taint, self.event(wave, lane, at), Use::Branch);
                }
            }
            (Op::Loop, _) => shadow.loops.enter(&program.function.body, at),
            (Op::Continue, _) => {
                shadow.loops.repeat(inst.partner());
                self.rounds = self.rounds.wrapping_add(1);
                if self.rounds.is_multiple_of(ROUNDS_BETWEEN_QUESTIONS) {
                    self.report_progress();
                }
            }
            (_, Note::Unwritten) => {
                each_lane(wave.active).for_each(|lane| shadow.registers.set(to, lane, Taint::unwritten(inst.ty.mask())))
            }
            (_, Note::Read { .. }) => {
                for lane in each_lane(shadow.registers.lanes(to) & wave.active) {
                    let taint = shadow.registers.get(to, lane).read_at(at, invocation(self.function, wave, lane));
                    shadow.registers.set(to, lane, taint);
                }
            }
            (_, Note::Index { first, .. }) => self.check_index(program, wave, at, first),
            (Op::Fence, Note::Orders(semantics)) => self.order.fence(wave.index, wave.active, inst.scope(), semantics),
            _ => {}
        }
        Ok(())
    }

    fn event(&self, wave: &Wave, lane: usize, at: Value) -> Event {
        Event { at, group: self.order.group(), invocation: invocation(self.function, wave, lane) }
    }

    fn report_use(&mut self, taint: Taint, used: Event, how: Use) {
        let read = taint.read().map_or(used, |(at, invocation)| Event { at, invocation, ..used });
        self.faults.add(Fault::Uninitialised { read, used, how });
    }
}

fn invocation(function: &Function, wave: &Wave, lane: usize) -> u32 {
    wave.index * function.subgroup_size + lane as u32
}

/// The note that applies to an instruction. An access, a barrier and a fence always have one.
pub fn note_on(function: &Function, at: Value) -> Note {
    let inst: &Inst = &function.body[at];
    let note = function.debug.annotations.site(function.body.origins[at.index()].location).note;
    match (inst.op, note) {
        (Op::ULt, Note::Index { .. })
        | (Op::Copy, Note::Unwritten | Note::Read { .. })
        | (Op::Load, Note::Declare)
        | (Op::Barrier | Op::Fence, Note::Orders(_)) => note,
        (op, Note::Access { .. }) if op.is_access() => note,
        (op, _) if op.is_access() => {
            let is_atomic = matches!(op, Op::Atomic | Op::CompareExchange) || inst.flags.has(Flags::VOLATILE);
            let variable = function.body.region_of(inst).map_or(0, |region| function.regions[region].name);
            Note::Access { variable, atomic: is_atomic.then_some(Scope::Device), indexed: false }
        }
        (Op::Barrier | Op::Fence, _) => {
            let waits = inst.op == Op::Barrier || inst.scope() == Scope::Subgroup;
            Note::Orders(Semantics { workgroup_memory: true, buffers: true, acquires: true, releases: true, waits })
        }
        _ => Note::None,
    }
}
