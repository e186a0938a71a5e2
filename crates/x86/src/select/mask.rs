//! Comparisons, the masks that they make, and blends under those.

use wavesmith_ir::{Inst, Op as Ir, Ty, Value, eval};
use wavesmith_wave::{Class, MaskOp, Reg};

use self::Signedness::{Signed, Unsigned};
use super::Selector;
use super::build::{Modifiers, Twin};
use super::float::precision_of;
use crate::encode::table::Precision::{self, Double, Single};
use crate::encode::table::{self, Encoding};
use crate::encode::{Alu, Shift, Size};
use crate::op::{Constant, GENERAL, MASK, Masking, VECTOR};

/// The predicates of `vcmpps`. Adding `NOT` to any of them gives its opposite.
pub(super) const EQUAL: u8 = 0;
pub(super) const LESS: u8 = 1;
pub(super) const LESS_OR_EQUAL: u8 = 2;
pub(super) const UNORDERED: u8 = 3;
pub(super) const NOT: u8 = 4;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Signedness {
    Signed,
    Unsigned,
}

impl Selector<'_> {
    pub(super) fn mask_class(&self) -> Class {
        if self.has_avx512 { MASK } else { VECTOR }
    }

    pub(super) fn all_lanes(&self) -> u32 {
        (1 << self.width) - 1
    }

    pub(super) fn mask_constant(&mut self, bits: u32) -> Reg {
        if self.has_avx512 {
            self.constant(Constant::Mask(bits as u16))
        } else {
            self.lanes_constant(|lane| (bits >> lane & 1).wrapping_neg())
        }
    }

    pub(super) fn known_mask(&self, mask: Reg) -> Option<u32> {
        if let Constant::Mask(bits) = self.known(mask)? {
            return Some((*bits).into());
        }
        Some(self.known_lanes(mask)?[..self.width as usize].iter().rev().fold(0, |bits, word| bits << 1 | word >> 31))
    }

    /// A part's active lanes, or `None` if they all are.
    pub(super) fn active_in(&self, active: &wavesmith_wave::Mask, part: usize) -> Option<Reg> {
        active.as_ref().map(|mask| mask[part]).filter(|&mask| self.known_mask(mask) != Some(self.all_lanes()))
    }

    /// A mask as one bit for each lane in a general register.
    pub(super) fn mask_bits(&mut self, mask: Reg) -> Reg {
        match self.known_mask(mask) {
            Some(bits) => self.immediate(bits),
            None if self.has_avx512 => self.vector(table::KMOV_TO_GENERAL.sized(Size::Xmm).giving(GENERAL), &[mask]),
            None => self.vector(table::MOVMSKPS.giving(GENERAL), &[mask]),
        }
    }

    pub(super) fn mask_from_scalar(&mut self, boolean: Reg) -> Reg {
        let zero = self.immediate(0);
        let ones = self.alu(Alu::Sub, zero, boolean);
        if !self.has_avx512 {
            return self.broadcast(ones);
        }
        self.vector(table::KMOV_FROM_GENERAL.sized(Size::Xmm).giving(MASK), &[ones])
    }

    fn mask_instruction(&mut self, avx512: &'static Encoding, avx2: &'static Encoding, a: Reg, b: Reg) -> Reg {
        self.vector(if self.has_avx512 { avx512.sized(Size::Ymm).giving(MASK) } else { avx2.into() }, &[a, b])
    }

    fn complement_of(&self, mask: Reg) -> Option<Reg> {
        self.twins.get(&(mask, Twin::Complement)).copied()
    }

    pub(super) fn not(&mut self, mask: Reg) -> Reg {
        if let Some(bits) = self.known_mask(mask) {
            return self.mask_constant(!bits);
        }
        self.complement_of(mask).unwrap_or_else(|| {
            let ones = self.mask_constant(u32::MAX);
            let complement = self.mask_instruction(table::KXOR, table::PXOR, mask, ones);
            self.twins.insert((complement, Twin::Complement), mask);
            complement
        })
    }

    pub(super) fn combine_masks(&mut self, op: MaskOp, a: Reg, b: Reg) -> Reg {
        let (known_a, known_b, all) = (self.known_mask(a), self.known_mask(b), Some(self.all_lanes()));
        match op {
            MaskOp::AndNot | MaskOp::OrNot => {
                let b = self.not(b);
                self.combine_masks(if op == MaskOp::AndNot { MaskOp::And } else { MaskOp::Or }, a, b)
            }
            MaskOp::And if a == b || known_a == Some(0) || known_b == all => a,
            MaskOp::And if known_b == Some(0) || known_a == all => b,
            MaskOp::Or if a == b || known_a == all || known_b == Some(0) => a,
            MaskOp::Or if known_b == all || known_a == Some(0) => b,
            _ if let (Some(x), Some(y)) = (known_a, known_b) => {
                self.mask_constant(if op == MaskOp::And { x & y } else { x | y })
            }
            MaskOp::Or => self.mask_instruction(table::KOR, table::POR, a, b),
            MaskOp::And => match (self.complement_of(a), self.complement_of(b)) {
                (_, Some(not_b)) => self.mask_instruction(table::KANDN, table::PANDN, not_b, a),
                (Some(not_a), _) => self.mask_instruction(table::KANDN, table::PANDN, not_a, b),
                _ => self.mask_instruction(table::KAND, table::PAND, a, b),
            },
        }
    }

    pub(super) fn within(&mut self, active: Option<Reg>, mask: Reg) -> Reg {
        active.map_or(mask, |active| self.combine_masks(MaskOp::And, active, mask))
    }

    pub(super) fn logic(&mut self, inst: &Inst, part: usize) -> Reg {
        let [a, b] = inst.sides().map(|side| self.part(side, part));
        match inst.op {
            Ir::And => self.lanes_where(Some(a), inst.right(), part, true),
            Ir::Or => self.combine_masks(MaskOp::Or, a, b),
            Ir::Xor if self.known_mask(b) == Some(self.all_lanes()) => self.not(a),
            Ir::Xor => self.mask_instruction(table::KXOR, table::PXOR, a, b),
            _ => self.unsupported(),
        }
    }

    /// The lanes of `active` in which a boolean is `wanted`.
    pub(super) fn lanes_where(&mut self, active: Option<Reg>, condition: Value, part: usize, wanted: bool) -> Reg {
        let inst = self.body[condition];
        // AVX-512 compares under a mask, and negates, for nothing.
        let compares_again = self.has_avx512 && inst.op.is_comparison() && (active.is_some() || !wanted);
        if compares_again && self.forms.is_in_this_loop(condition) && !self.lanes.is_uniform(condition) {
            return self.comparison(&inst, part, active, wanted);
        }
        let holds = self.part(condition, part);
        let mask = if wanted { holds } else { self.not(holds) };
        self.within(active, mask)
    }

    pub(super) fn comparison(&mut self, inst: &Inst, part: usize, active: Option<Reg>, wanted: bool) -> Reg {
        let predicate = match inst.op {
            Ir::Eq | Ir::FEq => EQUAL,
            Ir::Ne | Ir::FNe => EQUAL + NOT,
            Ir::ULt | Ir::SLt | Ir::FLt => LESS,
            _ => LESS_OR_EQUAL,
        } ^ if wanted { 0 } else { NOT };
        let [a, b] = inst.sides().map(|side| self.part(side, part));
        match self.body.ty(inst.left()) {
            Ty::F32 => self.compare_floats(Single, predicate, a, b, active),
            Ty::F64 => {
                let [upper_a, upper_b] = inst.sides().map(|side| self.half(side, part, 1));
                let lower = self.compare_floats(Double, predicate, a, b, None);
                let upper = self.compare_floats(Double, predicate, upper_a, upper_b, None);
                let mask = self.join_mask_halves(lower, upper);
                self.within(active, mask)
            }
            Ty::I32 if matches!(inst.op, Ir::ULt | Ir::ULe) => self.compare_integers(Unsigned, predicate, a, b, active),
            Ty::I32 => self.compare_integers(Signed, predicate, a, b, active),
            _ => self.unsupported(),
        }
    }

    /// For doubles the result is a half mask, as [`Selector::mask_half`] gives.
    pub(super) fn compare_floats(
        &mut self,
        precision: Precision,
        predicate: u8,
        a: Reg,
        b: Reg,
        active: Option<Reg>,
    ) -> Reg {
        let compare = precision.pick(table::CMPPS, table::CMPPD).with(predicate).giving(self.mask_class());
        if self.has_avx512 {
            return self.vector(compare.masked(active, Masking::Plain), &[a, b]);
        }
        let mask = self.vector(compare, &[a, b]);
        self.within(active, mask)
    }

    pub(super) fn compare_integers(
        &mut self,
        signedness: Signedness,
        predicate: u8,
        a: Reg,
        b: Reg,
        active: Option<Reg>,
    ) -> Reg {
        let unsigned = signedness == Unsigned;
        let (relation, negated) = (predicate & !NOT, predicate & NOT != 0);
        let known = (self.known_lanes(a), self.known_lanes(b));
        let (mask, is_opposite) = match (known, relation) {
            ((Some(a), Some(b)), _) => {
                let op =
                    if unsigned { [Ir::Eq, Ir::ULt, Ir::ULe] } else { [Ir::Eq, Ir::SLt, Ir::SLe] }[relation as usize];
                let holds = |(&a, &b): (&u32, &u32)| eval(op, 0, Ty::Bool, Ty::I32, [a.into(), b.into(), 0]) as u32;
                (self.mask_constant(a.iter().zip(&b).rev().map(holds).fold(0, |bits, bit| bits << 1 | bit)), false)
            }
            _ if self.has_avx512 => {
                let compare = if unsigned { table::PCMPUD } else { table::PCMPD }.with(predicate);
                return self.vector(compare.giving(MASK).masked(active, Masking::Plain), &[a, b]);
            }
            (_, EQUAL) => (self.vector(table::PCMPEQD, &[a, b]), false),
            (_, LESS) if !unsigned => (self.vector(table::PCMPGTD, &[b, a]), false),
            _ if !unsigned => (self.vector(table::PCMPGTD, &[a, b]), true),
            // a <= b where min(a, b) = a, and a >= b where max(a, b) = a.
            _ => {
                let extreme = self.vector(if relation == LESS { table::PMAXUD } else { table::PMINUD }, &[a, b]);
                (self.vector(table::PCMPEQD, &[a, extreme]), relation == LESS)
            }
        };
        let mask = if is_opposite == negated { mask } else { self.not(mask) };
        self.within(active, mask)
    }

    /// The mask for the lower or upper half of a part's lanes, as 64-bit elements.
    pub(super) fn mask_half(&mut self, mask: Reg, half: usize) -> Reg {
        let first = half as u32 * self.width / 2;
        match self.has_avx512 {
            true if half == 0 => mask,
            true => self.vector(table::KSHIFTR.sized(Size::Xmm).with(first as u8).giving(MASK), &[mask]),
            false => self.permute(&[mask], |word| Some(first + word / 2)),
        }
    }

    fn join_mask_halves(&mut self, lower: Reg, upper: Reg) -> Reg {
        if !self.has_avx512 {
            return self.unzip(lower, upper, 0);
        }
        let upper = self.vector(table::KSHIFTL.sized(Size::Xmm).with(self.width as u8 / 2).giving(MASK), &[upper]);
        self.combine_masks(MaskOp::Or, lower, upper)
    }

    /// The mask whose lane N is lane `source(N)` of `mask`, and is off where there is no source.
    pub(super) fn permute_mask(&mut self, mask: Option<Reg>, source: impl Fn(u32) -> Option<u32>) -> Reg {
        let known = mask.map_or(Some(u32::MAX), |mask| self.known_mask(mask));
        let is_on = |lane| source(lane).is_some_and(|from| known.unwrap_or(u32::MAX) >> from & 1 == 1);
        let possible =
            self.mask_constant((0..self.width).filter(|&lane| is_on(lane)).fold(0, |bits, lane| bits | 1 << lane));
        let (Some(mask), None) = (mask, known) else { return possible };
        if (0..self.width).all(|lane| source(lane).is_none_or(|from| from == lane)) {
            return self.combine_masks(MaskOp::And, mask, possible);
        }
        if let Some(spread) = self.spread_mask(mask, &source) {
            return spread;
        }
        let words = if self.has_avx512 { self.vector(table::PMOVM2D, &[mask]) } else { mask };
        let moved = self.permute(&[words], source);
        if self.has_avx512 {
            self.vector(table::PTESTMD.giving(MASK).masked(Some(possible), Masking::Plain), &[moved, moved])
        } else {
            self.combine_masks(MaskOp::And, moved, possible)
        }
    }

    /// [`Selector::permute_mask`] in general registers, where consecutive lanes each turn into the same pattern.
    fn spread_mask(&mut self, mask: Reg, source: impl Fn(u32) -> Option<u32>) -> Option<Reg> {
        let first = (0..self.width).find_map(&source).filter(|_| self.has_avx512)?;
        let pattern = |from: u32| {
            (0..self.width).filter(|&lane| source(lane) == Some(from)).fold(0u32, |bits, lane| bits | 1 << lane)
        };
        let count = (0..self.width).filter_map(&source).max()? + 1 - first;
        let unit = pattern(first) >> pattern(first).trailing_zeros();
        let mut starts = 0u32;
        for bits in (first..first + count).map(pattern) {
            let start = bits & bits.wrapping_neg();
            if start <= starts || bits != unit * start {
                return None;
            }
            starts |= start;
        }
        if (0..self.width).filter_map(&source).any(|from| from < first) {
            return None;
        }
        let (lanes, first, starts, unit) =
            (self.mask_bits(mask), self.immediate(first), self.immediate(starts), self.immediate(unit));
        let lanes = self.shift(Shift::Shr, lanes, first);
        let deposited = self.vector(table::PDEP.sized(Size::Xmm).giving(GENERAL), &[lanes, starts]);
        let bits = self.multiply(deposited, unit);
        Some(self.vector(table::KMOV_FROM_GENERAL.sized(Size::Xmm).giving(MASK), &[bits]))
    }

    pub(super) fn blend_lanes(&mut self, mask: Reg, on: Reg, off: Reg) -> Reg {
        self.blend_elements(Single, mask, on, off)
    }

    /// Doubles take a half mask, as [`Selector::mask_half`] gives.
    pub(super) fn blend_elements(&mut self, precision: Precision, mask: Reg, on: Reg, off: Reg) -> Reg {
        let is_zero = |selector: &Self, reg| selector.known(reg) == Some(&Constant::Splat(0));
        match self.known_mask(mask) {
            _ if on == off => on,
            Some(0) => off,
            Some(bits) if bits == self.all_lanes() => on,
            Some(bits) if !self.has_avx512 => self.vector(table::PBLENDD.with(bits as u8), &[off, on]),
            _ if let Some(complement) = self.complement_of(mask) => self.blend_elements(precision, complement, off, on),
            _ if !self.has_avx512 && is_zero(self, off) => self.vector(table::PAND, &[mask, on]),
            _ if !self.has_avx512 && is_zero(self, on) => self.vector(table::PANDN, &[mask, off]),
            _ if !self.has_avx512 => self.vector(table::BLENDVPS, &[off, on, mask]),
            _ if precision == Single && is_zero(self, off) => {
                self.vector(table::MOVUPS.masked(Some(mask), Masking::Zero), &[on])
            }
            _ => {
                let blend = precision.pick(table::BLENDMPS, table::BLENDMPD);
                self.vector(blend.masked(Some(mask), Masking::Plain), &[off, on])
            }
        }
    }

    /// One half of a value of any type but boolean, blended under a whole part's mask.
    pub(super) fn blend_half(&mut self, ty: Ty, mask: Reg, half: usize, on: Reg, off: Reg) -> Reg {
        let mask = if ty == Ty::F64 { self.mask_half(mask, half) } else { mask };
        self.blend_elements(precision_of(ty), mask, on, off)
    }

    pub(super) fn select_lanes(&mut self, inst: &Inst, part: usize, half: usize) -> Reg {
        let mask = self.part(inst.condition(), part);
        let [on, off] = inst.arms().map(|arm| self.half(arm, part, half));
        if inst.ty != Ty::Bool {
            return self.blend_half(inst.ty, mask, half, on, off);
        }
        let (on, off) = (self.combine_masks(MaskOp::And, on, mask), self.combine_masks(MaskOp::AndNot, off, mask));
        self.combine_masks(MaskOp::Or, on, off)
    }
}
