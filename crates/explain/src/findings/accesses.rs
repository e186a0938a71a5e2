//! The accesses that a CPU's back end could not make with whole vectors.

use wavesmith_backend::{Access, Obstacle};
use wavesmith_ir::{Body, Flags, Op, Space, Value};
use wavesmith_opt::Lanes;

use super::{Finding, weight};
use crate::Subject;

/// Lanes further apart than this are to blame even if the wave also spans rows.
const FAR: u32 = 64;
/// How often a guess at a layout is taken to fail.
const WRONG_GUESSES: f64 = 0.25;
/// How many values the search for a cause looks at.
const LONGEST_CHAIN: usize = 256;

/// Whether an access of the last stage is to the memory in which the lanes of a long loop wait for others.
fn is_in_queue(subject: &Subject, access: Value) -> bool {
    let (stage, early) = (subject.history.last(), &subject.history.stages[subject.history.last_portable()]);
    let region = stage.function.body.region_of(&stage.function.body[access]);
    region.is_some_and(|region| region >= early.function.regions.len() && stage.region_name(region) == "queues")
}

pub fn find(subject: &Subject) -> Vec<Finding> {
    let Some(decisions) = subject.decisions() else { return Vec::new() };
    let stage = subject.history.last();
    let (function, lanes) = (stage.function, Lanes::of(stage.function));
    let early_lanes = Lanes::of(subject.history.stages[subject.history.last_portable()].function);
    let finding = |&(at, access): &(Value, Access)| {
        let inst = &function.body[at];
        let space = function.body.region_of(inst).map(|region| &function.regions[region].space);
        let (kind, verb, obstacle, per_lane) = match access {
            _ if is_in_queue(subject, at) => return None,
            Access::Gather { why, tries_load } => ("gather", "gathers", why, if tries_load { 0.5 } else { 1.0 }),
            Access::Records if inst.op == Op::Store => ("scatter", "scatters whole records", Obstacle::Scattered, 0.5),
            Access::Records => ("gather", "gathers whole records", Obstacle::Scattered, 0.25),
            Access::Scatter(why) => ("scatter", "scatters", why, 1.5),
            Access::EachLane(why) => {
                let is_locked = why == Obstacle::Atomic && space != Some(&Space::Workgroup);
                ("lane by lane", "goes lane by lane", why, if is_locked { 20.0 } else { 4.0 })
            }
            _ => return None,
        };
        let mut why = match obstacle {
            Obstacle::Scattered | Obstacle::Sparse => spread(subject, [&early_lanes, &lanes], at),
            Obstacle::DeviceAddress if !subject.program.interface.uses_device_addresses => {
                "Whole vectors move only if the lanes pick the same element and all are active.".into()
            }
            Obstacle::DeviceAddress => {
                "Through a device address, whole vectors move only if the lanes share a base and all are active.".into()
            }
            Obstacle::Indivisible => "A 64-bit atomic or volatile load must not be split in two.".into(),
            Obstacle::Atomic if inst.base_and_offset().iter().all(|&part| lanes.is_uniform(part)) => {
                "Exchanges are not combined across a wave, and float sums only if enough lanes are active.".into()
            }
            Obstacle::Atomic => "A CPU has no vector atomics, so only lanes that share an address go together.".into(),
        };
        let is_guessed = inst.flags.has(Flags::RARE);
        why += match (access, obstacle) {
            (Access::Gather { tries_load: true, .. }, _) if !is_guessed => {
                " Where the lanes turn out to be close, plain loads are used."
            }
            (Access::EachLane(_), Obstacle::Scattered | Obstacle::Sparse) => match function.body.accessed_bytes(inst) {
                4 => " This target has no scatter.",
                _ => " Only 32-bit elements can be scattered.",
            },
            _ => "",
        };
        if is_guessed {
            why += " That is only the fallback: where a test finds the lanes in order, whole vectors are used.";
        }
        let what = match inst.op {
            Op::Load => "load from",
            Op::Store => "store to",
            _ => "atomic on",
        };
        let title = format!("the {what} {} {verb}", subject.memory_of(stage, at));
        let share = if is_guessed { WRONG_GUESSES } else { 1.0 };
        let cost = subject.cost([at], share * per_lane * f64::from(function.subgroup_size) * weight(stage.depths[at]));
        Some(Finding { kind, row: stage.rows[at], at: Some(at), title, why, cost, count: 1, steps: Vec::new() })
    };
    decisions.accesses.iter().filter_map(finding).collect()
}

