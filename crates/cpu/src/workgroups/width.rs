//! Chooses how waves tile a workgroup, and how many vector registers each spans.
//!
//! A wider wave gives the processor independent chains to overlap, and shares uniform work among more lanes. It pays
//! while the hottest code still fits the registers, and far beyond that where the code would otherwise stall.

use std::ops::Range;

use wavesmith_ir::{Body, Class, Inst, Op, Space, Ty, Value, ValueMap};
use wavesmith_opt::{Analysed, Uniformity};

use super::observations::Observations;
use super::phases::may_rely_on_lockstep;
use super::{Tiling, WorkgroupPolicy, tiling::Pattern};
use crate::steps::steps;

const LEAST_WAVE: u32 = 8;
const MAX_LANES: u32 = 64;
/// The most lanes that boxes may take. It keeps the largest private memory of them all within 32-bit offsets.
const MAX_FOOTPRINT: u32 = 1536;
/// Past this many vector instructions, more parts cost compile time and cache, and gain little.
const MAX_VECTOR_INSTRUCTIONS: u32 = 1200;
/// Code that stalls gets a second part up to this many, since it then takes about a fifth less time.
const MAX_STALLING_INSTRUCTIONS: u32 = 16_000;
/// A wave's private arrays should stay in the first-level cache.
const MAX_PRIVATE_BYTES: u32 = 16 << 10;
/// Left for the back end's temporaries.
const SPARE_REGISTERS: u32 = 2;
/// Enough lanes to spread what each wave costs in counting, masks and bounds checks. Reaching this many is worth a
/// few spills.
const AMPLE_LANES: u32 = 32;
/// The processor overlaps a shorter chain than this with the next wave's by itself.
const OVERLAPPED_CYCLES: u32 = 100;
/// A loop with this many uniform branches, as an interpreter has, spends its time choosing among them.
const MANY_BRANCHES: usize = 8;
/// The same for a loop's round, which the next one follows at once.
const OVERLAPPED_ROUND_CYCLES: u32 = 48;
/// A load at an offset that was loaded, or was a float, is likely to be a gather.
const GATHER_CYCLES: u32 = 26;
/// Roughly the instructions that bring a register's lanes together from apart.
const ASSEMBLY_COST: u32 = 4;
const VECTOR_UNITS: u32 = 2;

/// Also returns the uniformity of the values under that tiling, if choosing it found that out.
pub(super) fn choose_tiling(
    function: &Analysed,
    observed: &Observations,
    policy: &WorkgroupPolicy,
) -> (Tiling, Option<ValueMap<Uniformity>>) {
    let lanes = least_lanes(function, observed, policy);
    let narrow = lay_out(function.workgroup_size, observed, lanes, lanes);
    let least_parts = lanes.div_ceil(policy.file.lanes);
    let (registers, max_parts) = (policy.file.registers / least_parts, policy.max_parts / least_parts);
    if observed.fixes_waves() || max_parts < 2 {
        return (narrow, None);
    }
    let uniformity = narrow.uniformity_of_values(function);
    if let Some(stacked) = stack_rows(function, observed, &narrow, &uniformity, max_parts) {
        return (stacked, None);
    }
    let demand = Demand::new(&function.body, &uniformity, observed, &narrow);
    let fits = |parts: u32| {
        let room = if lanes * parts <= AMPLE_LANES && demand.stalls {
            // Its stalls cost more than the spills of values that just fit in one part.
            registers * parts
        } else if lanes * parts <= AMPLE_LANES {
            registers + registers / 2
        } else {
            registers.saturating_sub(SPARE_REGISTERS)
        };
        let is_small =
            demand.instructions * parts <= MAX_VECTOR_INSTRUCTIONS && demand.registers[parts.ilog2() as usize] <= room;
        let is_worth_spills = demand.stalls && parts == 2 && demand.instructions * parts <= MAX_STALLING_INSTRUCTIONS;
        parts <= max_parts
            && lanes * parts <= MAX_LANES
            && parts <= demand.useful_parts
            && observed.private_bytes <= MAX_PRIVATE_BYTES / (lanes * parts)
            && (is_small || is_worth_spills && lanes * parts <= AMPLE_LANES)
    };
    let wastes_no_more =
        |wide: &Tiling| wide.pattern == Pattern::AcrossGroups || wide.footprint() <= narrow.footprint();
    let wider = [4, 2].into_iter().filter(|&parts| fits(parts));
    let chosen = wider
        .map(|parts| lay_out(function.workgroup_size, observed, lanes * parts, lanes))
        .find(wastes_no_more)
        .unwrap_or(narrow);
    (chosen, chosen.shares_builtins_like(&narrow).then_some(uniformity))
}

