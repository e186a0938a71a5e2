//! Chooses a wave's layout, and how many vector registers it spans.
//!
//! A wider wave gives the processor independent chains to overlap, and shares uniform work among more lanes. It pays
//! while the hottest code still fits the registers.

use wavesmith_ir::{Body, Class, Function, Op, Ty, Value, ValueMap};

use super::survey::Survey;
use super::{Shape, WorkgroupPolicy, shape::Layout};
use crate::uniformity::{Level, levels};

const MAX_LANES: u32 = 64;
/// The most lanes that boxes may take. It keeps the largest private memory of them all within 32-bit offsets.
const MAX_FOOTPRINT: u32 = 1536;
/// Past this many vector instructions, more parts cost compile time and cache, and gain little.
const MAX_VECTOR_INSTRUCTIONS: u32 = 1200;
/// A wave's private arrays should stay in the first-level cache.
const MAX_PRIVATE_BYTES: u32 = 16 << 10;
/// Left for the back end's temporaries.
const SPARE_REGISTERS: u32 = 2;

pub(super) fn choose_shape(function: &Function, survey: &Survey, policy: &WorkgroupPolicy) -> Shape {
    let lanes = function.subgroup_size;
    let narrow = lay_out(function.workgroup_size, survey, lanes, lanes);
    if survey.fixes_waves() || policy.max_parts < 2 {
        return narrow;
    }
    let demand = Demand::new(function, &narrow);
    let fits = |parts: u32| {
        parts <= policy.max_parts
            && lanes * parts <= MAX_LANES
            && parts <= demand.useful_parts
            && demand.instructions * parts <= MAX_VECTOR_INSTRUCTIONS
            && survey.private_bytes <= MAX_PRIVATE_BYTES / (lanes * parts)
            && demand.registers[parts.ilog2() as usize] + SPARE_REGISTERS <= policy.vector_registers
    };
    let wastes_no_more = |wide: &Shape| wide.layout == Layout::Packed || wide.footprint() <= narrow.footprint();
    let wider = [4, 2].into_iter().filter(|&parts| fits(parts));
    wider
        .map(|parts| lay_out(function.workgroup_size, survey, lanes * parts, lanes))
        .find(wastes_no_more)
        .unwrap_or(narrow)
}

fn lay_out(size: [u32; 3], survey: &Survey, lanes: u32, register_lanes: u32) -> Shape {
    let boxes = Shape::new(Layout::Boxes, size, lanes);
    let invocations: u32 = size.iter().product();
    if survey.is_independent() && survey.uses_group_x {
        let boxes_are_ideal = size[0].is_multiple_of(register_lanes) && boxes.footprint() == invocations;
        // A narrow, tall workgroup suggests that memory runs along another axis, and that there are few groups along x.
        let rows_matter = size[0] >= 4 || invocations < register_lanes;
        // Packing makes the group's x vary, which turns loads that depend on it alone into gathers.
        let mostly_idle = invocations * 4 <= register_lanes;
        if mostly_idle || !boxes_are_ideal && rows_matter && !survey.splits_global_x {
            return Shape::new(Layout::Packed, size, lanes);
        }
    }
    let needs_runs = survey.fixes_waves() || !survey.uses_local_id;
    if needs_runs && !boxes.is_in_order() || boxes.footprint() > MAX_FOOTPRINT {
        Shape::new(Layout::Runs, size, lanes)
    } else {
        boxes
    }
}

/// What a kernel asks of the vector unit.
struct Demand {
    /// The registers in use at the worst point of the most deeply nested code, with 1, 2 and 4 parts.
    registers: [u32; 3],
    instructions: u32,
    /// The parts beyond which there is no more latency to hide.
    useful_parts: u32,
}

impl Demand {
    fn new(function: &Function, shape: &Shape) -> Demand {
        let body = &function.body;
        let levels = levels(function, |builtin| shape.level(builtin));
        let varies = |value: Value| levels[value] == Level::Lane && !matches!(body[value].op, Op::Loop | Op::Break);
        let instructions = body.values().filter(|&value| varies(value)).count() as u32;
        let hot = innermost_loops(body);
        let useful_parts = hot.iter().map(|&marker| parts_to_fill(body, &levels, marker)).max().unwrap_or(1);
        let mut registers = [0; 3];
        if useful_parts > 1 {
            for marker in hot {
                let peak = peak_registers(body, &levels, marker);
                registers = [0, 1, 2].map(|index| registers[index].max(peak[index]));
            }
        }
        Demand { registers, instructions, useful_parts }
    }
}

fn innermost_loops(body: &Body) -> Vec<Value> {
    let markers: Vec<Value> = body.values().filter(|&at| matches!(body[at].op, Op::Loop | Op::Continue)).collect();
    markers
        .windows(2)
        .filter(|pair| body[pair[0]].op == Op::Loop && body[pair[0]].partner() == pair[1])
        .map(|pair| pair[0])
        .collect()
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

/// How many copies of a loop's body it takes to keep two vector units busy during its longest chain.
fn parts_to_fill(body: &Body, levels: &ValueMap<Level>, marker: Value) -> u32 {
    let insts = &body.insts[marker.index()..body[marker].partner().index()];
    let mut ready = vec![0; insts.len()];
    let (mut longest, mut work) = (0, 0);
    for (index, inst) in insts.iter().enumerate().skip(1) {
        if levels.0[marker.index() + index] == Level::Lane && inst.op.class() != Class::Control {
            let inside = inst.operands().iter().filter_map(|operand| operand.index().checked_sub(marker.index()));
            ready[index] = inside.map(|operand| ready[operand]).max().unwrap_or(0) + latency(inst.op, inst.ty);
            longest = longest.max(ready[index]);
            work += 1;
        }
    }
    (2 * longest).div_ceil(work.max(1)).next_power_of_two()
}

/// The most vector registers that a loop's own values and operands take at once, with 1, 2 and 4 parts.
fn peak_registers(body: &Body, levels: &ValueMap<Level>, marker: Value) -> [u32; 3] {
    let end = body[marker].partner();
    let cost = |value: Value, parts: u32| match body.ty(value) {
        Ty::Void | Ty::Bool | Ty::Region => 0,
        _ if body[value].op == Op::Const => 0,
        ty if levels[value] == Level::Lane => parts * ty.bytes().div_ceil(4),
        ty => u32::from(ty.is_float()),
    };
    let inside = || (marker.0 + 1..=end.0).map(Value);
    let mut outer: Vec<Value> = inside().flat_map(|at| body.uses(&body[at])).copied().filter(|&v| v < marker).collect();
    outer.sort_unstable();
    outer.dedup();

    let mut live = [1, 2, 4].map(|parts| outer.iter().map(|&value| cost(value, parts)).sum::<u32>());
    let mut peak = live;
    let mut is_live = vec![false; (end.0 - marker.0) as usize + 1];
    for at in inside().rev() {
        let mut set = |value: Value, now: bool| {
            if std::mem::replace(&mut is_live[(value.0 - marker.0) as usize], now) != now {
                for (index, live) in live.iter_mut().enumerate() {
                    let cost = cost(value, 1 << index);
                    *live = if now { *live + cost } else { *live - cost };
                }
            }
        };
        set(at, false);
        body.uses(&body[at]).iter().filter(|&&used| used > marker).for_each(|&used| set(used, true));
        peak = [0, 1, 2].map(|index| peak[index].max(live[index]));
    }
    peak
}
