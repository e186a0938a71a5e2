//! What is known of an integer of any width up to 64 bits.

use wavesmith_ir::Op;

/// The integers that have some known bits and lie in both an unsigned and a signed range. Never empty by its bounds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Int {
    /// The bits known to be clear.
    pub zeros: u64,
    /// The bits known to be set.
    pub ones: u64,
    pub min: u64,
    pub max: u64,
    pub signed_min: i64,
    pub signed_max: i64,
    pub width: u32,
}

/// The lowest `count` bits.
#[inline]
pub(crate) const fn low_bits(count: u32) -> u64 {
    if count >= 64 { u64::MAX } else { (1 << count) - 1 }
}

#[inline]
pub(super) const fn sign_extend(bits: u64, width: u32) -> i64 {
    ((bits << (64 - width)) as i64) >> (64 - width)
}

impl Int {
    pub const fn any(width: u32) -> Int {
        let max = low_bits(width);
        let signed_max = (max >> 1) as i64;
        Int { zeros: 0, ones: 0, min: 0, max, signed_min: !signed_max, signed_max, width }
    }

    pub const fn exactly(width: u32, bits: u64) -> Int {
        let (zeros, signed) = (!bits & low_bits(width), sign_extend(bits, width));
        Int { zeros, ones: bits, min: bits, max: bits, signed_min: signed, signed_max: signed, width }
    }

    pub fn between(width: u32, min: u64, max: u64) -> Int {
        Int { min, max: max.min(low_bits(width)), ..Int::any(width) }.tight()
    }

    pub fn signed_between(width: u32, signed_min: i64, signed_max: i64) -> Int {
        Int { signed_min, signed_max, ..Int::any(width) }.tight()
    }

    /// All of the width's bits set.
    #[inline]
    pub const fn mask(&self) -> u64 {
        low_bits(self.width)
    }

    /// The value, if there is only one.
    #[inline]
    pub fn known(&self) -> Option<u64> {
        (self.min == self.max).then_some(self.min)
    }

    /// The bits that may be set.
    #[inline]
    pub fn possible_ones(&self) -> u64 {
        !self.zeros & self.mask()
    }

    #[inline]
    pub fn is_non_negative(&self) -> bool {
        self.signed_min >= 0
    }

    #[inline]
    pub fn trailing_zeros(&self) -> u32 {
        self.zeros.trailing_ones()
    }

    /// How many of the lowest bits are known.
    #[inline]
    pub fn trailing_known(&self) -> u32 {
        (self.zeros | self.ones).trailing_ones()
    }

    /// How many of the top bits are equal, from 1 to the width.
    pub fn sign_bits(&self) -> u32 {
        let magnitude = (!self.signed_min).max(self.signed_max);
        magnitude.leading_zeros() - (64 - self.width)
    }

    /// Whether truncation to `width` bits is undone by zero extension.
    pub fn fits_unsigned(&self, width: u32) -> bool {
        self.max <= low_bits(width)
    }

    /// Whether truncation to `width` bits is undone by sign extension.
    pub fn fits_signed(&self, width: u32) -> bool {
        self.sign_bits() + width > self.width
    }

    pub fn contains(&self, bits: u64) -> bool {
        self.includes(&Int::exactly(self.width, bits))
    }

    pub(super) fn includes(&self, other: &Int) -> bool {
        self.join(other) == *self
    }

    /// What holds for a value that comes from either.
    pub(super) fn join(&self, other: &Int) -> Int {
        Int {
            zeros: self.zeros & other.zeros,
            ones: self.ones & other.ones,
            min: self.min.min(other.min),
            max: self.max.max(other.max),
            signed_min: self.signed_min.min(other.signed_min),
            signed_max: self.signed_max.max(other.signed_max),
            width: self.width,
        }
    }

    /// What holds for a value that is in both; `None` if there is none.
    pub(super) fn meet(&self, other: &Int) -> Option<Int> {
        let both = Int {
            zeros: self.zeros | other.zeros,
            ones: self.ones | other.ones,
            min: self.min.max(other.min),
            max: self.max.min(other.max),
            signed_min: self.signed_min.max(other.signed_min),
            signed_max: self.signed_max.min(other.signed_max),
            width: self.width,
        };
        both.tightened()
    }