/// The narrowest wave that the kernel can't tell from its subgroups, down to one register.
fn least_lanes(function: &Analysed, observed: &Observations, policy: &WorkgroupPolicy) -> u32 {
    let (lanes, least) = (function.subgroup_size, policy.file.lanes.max(LEAST_WAVE));
    let may_split = lanes > least && !observed.fixes_waves() && !may_rely_on_lockstep(function);
    if may_split { least } else { lanes }
}

/// Where the hottest loops spend much on gathering what is the same in every row, as a convolution does its pixels for
/// each output channel, a wave of several rows gathers it once. That is worth any spills.
fn stack_rows(
    function: &Analysed,
    observed: &Observations,
    narrow: &Tiling,
    uniformity: &ValueMap<Uniformity>,
    max_parts: u32,
) -> Option<Tiling> {
    let fits = |&parts: &u32| {
        parts <= max_parts
            && narrow.lanes * parts <= MAX_LANES
            && narrow.stacked(parts).footprint() <= narrow.footprint()
            && observed.private_bytes <= MAX_PRIVATE_BYTES / (narrow.lanes * parts)
    };
    let parts =
        [4, 2].into_iter().find(fits).filter(|_| narrow.pattern != Pattern::Indices && observed.uses_local_id)?;
    let (body, hot) = (&function.body, innermost_loops(&function.body));
    let varies = |at: &Value| uniformity[*at] == Uniformity::Lane;
    let is_small = body.values().filter(varies).count() as u32 <= MAX_VECTOR_INSTRUCTIONS;
    if hot.is_empty() || !is_small || hot.iter().any(|range| varies(&Value(range.start as u32))) {
        return None;
    }
    let (steps, mut shared, mut all) = (steps(function), 0, 0);
    for at in hot.into_iter().flatten().map(|index| Value(index as u32)).filter(varies) {
        let inst = &body[at];
        // Workgroup memory has planes for this, and private memory is not shared.
        let reads_buffer = inst.op == Op::Load && matches!(function.space_of(inst), Some(Space::Buffer { .. }));
        let is_apart = reads_buffer && steps[inst.offset()][0] > body.accessed_bytes(inst);
        all += if is_apart { ASSEMBLY_COST } else { u32::from(inst.op != Op::Param) };
        shared += if is_apart && steps[inst.offset()][1] == 0 { ASSEMBLY_COST } else { 0 };
    }
    (4 * shared > all).then(|| narrow.stacked(parts))
}

fn lay_out(size: [u32; 3], observed: &Observations, lanes: u32, register_lanes: u32) -> Tiling {
    let boxes = Tiling::new(Pattern::Boxes, size, lanes);
    let invocations: u32 = size.iter().product();
    if observed.is_independent() && observed.uses_group_x {
        let boxes_are_ideal = size[0].is_multiple_of(register_lanes) && boxes.footprint() == invocations;
        // A narrow, tall workgroup suggests that memory runs along another axis, and that there are few groups along x.
        let rows_matter = size[0] >= 4 || invocations < register_lanes;
        // Crossing workgroups makes the group's x vary, which turns loads that depend on it alone into gathers.
        let mostly_idle = invocations * 4 <= register_lanes;
        if mostly_idle || !boxes_are_ideal && rows_matter && !observed.splits_global_x {
            return Tiling::new(Pattern::AcrossGroups, size, lanes);
        }
    }
    let needs_order = observed.fixes_waves() || !observed.uses_local_id;
    if needs_order && !boxes.is_in_order() || boxes.footprint() > MAX_FOOTPRINT {
        Tiling::new(Pattern::Indices, size, lanes)
    } else {
        boxes
    }
}

