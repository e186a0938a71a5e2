//! One wave's way through the control flow.

use std::sync::atomic::{Ordering, fence};

use crate::lanes::{Registers, each_lane};
use crate::program::Program;
use crate::{Group, JUNK, Memory, Stopped, headroom};
use wavesmith_ir::{Builtin, Class, Flags, Function, Inst, Op, Value};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum State {
    Ready,
    AtBarrier,
    Finished,
}

/// A construct that the wave is inside.
struct Frame {
    closer: Value,
    /// The lanes that go on after it: those that broke out of a block, or did not enter an `if`.
    waiting: u64,
}

pub(crate) struct Wave {
    pub state: State,
    pub active: u64,
    pub registers: Registers,
    /// Each lane's private memory in turn.
    pub private: Vec<u8>,
    pub index: u32,
    pub next: Value,
    frames: Vec<Frame>,
    /// Holds a back edge's arguments, since they may be the loop's own parameters.
    staged: Registers,
}

impl Wave {
    pub fn new(program: &Program, index: u32) -> Result<Wave, Stopped> {
        let body = &program.function.body;
        let mut registers = Registers::new(program.register_count, program.lanes)?;
        for (at, inst) in body.iter().filter(|(_, inst)| inst.op == Op::Const) {
            registers.fill(program.register(at), inst.bits());
        }
        let back_edges = body.insts.iter().filter(|inst| inst.op == Op::Continue);
        Ok(Wave {
            state: State::Finished,
            active: 0,
            registers,
            private: headroom::filled(0, program.private_bytes * program.lanes)?,
            index,
            next: Value(0),
            frames: Vec::new(),
            staged: Registers::new(back_edges.map(|inst| body.uses(inst).len()).max().unwrap_or(0), program.lanes)?,
        })
    }

    /// The lanes that hold an invocation.
    pub fn all_lanes(&self, function: &Function) -> u64 {
        let lanes = function.subgroup_size;
        u64::MAX >> (64 - lanes.min(function.invocations() - self.index * lanes))
    }

    pub fn restart(&mut self, program: &Program) {
        self.active = self.all_lanes(program.function);
        self.state = State::Ready;
        self.next = Value(0);
        self.frames.clear();
        self.private.fill(JUNK);
    }

    /// Runs until another wave should have a turn.
    pub fn run(&mut self, program: &Program, group: &mut Group, memory: &mut dyn Memory) -> Result<State, Stopped> {
        let body = &program.function.body;
        let mut polled = false;
        while let Some(inst) = body.insts.get(self.next.index()) {
            let at = self.next;
            self.next = at.next();
            if let Some(sanitizer) = &mut group.sanitizer {
                sanitizer.step(program, self, at)?;
            }
            if let Some(counts) = &mut group.counts {
                counts[at].waves += 1;
                counts[at].lanes += u64::from(self.active.count_ones());
                group.counted += 1;
            }
            match inst.op {
                Op::Barrier => return Ok(State::AtBarrier),
                Op::Yield => return Ok(State::Ready),
                Op::Fence => fence(Ordering::SeqCst),
                Op::Builtin => self.builtin(program, group, at, inst.builtin()),
                Op::Length | Op::Load | Op::Store | Op::Atomic | Op::CompareExchange => {
                    polled |= matches!(inst.op, Op::Atomic | Op::CompareExchange) || inst.flags.has(Flags::VOLATILE);
                    self.access(program, group, memory, at);
                }
                Op::Continue => {
                    group.dispatch.check_cancel()?;
                    group.steps += 1;
                    if group.steps > group.dispatch.step_limit {
                        return Err(Stopped::StepLimit);
                    }
                    self.repeat(program, inst);
                    if polled && !program.yields {
                        return Ok(State::Ready);
                    }
                }
                op => match op.class() {
                    Class::Floating => {}
                    Class::Control => self.control(program, at, inst),
                    Class::Pure => self.registers.pure(program, at, inst),
                    Class::Pinned | Class::Effect => self.registers.subgroup(program, at, inst, self.active),
                },
            }
        }
        Ok(State::Finished)
    }

    /// Loops have no frame: lanes leave one only by breaking out of a block, and the last to do so takes the wave to
    /// the innermost frame where some wait.
    fn control(&mut self, program: &Program, at: Value, inst: &Inst) {
        let body = &program.function.body;
        match inst.op {
            Op::Block => self.frames.push(Frame { closer: inst.partner(), waiting: 0 }),
            Op::If => {
                let entering = self.registers.mask(program.register(inst.condition())) & self.active;
                self.frames.push(Frame { closer: inst.partner(), waiting: self.active & !entering });
                self.active = entering;
            }
            Op::Loop => {
                for (param, &first) in body.params(at).zip(body.uses(inst)) {
                    self.registers.copy(program.register(param), program.register(first));
                }
            }
            Op::Break => {
                let closer = body[inst.partner()].partner();
                let depth = self.frames.partition_point(|frame| frame.closer > closer);
                let frame = &mut self.frames[depth];
                for (param, &argument) in body.params(closer).zip(body.uses(inst)) {
                    let (to, from) = (program.register(param), program.register(argument));
                    match frame.waiting {
                        0 => self.registers.copy(to, from),
                        _ => {
                            each_lane(self.active).for_each(|n| self.registers.set(to, n, self.registers.get(from, n)))
                        }
                    }
                }
                frame.waiting |= std::mem::take(&mut self.active);
            }
            _ => {}
        }
        while self.active == 0
            && let Some(frame) = self.frames.pop()
        {
            (self.active, self.next) = (frame.waiting, frame.closer.next());
        }
    }

    fn repeat(&mut self, program: &Program, back_edge: &Inst) {
        let body = &program.function.body;
        for (position, &argument) in body.uses(back_edge).iter().enumerate() {
            self.staged.copy_from(position, &self.registers, program.register(argument));
        }
        for (position, param) in body.params(back_edge.partner()).enumerate() {
            self.registers.copy_from(program.register(param), &self.staged, position);
        }
        self.next = back_edge.partner().next();
    }

    fn builtin(&mut self, program: &Program, group: &Group, at: Value, builtin: Builtin) {
        let [width, height, _] = program.function.workgroup_size;
        let lanes = program.function.subgroup_size;
        let (register, subgroup) = (program.register(at), self.index);
        let value = |lane: u32| {
            let index = subgroup * lanes + lane;
            match builtin {
                Builtin::LocalX => index % width,
                Builtin::LocalY => index / width % height,
                Builtin::LocalZ => index / width / height,
                Builtin::GroupX => group.id[0],
                Builtin::GroupY => group.id[1],
                Builtin::GroupZ => group.id[2],
                Builtin::GroupCountX => group.dispatch.groups[0],
                Builtin::GroupCountY => group.dispatch.groups[1],
                Builtin::GroupCountZ => group.dispatch.groups[2],
                Builtin::LocalIndex => index,
                Builtin::Subgroup => subgroup,
                Builtin::Lane => lane,
                Builtin::GroupEndX => group.end_x,
            }
        };
        if (1..lanes).all(|lane| value(lane) == value(0)) {
            self.registers.fill(register, value(0).into());
        } else {
            (0..lanes).for_each(|lane| self.registers.set(register, lane as usize, value(lane).into()));
        }
    }
}
