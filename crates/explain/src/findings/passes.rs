//! What the passes on the IR could not do: fuse a multiply-add, take an array out of memory, or remove a barrier.

use std::collections::BTreeMap;

use spirv::Op as Spv;
use wavesmith_ir::{Flags, Op, Space, Value};
use wavesmith_opt::{Analysed, Refusal, Unfused};

use super::{Finding, weight};
use crate::Subject;

const ARRAY_ACCESS_COST: f64 = 2.0;
const SWITCH_COST: f64 = 20.0;

pub fn unfused(subject: &Subject) -> Vec<Finding> {
    let Some(before) = subject.history.before("fuse") else { return Vec::new() };
    let (stage, source) = (&subject.history.stages[before], subject.source);
    let (body, descendants) = (&stage.function.body, subject.history.descendants(before));
    // The steps of a built-in function are as they must be, and not the author's to change.
    let is_built_in = |at: Value| {
        let origin = stage.origins[at].and_then(|origin| source.instructions.get(origin));
        origin.is_some_and(|inst| {
            matches!(inst.class.opcode, Spv::ExtInst | Spv::FDiv | Spv::FMod | Spv::FRem)
                || inst.class.opname.starts_with("Image")
        })
    };
    let finding = |Unfused { sum, product, why }: Unfused| {
        let at = descendants[sum].filter(|_| !is_built_in(sum) && !is_built_in(product))?;
        let cost = if why == Refusal::OutsideLoop { 0.0 } else { subject.cost([at], weight(stage.depths[sum])) };
        let why = match why {
            Refusal::ExactHalf => "`DenormPreserve` asks for exact f16 arithmetic, which is cheaper unfused.".into(),
            Refusal::Forbidden if subject.is_strict => "`--float strict` rounds each operation by itself.".into(),
            Refusal::Forbidden => {
                let (what, at) = if body[sum].flags.has(Flags::CONTRACT) { ("product", product) } else { ("sum", sum) };
                format!("The {what}{} is `precise` or `NoContraction`.", source.on_line(stage.rows[at]))
            }
            Refusal::OutsideLoop => {
                format!(
                    "The product{} is computed before the loop, which is no slower.",
                    source.on_line(stage.rows[product])
                )
            }
            Refusal::SameProduct => "Both terms are the same product, and must be rounded alike.".into(),
            Refusal::Shared(user) => {
                let place = source.on_line(user.and_then(|user| stage.rows[user]));
                format!("The product is also used{place} by something that can't fuse it, so the multiply must stay.")
            }
        };
        let title = "the multiply-add is not fused".into();
        Some(Finding {
            kind: "unfused",
            row: stage.rows[sum],
            at: Some(at),
            title,
            why,
            cost,
            count: 1,
            steps: Vec::new(),
        })
    };
    wavesmith_opt::unfused(&Analysed::new(stage.function.clone())).into_iter().filter_map(finding).collect()
}

/// The private arrays that are still in memory after the portable passes.
pub fn arrays(subject: &Subject) -> Vec<Finding> {
    let portable = subject.history.last_portable();
    let (stage, descendants) = (&subject.history.stages[portable], subject.history.descendants(portable));
    let (body, regions) = (&stage.function.body, &stage.function.regions);
    let mut accesses = BTreeMap::<usize, Vec<Value>>::new();
    for (at, inst) in body.iter().filter(|(_, inst)| inst.op.is_access()) {
        let region = body.region_of(inst).filter(|&region| regions[region].space == Space::Private);
        region.into_iter().for_each(|region| accesses.entry(region).or_default().push(at));
    }
    // Lowering may make many instructions of one access.
    let mut made = BTreeMap::<usize, Vec<Value>>::new();
    for at in subject.history.last().function.body.values().filter(|_| subject.profile.is_some()) {
        let access = subject.history.ancestor(at, portable).map(|at| &body[at]).filter(|inst| inst.op.is_access());
        access
            .and_then(|inst| body.region_of(inst))
            .into_iter()
            .for_each(|region| made.entry(region).or_default().push(at));
    }
    let finding = |(region, accesses): (usize, Vec<Value>)| {
        let indexed = accesses.iter().copied().filter(|&at| body.constant(body[at].offset()).is_none());
        // The loop that zeroes an array is not what keeps it in memory.
        let zeroes = |at: Value| body[at].op == Op::Store && body.constant(body[at].stored()) == Some(0);
        let indexed = indexed.rev().max_by_key(|&at| (stage.rows[at].is_some(), !zeroes(at), stage.depths[at]));
        let (at, bytes) = (indexed.unwrap_or(accesses[0]), regions[region].size);
        let why = match indexed {
            Some(_) => format!(
                "Its index is not a constant here, and {bytes} bytes are too many to choose among in registers."
            ),
            None => format!("It has {bytes} bytes, and its elements could not be made values of their own."),
        };
        let estimate = accesses.iter().map(|&at| ARRAY_ACCESS_COST * weight(stage.depths[at])).sum();
        let cost = subject.cost(made.remove(&region).unwrap_or_default(), estimate);
        let title = format!("{} stays in memory", subject.memory_of(stage, at));
        Finding {
            kind: "array",
            row: stage.rows[at],
            at: descendants[at],
            title,
            why,
            cost,
            count: 1,
            steps: Vec::new(),
        }
    };
    accesses.into_iter().map(finding).collect()
}

/// The places where a CPU's code passes the turn to the workgroup's next wave.
pub fn switches(subject: &Subject) -> Vec<Finding> {
    let (history, stage) = (&subject.history, subject.history.last());
    let Some(before) = history.before("workgroups") else { return Vec::new() };
    let written = &history.stages[before].function.body;
    let yields = stage.function.body.iter().filter(|(_, inst)| inst.op == Op::Yield);
    let causes = yields.filter_map(|(at, _)| Some((at, written[history.ancestor(at, before)?].op)));
    let causes = Vec::from_iter(causes.filter(|&(_, op)| op == Op::Barrier || op.is_access()));
    let poll = causes.iter().find(|(_, op)| op.is_access()).map(|&(at, _)| subject.source.on_line(stage.rows[at]));
    let finding = |&(at, op): &(Value, Op)| {
        let (what, why) = match (op, &poll) {
            (Op::Barrier, Some(poll)) => {
                ("barrier", format!("A loop{poll} may wait for another wave, so waves run as coroutines."))
            }
            (Op::Barrier, None) => {
                let why =
                    "The whole workgroup is not known to take one path to every barrier, so waves run as coroutines.";
                ("barrier", why.into())
            }
            _ => (
                "read",
                "It may decide when its loop ends, so the workgroup's other waves must get their turns.".into(),
            ),
        };
        let (title, cost) =
            (format!("the {what} switches between waves"), subject.cost([at], SWITCH_COST * weight(stage.depths[at])));
        Finding { kind: "switch", row: stage.rows[at], at: Some(at), title, why, cost, count: 1, steps: Vec::new() }
    };
    causes.iter().map(finding).collect()
}
