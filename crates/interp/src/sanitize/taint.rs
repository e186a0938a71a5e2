//! Follows uninitialised bits through values and memory. Copying them is no fault, and neither is computing something
//! that is then thrown away.

use crate::lanes::each_lane;
use crate::memory::{read, write};
use crate::program::Program;
use crate::wave::Wave;
use crate::{Stopped, headroom};
use wavesmith_ir::{Class, Inst, Op, Ty, Value, eval};

/// The load that first read some uninitialised bits, and its invocation.
type Source = (Value, u32);

const UNREAD: Source = (Value::NONE, 0);

/// Which bits of a value are uninitialised.
#[derive(Clone, Copy)]
pub(super) struct Taint {
    pub bits: u64,
    source: Source,
}

impl Taint {
    pub const CLEAN: Taint = Taint::unwritten(0);

    pub const fn unwritten(bits: u64) -> Taint {
        Taint { bits, source: UNREAD }
    }

    pub fn read(self) -> Option<Source> {
        (self.source != UNREAD).then_some(self.source)
    }

    /// The same, once a load has read it.
    pub fn read_at(self, at: Value, invocation: u32) -> Taint {
        Taint { source: self.read().unwrap_or((at, invocation)), ..self }
    }

    pub fn with_bits(self, bits: u64) -> Taint {
        Taint { bits, ..self }
    }

    /// The first of the two that is not clean.
    pub fn or(self, other: Taint) -> Taint {
        if self.bits != 0 { self } else { other }
    }

    /// All bits of a type if any of these is uninitialised.
    pub fn spread(self, ty: Ty) -> Taint {
        self.with_bits(if self.bits == 0 { 0 } else { ty.mask() })
    }

    /// That of a pure operation's result, from its operands' taints and values. The first has type `from`.
    pub fn of_result(op: Op, ty: Ty, from: Ty, taints: [Taint; 3], values: [u64; 3]) -> Taint {
        let ([a, b, c], [x, y, _]) = (taints, values);
        let (any, either) = (a.or(b).or(c), a.bits | b.bits);
        let bits = match op {
            Op::Select if a.bits == 0 => return if x & 1 != 0 { b } else { c },
            Op::Copy | Op::Bitcast | Op::Zext | Op::Sext | Op::Trunc | Op::Low | Op::High | Op::Pair => {
                eval(op, 0, ty, from, [a.bits, b.bits, 0])
            }
            Op::Shl | Op::LShr | Op::AShr | Op::Rotl if b.bits == 0 => eval(op, 0, ty, from, [a.bits, y, 0]),
            Op::Xor => either,
            // A bit that is known to be 0 decides an `And`, and one that is known to be 1 an `Or`.
            Op::And => either & (a.bits | x) & (b.bits | y),
            Op::Or => either & (a.bits | !x) & (b.bits | !y),
            Op::Mul if a.bits | x == 0 || b.bits | y == 0 => 0,
            // Carries only go up.
            Op::Add | Op::Sub | Op::Mul => either | either.wrapping_neg(),
            Op::Eq | Op::Ne if (x ^ y) & !either != 0 => 0,
            _ => return any.spread(ty),
        };
        any.with_bits(bits & ty.mask())
    }
}

/// The taints of a wave's registers. They are right only in the lanes that ran the value's instruction.
pub(super) struct TaintedRegisters {
    width: usize,
    /// For each register, the lanes that are not clean. Only those have an entry in `taints`.
    tainted: Vec<u64>,
    taints: Vec<Taint>,
    /// A branch's tainted arguments, each with its parameter's register and its lane.
    staged: Vec<(usize, usize, Taint)>,
}

impl TaintedRegisters {
    pub fn new(count: usize, width: usize) -> Result<Self, Stopped> {
        Ok(TaintedRegisters {
            width,
            tainted: headroom::filled(0, count)?,
            taints: headroom::filled(Taint::CLEAN, count * width)?,
            staged: Vec::new(),
        })
    }

    #[inline]
    pub fn lanes(&self, register: usize) -> u64 {
        self.tainted[register]
    }

    #[inline]
    pub fn get(&self, register: usize, lane: usize) -> Taint {
        if self.tainted[register] >> lane & 1 == 0 { Taint::CLEAN } else { self.taints[register * self.width + lane] }
    }

