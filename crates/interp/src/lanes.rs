//! A wave's values, and the operations that need nothing else.

use crate::program::Program;
use crate::{Stopped, headroom};
use wavesmith_ir::{Inst, Op, Ty, Value, eval, eval_inline, reduction_identity};

/// The lanes of a mask, lowest first.
pub(crate) fn each_lane(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then_some(mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        lane
    })
}

pub(crate) struct Registers {
    lanes: usize,
    bits: Vec<u64>,
    /// Which registers are known to hold the same in all lanes, so that one evaluation serves.
    uniform: Vec<bool>,
}

impl Registers {
    pub fn new(count: usize, lanes: usize) -> Result<Self, Stopped> {
        Ok(Registers { lanes, bits: headroom::filled(0, count * lanes)?, uniform: headroom::filled(true, count)? })
    }

    #[inline]
    fn span(&self, register: usize) -> std::ops::Range<usize> {
        register * self.lanes..(register + 1) * self.lanes
    }

    #[inline]
    pub fn is_uniform(&self, register: usize) -> bool {
        self.uniform[register]
    }

    #[inline]
    pub fn get(&self, register: usize, lane: usize) -> u64 {
        self.bits[register * self.lanes + lane]
    }

    #[inline]
    pub fn set(&mut self, register: usize, lane: usize, bits: u64) {
        self.bits[register * self.lanes + lane] = bits;
        self.uniform[register] = false;
    }

    #[inline]
    pub fn fill(&mut self, register: usize, bits: u64) {
        let span = self.span(register);
        self.bits[span].fill(bits);
        self.uniform[register] = true;
    }

    pub fn copy(&mut self, to: usize, from: usize) {
        let span = self.span(from);
        self.bits.copy_within(span, to * self.lanes);
        self.uniform[to] = self.uniform[from];
    }

    pub fn copy_from(&mut self, to: usize, other: &Registers, from: usize) {
        let span = self.span(to);
        self.bits[span].copy_from_slice(&other.bits[other.span(from)]);
        self.uniform[to] = other.uniform[from];
    }

    /// The lanes in which a boolean holds. An inactive lane may hold any bits, left from an earlier value.
    pub fn mask(&self, register: usize) -> u64 {
        self.bits[self.span(register)].iter().rev().fold(0, |mask, &bit| mask << 1 | bit & 1)
    }

    pub fn pure(&mut self, program: &Program, at: Value, inst: &Inst) {
        let from = program.function.body.ty(inst.operands()[0]);
        let (to, [a, b, c]) = (program.register(at), program.operand_registers(inst));
        let general = |operands| eval(inst.op, inst.aux, inst.ty, from, operands);
        if self.uniform[a] && self.uniform[b] && self.uniform[c] {
            return self.fill(to, general([self.get(a, 0), self.get(b, 0), self.get(c, 0)]));
        }
        // The commonest operations get a loop each, with nothing left to decide inside it.
        macro_rules! specialised {
            ($($from:ident -> $ty:ident: $($op:ident)*;)*) => {
                match (inst.op, from, inst.ty) {
                    $($((Op::$op, Ty::$from, Ty::$ty) => self.map(to, [a, b, c], Ty::$from, |operands| {
                        eval_inline(Op::$op, 0, Ty::$ty, Ty::$from, operands)
                    }),)*)*
                    _ => self.map(to, [a, b, c], from, general),
                }
            };
        }
        specialised! {
            I32 -> I32: Add Sub Mul And Or Xor Shl LShr AShr;
            I32 -> Bool: Eq Ne ULt ULe SLt SLe;
            F32 -> F32: FAdd FSub FMul FDiv Fma;
            F32 -> Bool: FLt FLe;
            Bool -> Bool: And Or Xor;
            Bool -> I32: Select;
            Bool -> F32: Select;
        }
    }

    /// Computes every lane of a register that is none of the operands. The first has type `from`.
    fn map(&mut self, to: usize, operands: [usize; 3], from: Ty, compute: impl Fn([u64; 3]) -> u64) {
        let (lanes, mask) = (self.lanes, from.mask());
        let (below, rest) = self.bits.split_at_mut(to * lanes);
        let (results, above) = rest.split_at_mut(lanes);
        let operand = |register: usize| match register.checked_sub(to + 1) {
            None => &below[register * lanes..][..lanes],
            Some(distance) => &above[distance * lanes..][..lanes],
        };
        let (a, b, c) = (operand(operands[0]), operand(operands[1]), operand(operands[2]));
        for lane in 0..lanes {
            results[lane] = compute([a[lane] & mask, b[lane], c[lane]]);
        }
        self.uniform[to] = false;
    }

    pub fn subgroup(&mut self, program: &Program, at: Value, inst: &Inst, active: u64) {
        let (to, lanes) = (program.register(at), self.lanes);
        let is_active = |lane: usize| active >> lane & 1 != 0;
        if inst.op == Op::Active {
            return (0..lanes).for_each(|lane| self.set(to, lane, is_active(lane).into()));
        }
        if inst.op == Op::Whole {
            return self.fill(to, (0..lanes).all(is_active).into());
        }
        let from = program.register(inst.input());
        let combine = |so_far: Option<u64>, next: u64| {
            Some(so_far.map_or(next, |so_far| eval(inst.combiner(), 0, inst.ty, inst.ty, [so_far, next, 0])))
        };
        let or_identity = |total: Option<u64>| total.or(reduction_identity(inst.combiner(), inst.ty)).unwrap_or(0);
        match inst.op {
            Op::Ballot => {
                self.fill(to, (self.mask(from) & active).unbounded_shr(32 * inst.ballot_word()) & inst.ty.mask())
            }
            Op::All => self.fill(to, (active & !self.mask(from) == 0).into()),
            Op::ReadFirst => self.fill(to, self.get(from, active.trailing_zeros() as usize)),
            Op::Shuffle => {
                let source = program.register(inst.source_lane());
                (0..lanes).for_each(|lane| {
                    self.set(to, lane, self.get(from, self.get(source, lane) as usize % lanes) & inst.ty.mask())
                });
            }
            Op::Reduce => {
                let size = inst.cluster() as usize;
                for cluster in (0..lanes).step_by(size).map(|start| start..start + size) {
                    let values = cluster.clone().filter(|&lane| is_active(lane)).map(|lane| self.get(from, lane));
                    let total = or_identity(values.fold(None, combine));
                    cluster.for_each(|lane| self.set(to, lane, total));
                }
            }
            Op::InclusiveScan | Op::ExclusiveScan => {
                let mut before = None;
                for lane in 0..lanes {
                    let after = if is_active(lane) { combine(before, self.get(from, lane)) } else { before };
                    self.set(to, lane, or_identity(if inst.op == Op::InclusiveScan { after } else { before }));
                    before = after;
                }
            }
            op => unreachable!("`{}` is not a subgroup operation", op.name()),
        }
    }
}
