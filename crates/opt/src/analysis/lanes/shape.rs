//! How a value changes from lane to lane.

use wavesmith_ir::Op;

/// The number of bits in the widest wave's lane numbers.
const LANE_BITS: usize = 6;

/// A value as `base + sum of strides[b]` over the bits `b` that are set in the lane's number, wrapping at 2^32.
///
/// The base may depend in any way on the lane number's `opaque` bits, and on no others. So a wave that covers two
/// rows of an image has stride 1 within each row, and one opaque bit. Only an i32 has strides.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    strides: [u32; LANE_BITS],
    /// The base's lowest `known` bits.
    low: u32,
    known: u8,
    opaque: u8,
    /// The opaque bits and those with a stride.
    depends: u8,
}

const fn low_mask(bits: u32) -> u32 {
    if bits >= 32 { u32::MAX } else { (1 << bits) - 1 }
}

impl Shape {
    pub const UNIFORM: Shape = Shape::opaque(0);

    /// Any function of these bits of the lane number.
    pub const fn opaque(bits: u8) -> Shape {
        Shape { strides: [0; LANE_BITS], low: 0, known: 0, opaque: bits, depends: bits }
    }

    pub const fn constant(value: u32) -> Shape {
        Shape { low: value, known: 32, ..Shape::UNIFORM }
    }

    /// The lane number plus a uniform multiple of 2^`aligned`.
    pub(super) fn lane(lanes: u32, aligned: u32) -> Shape {
        let strides = std::array::from_fn(|bit| (1 << bit) & (lanes - 1));
        Shape::new(strides, 0, aligned, 0)
    }

    fn new(strides: [u32; LANE_BITS], low: u32, known: u32, opaque: u8) -> Shape {
        // A base that is wholly known depends on nothing.
        let opaque = if known >= 32 { 0 } else { opaque };
        let strided = strides.iter().rev().fold(0, |bits, &stride| bits << 1 | u8::from(stride != 0));
        Shape { strides, low: low & low_mask(known), known: known.min(32) as u8, opaque, depends: opaque | strided }
    }

    #[inline]
    pub fn is_uniform(&self) -> bool {
        self.depends == 0
    }

    /// The bits of the lane number on which the value depends.
    #[inline]
    pub fn depends(&self) -> u32 {
        self.depends.into()
    }

    /// The bits of the lane number that change the value by more than a constant.
    #[inline]
    pub fn opaque_bits(&self) -> u32 {
        self.opaque.into()
    }

    /// How far the value in `lane` lies beyond that in the lane which has only its opaque bits.
    pub fn distance(&self, lane: u32) -> u32 {
        let strides = self.strides.iter().enumerate().filter(|&(bit, _)| lane >> bit & 1 == 1);
        strides.fold(0, |sum, (_, &stride)| sum.wrapping_add(stride))
    }

    /// The value in `lane`, if it is a constant.
    #[inline]
    pub fn constant_in(&self, lane: u32) -> Option<u32> {
        (self.known == 32).then(|| self.low.wrapping_add(self.distance(lane)))
    }

    /// The shape if the base's unknown part is a multiple of a large power of two, so that no stride carries into it.
    pub fn assuming_aligned(self) -> Shape {
        Shape { known: self.known.max(16), ..self }
    }

    fn trailing_zeros(&self) -> u32 {
        self.low.trailing_zeros().min(self.known.into())
    }

    /// Moves the strides of these bits into the base.
    fn forgetting(mut self, bits: u8) -> Shape {
        if bits & self.depends & !self.opaque == 0 {
            return self;
        }
        let mut known = u32::from(self.known);
        for (_, stride) in self.strides.iter_mut().enumerate().filter(|(bit, _)| bits >> bit & 1 == 1) {
            known = known.min(std::mem::take(stride).trailing_zeros());
        }
        Shape::new(self.strides, self.low, known, self.opaque | bits & self.depends)
    }

    /// The shape of a value that is one of two, the same one in every lane.
    pub fn join(self, other: Shape) -> Shape {
        if self == other {
            return self;
        }
        let differing = (0..LANE_BITS).filter(|&bit| self.strides[bit] != other.strides[bit]);
        let opaque = differing.fold(self.opaque | other.opaque, |bits, bit| bits | 1 << bit);
        let (a, b) = (self.forgetting(opaque), other.forgetting(opaque));
        let known = (a.low ^ b.low).trailing_zeros().min(a.known.min(b.known).into());
        Shape::new(a.strides, a.low, known, opaque)
    }

    fn add(self, other: Shape) -> Shape {
        let opaque = self.opaque | other.opaque;
        let (a, b) = (self.forgetting(opaque), other.forgetting(opaque));
        let strides = std::array::from_fn(|bit| a.strides[bit].wrapping_add(b.strides[bit]));
        Shape::new(strides, a.low.wrapping_add(b.low), a.known.min(b.known).into(), opaque)
    }

    fn scale(self, factor: u32) -> Shape {
        let known = u32::from(self.known) + factor.trailing_zeros();
        Shape::new(
            self.strides.map(|stride| stride.wrapping_mul(factor)),
            self.low.wrapping_mul(factor),
            known,
            self.opaque,
        )
    }

