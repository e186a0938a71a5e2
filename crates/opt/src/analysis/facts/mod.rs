//! What is known of every value: bits, ranges and kinds of float, found in one forward walk.
//!
//! Facts come in two strengths.
//!
//! - Those asked of a value ([`Facts::int`], [`Facts::max`] and the like) use no condition around a pure operation, so
//!   they stay true if it is hoisted or speculated.
//! - Those asked of a place ([`Facts::guarded`], [`Facts::operand`], [`Facts::offset_max`]) also use the conditions
//!   that lead there. They hold for the lanes that are active there, and so say nothing, even of a uniform value, if
//!   code runs with no lane on.
//!
//! Both speak of invocations. A lane that never reached a parameter or a load, or that lies past the workgroup's end,
//! holds whatever the target left in it, and so does all that it computes from that.

mod clamped;
mod counters;
mod float;
mod guards;
mod int;
mod kinds;
#[cfg(test)]
mod soundness;
mod sums;
mod transfer;
mod walk;

use wavesmith_ir::{Function, Value, ValueMap};

pub use self::float::Float;
pub use self::int::Int;
pub(crate) use self::int::low_bits;
pub(crate) use self::transfer::transfer;
pub(crate) use self::walk::id_count;

/// For an integer or a boolean, an index into [`Facts::ints`]; for a float, the bits of a [`Float`].
type Fact = u32;

#[derive(Clone, Copy, Default)]
struct Entry {
    everywhere: Fact,
    /// Under the guards around the definition.
    guarded: Fact,
    /// Under the guards around the place that the walk has reached.
    current: Fact,
    /// The first two operands under the guards around this instruction; for an access, the second is the whole offset.
    operands: [Fact; 2],
}

/// The facts of one body. Booleans count as integers of one bit.
pub struct Facts {
    entries: ValueMap<Entry>,
    ints: Vec<Int>,
}

impl Facts {
    pub fn of(function: &Function) -> Facts {
        walk::analyse(function)
    }

    /// All that is known of an integer.
    #[inline]
    pub fn int(&self, value: Value) -> &Int {
        &self.ints[self.entries[value].everywhere as usize]
    }

    /// The least unsigned value of an integer.
    pub fn min(&self, value: Value) -> u64 {
        self.int(value).min
    }

    /// The greatest unsigned value of an integer.
    pub fn max(&self, value: Value) -> u64 {
        self.int(value).max
    }

    pub fn trailing_zeros(&self, value: Value) -> u32 {
        self.int(value).trailing_zeros()
    }

    pub fn sign_bits(&self, value: Value) -> u32 {
        self.int(value).sign_bits()
    }

    /// An integer's value, if it has only one.
    pub fn known(&self, value: Value) -> Option<u64> {
        self.int(value).known()
    }

    /// All that is known of a float.
    #[inline]
    pub fn float(&self, value: Value) -> Float {
        Float(self.entries[value].everywhere)
    }

    pub fn never_nan(&self, value: Value) -> bool {
        self.float(value).never_nan()
    }

    pub fn never_signalling(&self, value: Value) -> bool {
        self.float(value).never_signalling()
    }

    /// What is known of an integer in the lanes that are active where it is defined.
    #[inline]
    pub fn guarded(&self, value: Value) -> &Int {
        &self.ints[self.entries[value].guarded as usize]
    }

    /// What is known of the first or second operand of a pure operation or an `If`, an integer, in the lanes that are
    /// active at `user`.
    #[inline]
    pub fn operand(&self, user: Value, position: usize) -> &Int {
        &self.ints[self.entries[user].operands[position] as usize]
    }

    /// What is known of an access's offset plus its displacement, wrapped, in the lanes that are active there.
    pub fn offset(&self, access: Value) -> &Int {
        self.operand(access, 1)
    }

    /// The greatest offset, displacement included, that an active lane has at an access.
    pub fn offset_max(&self, access: Value) -> u64 {
        self.offset(access).max
    }

    /// Whether an access stays inside a region of fixed size in every active lane.
    pub fn is_in_bounds(&self, function: &Function, access: Value) -> bool {
        let (body, inst) = (&function.body, &function.body[access]);
        let end = self.offset_max(access) + u64::from(body.accessed_bytes(inst));
        body.region_of(inst).is_some_and(|region| end <= function.regions[region].size.into())
    }
}
