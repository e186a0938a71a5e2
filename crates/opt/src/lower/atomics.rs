//! Turns a wave's atomics on one address into a single atomic.
//!
//! The lanes' operands are combined first, and each lane's result is what it would have seen had the lanes gone in
//! order. That is exact only for integers. The reductions are left for [`expand_scans`](crate::expand_scans).

use wavesmith_ir::{Builder, Builtin, Inst, Op, Ty, Value};

use crate::Analysed;

use crate::bounds::zero_outside;

pub fn combine_atomics(function: &mut Analysed, builder: &mut Builder, checked_bounds: bool) -> bool {
    let combines = |inst: &Inst| inst.op == Op::Atomic && inst.ty == Ty::I32 && inst.atomic_op().combiner().is_some();
    if !function.body.insts.iter().any(combines) {
        return false;
    }
    let is_shared = |function: &Analysed, inst: &Inst| {
        combines(inst) && inst.args[..2].iter().all(|&part| function.lanes().is_uniform(part))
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
        if let Some(region) = rewriter.new.body().region_of(&atomic).filter(|_| checked_bounds) {
            result = zero_outside(rewriter.new, &function.regions[region], &atomic, result);
        }
        rewriter.set(at, result);
    });
    true
}

fn once_for_all(b: &mut Builder, mut atomic: Inst, size: u32) -> Value {
    let (combiner, operand) = (atomic.atomic_op().combiner().expect("the atomic combines"), atomic.args[2]);
    let across = |op| Inst::new(op, Ty::I32, &[operand]).with_aux(combiner as u8);
    let earlier = b.push(across(Op::ExclusiveScan));
    atomic.args[2] = b.push(across(Op::Reduce).with_imm(size));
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
    use wavesmith_ir::Function;

    use super::*;

    fn atomics_after(offset: &str) -> (bool, usize) {
        let mut function = Function { workgroup_size: [8, 1, 1], subgroup_size: 8, ..Function::default() };
        let space = wavesmith_ir::Space::Buffer { slot: 0, aliasing: wavesmith_ir::Aliasing::Apart };
        function.regions.push(wavesmith_ir::Region { space, size: 0, name: 0 });
        let mut b = Builder::default();
        let (base, lane) = (b.region(0), b.builtin(Builtin::Lane));
        let offset = if offset == "lane" { lane } else { b.builtin(Builtin::GroupX) };
        b.push(Inst::new(Op::Atomic, Ty::I32, &[base, offset, lane]).with_aux(wavesmith_ir::AtomicOp::Add as u8));
        b.finish(&mut function.body);
        let changed = Analysed::lend(&mut function, |f| combine_atomics(f, &mut b, true));
        wavesmith_ir::verify(&function).unwrap();
        (changed, function.body.insts.iter().filter(|inst| inst.op == Op::Reduce).count())
    }

    #[test]
    fn only_a_shared_address_is_combined() {
        assert_eq!([atomics_after("group"), atomics_after("lane")], [(true, 1), (false, 0)]);
    }
}