/// What a kernel's hottest code asks of the vector unit: its innermost loops, or all of it if it has none.
struct Demand {
    /// The registers in use at the worst point, with 1, 2 and 4 parts.
    registers: [u32; 3],
    /// The vector instructions of the whole kernel.
    instructions: u32,
    /// The parts beyond which there is no more to gain.
    useful_parts: u32,
    /// Whether it mostly waits on a chain that is too long for the processor to look past.
    stalls: bool,
}

impl Demand {
    fn new(body: &Body, uniformity: &ValueMap<Uniformity>, observed: &Observations, tiling: &Tiling) -> Demand {
        let varies =
            |value: Value| uniformity[value] == Uniformity::Lane && !matches!(body[value].op, Op::Loop | Op::Break);
        let instructions = body.values().filter(|&value| varies(value)).count() as u32;
        let mut hot = innermost_loops(body);
        // Such a loop is mostly an atomic update, which lanes make together.
        hot.retain(|range| body.insts[range.clone()].iter().all(|inst| inst.op != Op::CompareExchange));
        let shares_atomics = hot.is_empty() && observed.has_locked_atomics;
        let is_divergent = |range: &Range<usize>| uniformity.0[range.start] == Uniformity::Lane;
        let (mut useful_parts, mut stalls) = (1, false);
        for range in &hot {
            // Lanes that have left a loop wait for the rest, and the more so the wider the wave.
            let most = if is_divergent(range) { 2 } else { 4 };
            let is_uniform_branch =
                |inst: &&Inst| inst.op == Op::If && uniformity[inst.condition()] != Uniformity::Lane;
            if body.insts[range.clone()].iter().filter(is_uniform_branch).count() >= MANY_BRANCHES {
                useful_parts = useful_parts.max((AMPLE_LANES / tiling.lanes).clamp(1, most));
                continue;
            }
            let chain = Chain::of(body, uniformity, range);
            useful_parts = useful_parts.max(chain.parts_to_fill().min(most));
            stalls |= match is_divergent(range) {
                true => chain.cycles > OVERLAPPED_CYCLES && chain.parts_to_fill() >= 2,
                false => chain.cycles > OVERLAPPED_ROUND_CYCLES && chain.parts_to_fill() >= 4 && hot.len() == 1,
            };
        }
        // A divergent loop often has few rounds, and the code around it then counts as much.
        let whole = hot.iter().all(is_divergent).then(|| Chain::of(body, uniformity, &(0..body.len())));
        let long_chain = whole.filter(|chain| chain.cycles > OVERLAPPED_CYCLES);
        stalls |= long_chain.is_some_and(|chain| chain.parts_to_fill() >= 2);
        useful_parts = useful_parts.max(1 + u32::from(stalls));
        let is_one_chain = hot.is_empty() && long_chain.is_some();
        if is_one_chain || shares_atomics || observed.has_barrier || tiling.pattern == Pattern::AcrossGroups {
            useful_parts = useful_parts.max(AMPLE_LANES / tiling.lanes);
        }
        if hot.is_empty() {
            hot.push(0..body.len());
        }
        let mut registers = [0; 3];
        if useful_parts > 1 && instructions * 2 <= MAX_VECTOR_INSTRUCTIONS {
            for range in &hot {
                let peak = peak_registers(body, uniformity, range);
                registers = [0, 1, 2].map(|index| registers[index].max(peak[index]));
            }
        }
        Demand { registers, instructions, useful_parts, stalls }
    }
}

/// The instructions of each loop that holds no other, markers included.
fn innermost_loops(body: &Body) -> Vec<Range<usize>> {
    let markers: Vec<Value> = body.values().filter(|&at| matches!(body[at].op, Op::Loop | Op::Continue)).collect();
    let pairs = markers.windows(2).filter(|pair| body[pair[0]].partner() == pair[1]);
    pairs.map(|pair| pair[0].index()..pair[1].index() + 1).collect()
}

/// Roughly, the cycles before an operation's result is ready.
fn latency(op: Op, ty: Ty) -> u32 {
    match op {
        Op::FDiv | Op::Sqrt | Op::Rsqrt | Op::UDiv | Op::SDiv | Op::URem | Op::SRem => 16,
        Op::Mul | Op::UMulHi | Op::SMulHi | Op::Load => 8,
        _ if op.class() != Class::Pure => 0,
        _ if ty.is_float() || op.is_comparison() => 4,
        _ => 1,
    }
}