    /// A join that gives up each bound that moved, so that repeating it soon changes nothing.
    pub(super) fn widen(&self, other: &Int) -> Int {
        let (joined, any) = (self.join(other), Int::any(self.width));
        let kept = low_bits(joined.trailing_known());
        let mut wide = Int { zeros: joined.zeros & kept, ones: joined.ones & kept, ..joined };
        if joined.min < self.min || joined.signed_min < self.signed_min {
            (wide.min, wide.signed_min) = (0, if joined.is_non_negative() { 0 } else { any.signed_min });
        }
        if joined.max > self.max || joined.signed_max > self.signed_max {
            (wide.max, wide.signed_max) = (any.max, any.signed_max);
        }
        wide.tight().join(&joined)
    }

    /// Adds that the value is some number from `low` to `high`, wrapped to the width.
    #[inline]
    pub(super) fn wrapped_from(mut self, low: i128, high: i128) -> Int {
        let mask = self.mask();
        if high.wrapping_sub(low) as u128 <= u128::from(mask) {
            let (low, high) = (low as u64 & mask, high as u64 & mask);
            if low <= high {
                (self.min, self.max) = (self.min.max(low), self.max.min(high));
            }
            let (low, high) = (sign_extend(low, self.width), sign_extend(high, self.width));
            if low <= high {
                (self.signed_min, self.signed_max) = (self.signed_min.max(low), self.signed_max.min(high));
            }
        }
        self
    }

    /// Like `tightened`. Only code that never runs has no possible value, so anything may be said of it.
    pub(super) fn tight(self) -> Int {
        self.tightened().unwrap_or(Int::any(self.width))
    }

    /// Lets the bits and the two ranges improve each other; `None` if they contradict each other.
    pub(super) fn tightened(self) -> Option<Int> {
        if self.zeros & self.ones != 0 {
            return None;
        }
        let (mask, width) = (self.mask(), self.width);
        let sign = mask ^ mask >> 1;
        let fixed = low_bits(self.trailing_known());
        // Among numbers of one sign the two orders agree.
        let half = |sign_bit: u64, low: i64, high: i64| {
            if low > high {
                return None;
            }
            let low = (low as u64 & mask).max(self.min).max(self.ones | sign_bit);
            let high = (high as u64 & mask).min(self.max).min(!self.zeros & (mask >> 1 | sign_bit));
            let low = low.checked_add(self.ones.wrapping_sub(low) & fixed)?;
            let high = high.checked_sub(high.wrapping_sub(self.ones) & fixed)?;
            (low <= high).then_some((low, high))
        };
        let positive = half(0, self.signed_min.max(0), self.signed_max);
        let negative = half(sign, self.signed_min, self.signed_max.min(-1));
        let (first, last) = (positive.or(negative)?, negative.or(positive)?);
        let (min, max) = (first.0, last.1);
        let common = mask & !low_bits(64 - (min ^ max).leading_zeros());
        let (zeros, ones) = (self.zeros | common & !min, self.ones | common & min);
        let (signed_min, signed_max) = (sign_extend(last.0, width), sign_extend(first.1, width));
        (zeros & ones == 0).then_some(Int { zeros, ones, min, max, signed_min, signed_max, width })
    }

    /// What is known of the operands of an integer comparison that holds; `None` if it can't.
    pub(super) fn given(op: Op, a: &Int, b: &Int) -> Option<(Int, Int)> {
        let (mut left, mut right) = (*a, *b);
        match op {
            Op::Eq => return a.meet(b).map(|both| (both, both)),
            Op::Ne => return Some((a.without(b)?, b.without(a)?)),
            Op::ULt | Op::ULe => {
                let gap = u64::from(op == Op::ULt);
                left.max = a.max.min(b.max.checked_sub(gap)?);
                right.min = b.min.max(a.min.checked_add(gap)?);
            }
            _ => {
                let gap = i64::from(op == Op::SLt);
                left.signed_max = a.signed_max.min(b.signed_max.checked_sub(gap)?);
                right.signed_min = b.signed_min.max(a.signed_min.checked_add(gap)?);
            }
        }
        Some((left.tightened()?, right.tightened()?))
    }

    /// What is known of a value that differs from `other`.
    fn without(&self, other: &Int) -> Option<Int> {
        let Some(bits) = other.known() else { return Some(*self) };
        let rest = Int {
            min: self.min.checked_add((self.min == bits).into())?,
            max: self.max.checked_sub((self.max == bits).into())?,
            signed_min: self.signed_min.checked_add((self.signed_min == other.signed_min).into())?,
            signed_max: self.signed_max.checked_sub((self.signed_max == other.signed_min).into())?,
            ..*self
        };
        rest.tightened()
    }
}