    /// Forgets strides until the unknown part of the base, its known part and each stride have no bit in common.
    /// A bitwise operation then acts on each by itself.
    fn separated(mut self) -> Shape {
        loop {
            let mut taken = self.low | !low_mask(self.known.into());
            let mut overlaps = |stride: &u32| {
                let clash = taken & stride != 0;
                taken |= stride;
                clash
            };
            match self.strides.iter().position(&mut overlaps) {
                Some(bit) => self = self.forgetting(1 << bit),
                None => return self,
            }
        }
    }

    fn and(self, mask: u32) -> Shape {
        let x = self.separated();
        let known = (mask & !low_mask(x.known.into())).trailing_zeros();
        Shape::new(x.strides.map(|stride| stride & mask), x.low & mask, known, x.opaque)
    }

    /// Where a stride's bit is flipped, the base gains it and setting the lane's bit takes it away.
    fn xor(self, flipped: u32) -> Shape {
        let x = self.separated();
        let strides = x.strides.map(|stride| (stride & !flipped).wrapping_sub(stride & flipped));
        Shape::new(strides, x.low ^ flipped, x.known.into(), x.opaque)
    }

    fn shift_right(self, amount: u32) -> Shape {
        let x = self.separated();
        let known = if x.known == 32 { 32 } else { u32::from(x.known).saturating_sub(amount) };
        Shape::new(x.strides.map(|stride| stride >> amount), x.low >> amount, known, x.opaque)
    }

    /// The bits that may be set in some lane.
    fn possible_ones(self) -> u32 {
        let x = self.separated();
        x.strides.iter().fold(x.low | !low_mask(x.known.into()), |ones, stride| ones | stride)
    }

    /// The shape of a binary operation on i32.
    pub fn binary(op: Op, a: Shape, b: Shape) -> Shape {
        let constant = b.constant_in(0).filter(|_| b.is_uniform());
        match (op, constant) {
            (Op::Add, _) => a.add(b),
            (Op::Sub, _) => a.add(b.scale(u32::MAX)),
            (Op::Mul, Some(factor)) => a.scale(factor),
            (Op::Mul, None) => {
                let zeros = a.forgetting(u8::MAX).trailing_zeros() + b.forgetting(u8::MAX).trailing_zeros();
                Shape::new([0; LANE_BITS], 0, zeros, a.depends | b.depends)
            }
            (Op::Shl, Some(amount)) => a.scale(1 << (amount % 32)),
            (Op::And, Some(mask)) => a.and(mask),
            (Op::LShr, Some(amount)) => a.shift_right(amount % 32),
            // While the sign is in the unknown part, only that part differs from a logical shift.
            (Op::AShr, Some(amount)) if a.known < 32 || a.possible_ones() >> 31 == 0 => a.shift_right(amount % 32),
            (Op::Or | Op::Xor, _) if a.possible_ones() & b.possible_ones() == 0 => a.add(b),
            (Op::Xor, Some(flipped)) => a.xor(flipped),
            _ => Shape::opaque(a.depends | b.depends),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use wavesmith_ir::{Ty, eval};

    use super::*;

    const LANES: u32 = 16;
    const OPS: [Op; 9] = [Op::Add, Op::Sub, Op::Mul, Op::Shl, Op::And, Op::LShr, Op::AShr, Op::Or, Op::Xor];

    fn describes(shape: Shape, values: &[u32]) -> bool {
        (0..LANES).all(|lane| {
            let base = values[(lane & shape.opaque_bits()) as usize];
            base & low_mask(shape.known.into()) == shape.low
                && values[lane as usize] == base.wrapping_add(shape.distance(lane))
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 3000, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn shapes_describe_what_operations_compute(
            uniform in prop_oneof![any::<u32>(), 0..64u32, u32::MAX - 64..],
            constants in prop::array::uniform3(prop_oneof![0..34u32, u32::MAX - 20.., any::<u32>()]),
            steps in prop::collection::vec((0..=OPS.len(), any::<usize>(), any::<usize>()), 1..24),
        ) {
            let splat = |value| vec![value; LANES as usize];
            let mut pool = vec![(Shape::lane(LANES, 32), (0..LANES).collect()), (Shape::UNIFORM, splat(uniform))];
            pool.extend(constants.map(|value| (Shape::constant(value), splat(value))));
            for (op, a, b) in steps {
                let ((a, x), (b, y)) = (&pool[a % pool.len()], &pool[if b % 2 == 0 { b % 5 } else { b % pool.len() }]);
                let (shape, values): (Shape, Vec<u32>) = match OPS.get(op) {
                    Some(&op) => {
                        let compute = |(&x, &y): (&u32, &u32)| eval(op, 0, Ty::I32, Ty::I32, [x.into(), y.into(), 0]) as u32;
                        (Shape::binary(op, *a, *b), x.iter().zip(y).map(compute).collect())
                    }
                    None => (a.join(*b), if uniform % 2 == 0 { x.clone() } else { y.clone() }),
                };
                prop_assert!(describes(shape, &values), "{:?}: {shape:?} for {values:?}", OPS.get(op));
                pool.push((shape, values));
            }
        }
    }

    #[test]
    fn a_wave_over_two_rows_is_contiguous_in_each() {
        let lane = Shape::lane(LANES, 32);
        let x = Shape::binary(Op::And, lane, Shape::constant(7));
        let y = Shape::binary(Op::LShr, lane, Shape::constant(3));
        let index = Shape::binary(Op::Add, Shape::binary(Op::Mul, y, Shape::UNIFORM), x);
        assert_eq!((index.opaque_bits(), index.distance(5), index.distance(13)), (8, 5, 5));
    }
}