/// The longest chain of vector operations in a range, and the work that there is to overlap with it.
#[derive(Clone, Copy)]
struct Chain {
    cycles: u32,
    /// The vector operations. Each `if` around one halves its share.
    work: f32,
}

impl Chain {
    fn of(body: &Body, uniformity: &ValueMap<Uniformity>, range: &Range<usize>) -> Chain {
        // When each value is ready, and whether it is irregular: loaded, a float, or made from such.
        let mut values = vec![(0, false); range.len()];
        let (mut chain, mut depth) = (Chain { cycles: 0, work: 0.0 }, 0);
        for at in range.clone().map(|index| Value(index as u32)) {
            let inst = &body[at];
            let of = |value: Value| value.index().checked_sub(range.start).map_or((0, false), |index| values[index]);
            let later = |a: (u32, bool), b: (u32, bool)| (a.0.max(b.0), a.1 || b.1);
            values[at.index() - range.start] = match inst.op {
                Op::If | Op::End => {
                    depth += i32::from(inst.op == Op::If)
                        - i32::from(inst.op == Op::End && body[inst.partner()].op == Op::If);
                    continue;
                }
                _ if uniformity[at] != Uniformity::Lane => continue,
                Op::Param => body.incoming(at).map(of).fold((0, false), later),
                op if op.class() == Class::Control => continue,
                op => {
                    let (ready, is_irregular) = inst.operands().iter().copied().map(of).fold((0, false), later);
                    let ready =
                        ready + if op == Op::Load && is_irregular { GATHER_CYCLES } else { latency(op, inst.ty) };
                    chain = Chain { cycles: chain.cycles.max(ready), work: chain.work + 0.5f32.powi(depth) };
                    (ready, is_irregular || op == Op::Load || inst.ty.is_float())
                }
            };
        }
        chain
    }

    /// How many parts it takes to keep the vector units busy.
    fn parts_to_fill(self) -> u32 {
        (((VECTOR_UNITS * self.cycles) as f32 / self.work.max(1.0)).ceil() as u32).next_power_of_two()
    }
}

/// The most vector registers that a range's own values and operands take at once, with 1, 2 and 4 parts.
fn peak_registers(body: &Body, uniformity: &ValueMap<Uniformity>, range: &Range<usize>) -> [u32; 3] {
    let costs = |value: Value| match body.ty(value) {
        Ty::Void | Ty::Bool | Ty::Region => [0; 3],
        _ if body[value].op == Op::Const => [0; 3],
        ty if uniformity[value] == Uniformity::Lane => [1, 2, 4].map(|parts| parts * ty.bytes().div_ceil(4)),
        ty => [u32::from(ty.is_float()); 3],
    };
    // What is read from a fixed place will be hoisted.
    let is_outer = |value: Value| {
        value.index() < range.start || body[value].op == Op::Load && body.constant(body[value].offset()).is_some()
    };
    let uses = body.insts[range.clone()].iter().flat_map(|inst| body.uses(inst));
    let mut outer: Vec<Value> = uses.copied().filter(|&used| is_outer(used)).collect();
    outer.sort_unstable();
    outer.dedup();

    let mut live = [0; 3];
    outer.iter().for_each(|&value| live.iter_mut().zip(costs(value)).for_each(|(live, cost)| *live += cost));
    let mut peak = live;
    let mut is_live = vec![false; range.len()];
    for at in range.clone().rev().map(|index| Value(index as u32)) {
        let mut set = |value: Value, now: bool| {
            if std::mem::replace(&mut is_live[value.index() - range.start], now) != now {
                for (live, cost) in live.iter_mut().zip(costs(value)) {
                    *live = if now { *live + cost } else { *live - cost };
                }
            }
        };
        set(at, false);
        body.uses(&body[at]).iter().filter(|&&used| !is_outer(used)).for_each(|&used| set(used, true));
        peak = [0, 1, 2].map(|index| peak[index].max(live[index]));
    }
    peak
}
