//! Turns a wave's atomics on one address into a single atomic.
//!
//! The lanes' operands are combined first, and each lane's result is what it would have seen had the lanes gone in
//! order. That is exact only for integers. The reductions are left for [`expand_scans`](crate::expand_scans).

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
        let mut result = once_for_all(rewriter.new, atomic, function.subgroup_size);
        if let Some(region) = rewriter.new.body().region_of(&atomic).filter(|_| bounds == Bounds::Checked) {
            result = zero_outside(rewriter.new, &function.regions[region], &atomic, result);
        }
        rewriter.set(at, result);
    });
    true
}

fn once_for_all(b: &mut Builder, atomic: Inst, size: u32) -> Value {
    let (combiner, operand) = (atomic.atomic_op().combiner().expect("the atomic combines"), atomic.stored());
    let across = |op| Inst::new(op, Ty::I32, &[operand]).with_combiner(combiner);
    let earlier = b.push(across(Op::ExclusiveScan));
    let atomic = atomic.with_stored(b.push(across(Op::Reduce).with_cluster(size)));
    let (lane, zero) = (b.builtin(Builtin::Lane), b.i32(0));
    let first = b.op(Op::ReadFirst, &[lane]);
    let is_first = b.op(Op::Eq, &[lane, first]);

    let done = b.begin_block();
    b.begin_if(is_first);
    let old = b.push(atomic);
    b.break_to(done, &[old]);
    b.end_if();
    b.break_to(done, &[zero]);
    let old = b.end_block()[0];
    let old = b.op(Op::ReadFirst, &[old]);
    b.op(combiner, &[old, earlier])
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