    /// For a lane that is clean so far, or stays tainted.
    #[inline]
    pub fn set(&mut self, register: usize, lane: usize, taint: Taint) {
        if taint.bits != 0 {
            self.tainted[register] |= 1 << lane;
            self.taints[register * self.width + lane] = taint;
        }
    }

    /// Gives the results of an instruction that is about to run their taints. An access's result is left clean.
    pub fn follow(&mut self, program: &Program, wave: &Wave, at: Value) {
        let body = &program.function.body;
        let (inst, to) = (&body[at], program.register(at));
        let owner = match inst.op {
            Op::Loop => at,
            Op::Continue => inst.partner(),
            Op::Break => body[inst.partner()].partner(),
            op => {
                self.tainted[to] = 0;
                let operands = program.operand_registers(inst);
                let lanes = operands.iter().fold(0, |lanes, &register| lanes | self.tainted[register]) & wave.active;
                if lanes != 0 && op.is_subgroup() {
                    self.across_lanes(wave, inst, to, operands);
                } else if op.class() == Class::Pure {
                    for lane in each_lane(lanes) {
                        let taints = operands.map(|register| self.get(register, lane));
                        let values = operands.map(|register| wave.registers.get(register, lane));
                        self.set(to, lane, Taint::of_result(op, inst.ty, body.ty(inst.operands()[0]), taints, values));
                    }
                }
                return;
            }
        };
        for (param, &argument) in body.params(owner).zip(body.uses(inst)) {
            let (to, from) = (program.register(param), program.register(argument));
            for lane in each_lane(self.tainted[from] & wave.active) {
                self.staged.push((to, lane, self.get(from, lane)));
            }
        }
        body.params(owner).for_each(|param| self.tainted[program.register(param)] &= !wave.active);
        while let Some((to, lane, taint)) = self.staged.pop() {
            self.set(to, lane, taint);
        }
    }

    fn across_lanes(&mut self, wave: &Wave, inst: &Inst, to: usize, [from, second, _]: [usize; 3]) {
        let tainted = self.tainted[from] & wave.active;
        for lane in each_lane(wave.active) {
            let first_of = |lanes: u64| each_lane(tainted & lanes).next().map_or(Taint::CLEAN, |n| self.get(from, n));
            let taint = match inst.op {
                Op::Ballot => {
                    first_of(u64::MAX).with_bits(tainted.unbounded_shr(32 * inst.ballot_word()) & inst.ty.mask())
                }
                Op::ReadFirst => first_of(1 << wave.active.trailing_zeros()),
                Op::Shuffle => {
                    let chosen = first_of(1 << (wave.registers.get(second, lane) % self.width as u64));
                    self.get(second, lane).spread(inst.ty).or(chosen)
                }
                Op::Reduce => {
                    let size = inst.cluster() as usize;
                    first_of(u64::MAX >> (64 - size) << (lane / size * size)).spread(inst.ty)
                }
                Op::InclusiveScan => first_of(u64::MAX >> (63 - lane)).spread(inst.ty),
                _ => first_of((1 << lane) - 1).spread(inst.ty),
            };
            self.set(to, lane, taint);
        }
    }
}

/// The taint of workgroup or private memory.
pub(super) struct TaintedBytes {
    bits: Vec<u8>,
    /// One for every four bytes.
    sources: Vec<Source>,
}

impl TaintedBytes {
    pub fn new(bytes: usize) -> Result<Self, Stopped> {
        Ok(TaintedBytes { bits: headroom::filled(0, bytes)?, sources: headroom::filled(UNREAD, bytes.div_ceil(4))? })
    }

    pub fn forget_all(&mut self) {
        self.forget(0, self.bits.len());
    }

    /// Makes bytes uninitialised.
    pub fn forget(&mut self, start: usize, bytes: usize) {
        self.bits[start..start + bytes].fill(0xff);
        self.sources[start / 4..(start + bytes).div_ceil(4)].fill(UNREAD);
    }

    pub fn load(&self, start: usize, bytes: u32) -> Taint {
        Taint { bits: read(&self.bits[start..][..bytes as usize]), source: self.sources[start / 4] }
    }

    pub fn store(&mut self, start: usize, bytes: u32, taint: Taint) {
        write(&mut self.bits[start..][..bytes as usize], taint.bits);
        if taint.bits != 0 {
            self.sources[start / 4..(start + bytes as usize).div_ceil(4)].fill(taint.source);
        }
    }
}
