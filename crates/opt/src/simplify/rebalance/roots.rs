//! Finds the shared sums under offsets, which are computed once and are leaves in the sums above them.

use wavesmith_ir::{Body, Class, Op, ValueMap};

use super::OffsetForm;
use super::rank::Ranks;
use super::sums::{Sums, spread_and_factor};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Root {
    /// Something besides offsets reads it, so it stays as it is and costs them nothing. It holds no constant: offsets
    /// look through a sum that does, so that the constant reaches their displacements.
    Needed,
    /// Several sums or accesses read it. It is balanced once, without its constant.
    Shared,
}

pub(super) fn find_roots(body: &Body, flat: &Sums, ranks: &Ranks, form: OffsetForm) -> ValueMap<Option<Root>> {
    let mut roots = ValueMap::new(body, None);
    let mut is_needed = ValueMap::new(body, false);
    // How many sums and accesses read each value.
    let mut readers = ValueMap::new(body, 0u32);
    for (at, inst) in body.iter().rev() {
        match flat.get(at).filter(|_| readers[at] > 0) {
            Some((terms, constant)) => {
                // A CPU's access needs its scalar apart from its lanes, and scales a lone term as it adds it.
                let has_one_rank = terms.iter().all(|term| term.rank == ranks.of(at));
                let stays_whole = form == OffsetForm::Vector || terms.len() > 1 && has_one_rank;
                roots[at] = if is_needed[at] {
                    (stays_whole && constant == 0 && !terms.is_empty()).then_some(Root::Needed)
                } else {
                    (stays_whole && readers[at] > 1 && terms.len() > 1).then_some(Root::Shared)
                };
                inst.operands().iter().for_each(|&operand| readers[operand] += 1);
                if inst.op == Op::Mul {
                    is_needed[spread_and_factor(body, at, ranks)[1]] = true;
                }
            }
            None => is_needed[at] |= readers[at] > 0,
        }
        if inst.op.is_access() {
            readers[inst.offset()] += 1;
            let [_, _, data @ ..] = inst.operands() else { unreachable!("an access has a base and an offset") };
            data.iter().chain([&inst.base()]).for_each(|&used| is_needed[used] = true);
        } else if is_needed[at] || inst.op.class() != Class::Pure {
            body.uses(inst).iter().for_each(|&used| is_needed[used] = true);
        }
    }
    roots
}