/// Why an access's lanes are not side by side, given the shapes before lowering and after it.
fn spread(subject: &Subject, [early_lanes, lanes]: [&Lanes; 2], access: Value) -> String {
    let (history, stage) = (&subject.history, subject.history.last());
    let offset = stage.function.body[access].offset();
    let shape = lanes.shape(offset);
    let apart = shape.distance(1).cast_signed().unsigned_abs();
    if shape.opaque_bits() == 0 || shape.opaque_bits() & 1 == 0 && apart > FAR {
        let known = (1 << shape.opaque_bits().trailing_zeros().min(3)).min(stage.function.subgroup_size);
        let element = stage.function.body.accessed_bytes(&stage.function.body[access]);
        let places = Vec::from_iter((0..known).map(|lane| shape.distance(lane).cast_signed().to_string()));
        return match (0..known).all(|lane| shape.distance(lane) == shape.distance(1).wrapping_mul(lane)) {
            _ if shape.is_uniform() => "Its lanes share one address, but not one value.".into(),
            true if element < 4 => format!("Neighbouring lanes are {apart} bytes apart, and an element has {element}."),
            true => format!("Neighbouring lanes are {apart} bytes apart."),
            false => format!("The lanes are {} and so on bytes from the first.", places.join(", ")),
        };
    }
    // Lowering rearranges offsets, so a cause that was there before it is nearer to what the author wrote.
    let portable = history.last_portable();
    let early = &history.stages[portable];
    let early_offset =
        history.ancestor(access, portable).map(|at| early.function.body[at]).filter(|inst| inst.op.is_access());
    let (stage, cause, written) = match early_offset.map(|inst| inst.offset()) {
        Some(offset) if early_lanes.shape(offset).opaque_bits() & 3 != 0 => {
            let cause = cause(&early.function.body, early_lanes, offset);
            (early, cause, Some(cause))
        }
        _ => {
            let cause = cause(&stage.function.body, lanes, offset);
            (stage, cause, history.ancestor(cause, portable))
        }
    };
    let (body, written) = (&stage.function.body, written.map(|at| early.function.body[at].op));
    let is_added = |region| region >= early.function.regions.len();
    let how = match (body[cause].op, written) {
        (Op::Load, _) if body.region_of(&body[cause]).is_some_and(is_added) && is_in_queue(subject, cause) => {
            return "Lanes that waited in a long loop's queue come from several waves.".into();
        }
        (Op::Load, _) if body.region_of(&body[cause]).is_some_and(is_added) => {
            return "Its index is kept in memory across a barrier, and has no known stride afterwards.".into();
        }
        (_, Some(Op::Builtin) | None) => {
            return "The workgroup's rows are too short for a wave, or don't divide it evenly.".into();
        }
        (Op::Load, _) => format!("depends on a load from {}", subject.memory_of(stage, cause)),
        (_, Some(Op::Atomic | Op::CompareExchange)) => "depends on the result of an atomic".into(),
        (_, Some(Op::UDiv | Op::SDiv | Op::URem | Op::SRem)) => "goes through a division or a remainder".into(),
        (_, Some(op)) if op.is_subgroup() => "depends on a subgroup operation".into(),
        (Op::Param, _) if body[body.owner(cause)].op == Op::Loop => {
            "moves by a different step in each lane, in the loop".into()
        }
        (Op::Param | Op::Select, _) => "depends on a condition that differs from lane to lane".into(),
        (Op::Mul | Op::Shl | Op::UMulHi | Op::SMulHi, _) => "is multiplied by something that is not a constant".into(),
        (Op::UMin | Op::UMax | Op::SMin | Op::SMax, _) => "is clamped".into(),
        (Op::FToS | Op::FToU | Op::SToF | Op::UToF, _) => "is computed with floats".into(),
        (Op::And | Op::Or | Op::Xor | Op::LShr | Op::AShr | Op::Rotl, _) => "is masked or shifted".into(),
        (op, _) => format!("goes through `{}`", op.name()),
    };
    format!("Its index {how}{}, so the lanes have no fixed stride.", subject.source.on_line(stage.rows[cause]))
}

/// The value at which an offset loses its stride.
fn cause(body: &Body, lanes: &Lanes, offset: Value) -> Value {
    let lost = 1 << lanes.shape(offset).opaque_bits().trailing_zeros();
    let mut chain = vec![offset];
    loop {
        let at = chain[chain.len() - 1];
        let sources: Vec<Value> = match body[at].op {
            Op::Param => body.incoming(at).collect(),
            Op::Select => body[at].arms().to_vec(),
            op if op.is_access() || op.is_subgroup() => return at,
            _ => body[at].operands().to_vec(),
        };
        let mut culprits = sources.into_iter().filter(|&source| lanes.shape(source).opaque_bits() & lost != 0);
        match culprits.clone().find(|source| !chain.contains(source)) {
            Some(source) if chain.len() < LONGEST_CHAIN => chain.push(source),
            // Coming round to a loop's parameter again puts the blame on it.
            _ => return culprits.next().unwrap_or(at),
        }
    }
}
