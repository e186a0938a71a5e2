//! Zeroes workgroup and private memory as a kernel starts.
//!
//! A GPU hands that memory over as the last kernel left it, and that may have been another program's.

use wavesmith_ir::{Builder, Inst, Op, Rewriter, Space, Ty};

use crate::Analysed;

/// Runs once arrays have been promoted to values, so that only those in memory pay.
pub fn clear_variables(function: &mut Analysed, builder: &mut Builder) -> bool {
    let reads = function.body.insts.iter().filter(|inst| inst.op.is_access() && inst.op != Op::Store);
    let mut regions = Vec::from_iter(reads.filter_map(|read| function.body.region_of(read)));
    regions.retain(|&region| matches!(function.regions[region].space, Space::Workgroup | Space::Private));
    regions.sort_unstable();
    regions.dedup();
    if regions.is_empty() {
        return false;
    }

    let mut needs_barrier = false;
    for region in regions {
        let is_shared = function.regions[region].space == Space::Workgroup;
        let (base, sharers) = (builder.region(region), if is_shared { function.invocations() } else { 1 });
        builder.zero_region(base, function.regions[region].size, sharers);
        needs_barrier |= is_shared;
    }
    if needs_barrier {
        builder.push(Inst::new(Op::Barrier, Ty::Void, &[]));
    }
    Rewriter::run(&mut function.edit().body, builder, |rewriter, at| rewriter.copy(at));
    true
}
