//! Turns a wave's atomics on one address into a single atomic.
//!
//! The lanes' operands are combined first, and each lane's result is what it would have seen had the lanes gone in
//! order. That is exact only for integers. The reductions are left for [`expand_scans`](crate::expand_scans).

use smallvec::smallvec;
use wavesmith_ir::{Builder, Builtin, Inst, Op, Ty, Value};

use crate::bounds::zero_outside;
use crate::{Analysed, Bounds};

pub fn combine_atomics(function: &mut Analysed, builder: &mut Builder, bounds: Bounds) -> bool {
    let combines = |inst: &Inst| inst.op == Op::Atomic && inst.ty == Ty::I32 && inst.atomic_op().combiner().is_some();
    if !function.body.insts.iter().any(combines) {
        return false;
    }
    let is_shared = |function: &Analysed, inst: &Inst| {
        combines(inst) && inst.base_and_offset().iter().all(|&part| function.lanes().is_uniform(part))
    };
    if !function.body.insts.iter().any(|inst| is_shared(function, inst)) {
        return false;
    }
    function.rewrite(builder, |function, rewriter, at| {
        if !is_shared(function, &rewriter.old[at]) {
            return rewriter.copy(at);
        }
        let atomic = rewriter.mapped(at);
        let mut result = once_for_all(rewriter.new, atomic, function.subgroup_size, in_first_lane);
        if let Some(region) = rewriter.new.body().region_of(&atomic).filter(|_| bounds == Bounds::Checked) {
            result = zero_outside(rewriter.new, &function.regions[region], &atomic, result);
        }
        rewriter.set(at, result);
    });
    true
}

/// Makes `atomic` once for the active lanes of a wave of `size`, which have one address. Its operation must give the
/// same in any grouping. `make` builds the one atomic, and gives its result to all.
pub fn once_for_all(b: &mut Builder, atomic: Inst, size: u32, make: impl FnOnce(&mut Builder, Inst) -> Value) -> Value {
    let (combiner, operand) = (atomic.atomic_op().combiner().expect("the atomic combines"), atomic.stored());
    let across = |op| Inst::new(op, atomic.ty, &[operand]).with_combiner(combiner);
    let earlier = b.push(across(Op::ExclusiveScan));
    let atomic = atomic.with_stored(b.push(across(Op::Reduce).with_cluster(size)));
    let old = make(b, atomic);
    let seen = b.op(combiner, &[old, earlier]);
    if atomic.ty.is_int() {
        return seen;
    }
    // The scan's identity would replace a NaN.
    let is_first = is_first_lane(b);
    b.select(is_first, old, seen)
}

/// Whether this is the lowest active lane.
fn is_first_lane(b: &mut Builder) -> Value {
    let lane = b.builtin(Builtin::Lane);
    let first = b.op(Op::ReadFirst, &[lane]);
    b.op(Op::Eq, &[lane, first])
}

/// Makes an atomic in the lowest active lane alone, and gives its result to all.
fn in_first_lane(b: &mut Builder, atomic: Inst) -> Value {
    let (zero, is_first) = (b.constant(atomic.ty, 0), is_first_lane(b));
    let old = b.either(is_first, |b| smallvec![b.push(atomic)], |_| smallvec![zero])[0];
    b.op(Op::ReadFirst, &[old])
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Whether an addition at `address` is combined.
    fn is_combined(address: &str) -> bool {
        let text = format!(
            "workgroup 8
            subgroup 8
            region @data = buffer 0
            %lane = builtin lane
            %group = builtin group_x
            %old = atomic add {address}, %lane"
        );
        let mut function = Analysed::new(text.parse().unwrap());
        let changed = combine_atomics(&mut function, &mut Builder::default(), Bounds::Checked);
        wavesmith_ir::verify(&function).unwrap();
        assert_eq!(function.body.insts.iter().any(|inst| inst.op == Op::Reduce), changed);
        changed
    }

    #[test]
    fn only_a_shared_address_is_combined() {
        assert_eq!(["@data[%group]", "@data[%lane]"].map(is_combined), [true, false]);
    }
}
