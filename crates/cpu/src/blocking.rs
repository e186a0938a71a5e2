//! Splits a loop that carries more sums than there are registers into several loops, each with a block that fits.
//!
//! A matrix product written for a GPU keeps 16 or more sums in each invocation. In one loop they would all be loaded and
//! stored in every round. Apart, each loop repeats only the loads that its sums share with the others. Every sum still
//! takes its terms in the same order, so no result changes.

use std::ops::Range;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use wavesmith_ir::{Body, Builder, Class, Op, Rewriter, Space, Ty, Value, Values};
use wavesmith_opt::Analysed;

/// A set of a loop's parameters, by position.
type Params = u64;

/// What the target's vector registers hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct VectorFile {
    pub registers: u32,
    pub lanes: u32,
}

/// Costs count scalar instructions, of which a few run beside each vector one.
const VECTOR_COST: u32 = 4;
/// What a sum that has no register costs in each round: a load and a store.
const SPILLED_SUM_COST: u32 = 2 * VECTOR_COST;
/// The cost of a load whose lanes are neither at one place nor contiguous.
const PERMUTED_LOAD_COST: u32 = 3 * VECTOR_COST;

/// `block { prelude; loop { ...; if done { break }; ... } }`, which only computes, and which all lanes leave together.
#[derive(Clone, Copy)]
struct Summation {
    block: Value,
    header: Value,
    /// The `If` that holds the only break.
    test: Value,
    exit: Value,
}

struct Split {
    summation: Summation,
    /// For each instruction of the loop, the parameters that it is needed for.
    needed_for: Vec<Params>,
    /// The parameters that every copy of the loop has, such as its counter.
    common: Params,
    blocks: Vec<Params>,
}

pub fn block_sums(function: &mut Analysed, builder: &mut Builder, file: VectorFile) -> bool {
    let body = &function.body;
    let parts = function.subgroup_size.div_ceil(file.lanes);
    let is_crowded = |&at: &Value| {
        body[at].op == Op::Loop && body.uses(&body[at]).len() as u32 * parts > file.registers - file.registers / 4
    };
    let summations = body.values().filter(is_crowded).filter_map(|header| Summation::at(body, header));
    let splits = Vec::from_iter(summations.filter_map(|summation| Split::plan(function, summation, file)));
    if splits.is_empty() {
        return false;
    }
    let (mut rewriter, mut pending) = (Rewriter::new(body, builder), splits.iter().peekable());
    let mut next = Value(0);
    while let Some(at) = rewriter.seek(next) {
        while pending.next_if(|split| split.summation.block < at).is_some() {}
        next = at.next();
        match pending.next_if(|split| split.summation.block == at) {
            Some(split) => next = split.emit(&mut rewriter),
            None => rewriter.copy(at),
        }
    }
    builder.finish(&mut function.edit().body);
    true
}

fn values(range: Range<Value>) -> impl DoubleEndedIterator<Item = Value> {
    (range.start.0..range.end.0).map(Value)
}

fn only_computes(body: &Body, at: Value) -> bool {
    let inst = &body[at];
    matches!(inst.op.class(), Class::Pure | Class::Floating) || inst.op == Op::Load && !inst.has_effect()
}

impl Summation {
    fn at(body: &Body, header: Value) -> Option<Summation> {
        let is_control = |&at: &Value| !only_computes(body, at) && body[at].op != Op::Param;
        let block = values(Value(0)..header).rev().find(is_control)?;
        let mut after = values(header.next()..Value(body.len() as u32)).filter(is_control);
        let [test, exit, close, back, end] = [(); 5].map(|()| after.next());
        let markers = [Some(block), test, exit, close, back, end].map(|at| at.map(|at| body[at].op));
        let is_plain = markers == [Op::Block, Op::If, Op::Break, Op::End, Op::Continue, Op::End].map(Some);
        let (test, exit) = (test?, exit?);
        let only_leaves = || values(test.next()..exit).all(|at| body[at].op.class() == Class::Floating);
        (is_plain && body[exit].partner() == block && only_leaves()).then_some(Summation { block, header, test, exit })
    }

    fn inside(&self, body: &Body) -> Range<Value> {
        self.header..body[self.header].partner()
    }

    /// A value's position in the loop, unless it comes from outside.
    fn position(&self, body: &Body, value: Value) -> Option<usize> {
        value.index().checked_sub(self.header.index()).filter(|_| body[value].op.class() != Class::Floating)
    }
}

impl Split {
    fn plan(function: &Analysed, summation: Summation, file: VectorFile) -> Option<Split> {
        let (body, lanes, header) = (&function.body, function.lanes(), summation.header);
        let params = Values::from_iter(body.params(header));
        if params.len() > Params::BITS as usize || !lanes.is_uniform(body[summation.test].condition()) {
            return None;
        }
        let inside = summation.inside(body);
        let next = body.uses(&body[inside.end]);
        let mut needed_for = vec![0; inside.end.index() - header.index()];
        let need = |needed_for: &mut [Params], value: Value, by: Params| {
            summation.position(body, value).into_iter().for_each(|position| needed_for[position] |= by);
        };
        next.iter().zip(0..).for_each(|(&value, param)| need(&mut needed_for, value, 1 << param));
        need(&mut needed_for, body[summation.test].condition(), Params::MAX);
        for at in values(inside.clone()).rev().filter(|&at| only_computes(body, at)) {
            let by = needed_for[at.index() - header.index()];
            body[at].operands().iter().for_each(|&operand| need(&mut needed_for, operand, by));
        }

        // A sum serves only itself, and leaves the loop as it stands or as it would go on.
        let is_sum = |param: usize| needed_for[param + 1] & !(1 << param) == 0 && !lanes.is_uniform(params[param]);
        let sums: Params = (0..params.len()).filter(|&param| is_sum(param)).map(|param| 1 << param).sum();
        let common = !sums & (Params::MAX >> (Params::BITS as usize - params.len()));
        let is_carried = |result: &Value| params.contains(result) || next.contains(result);
        if !body.uses(&body[summation.exit]).iter().all(is_carried) {
            return None;
        }

        let registers = |value: Value| {
            let part_bits = lanes.shape(value).depends() / file.lanes;
            (1 << part_bits.count_ones()) * body.ty(value).bytes().div_ceil(4)
        };
        // The work of a round, by the sums that share it.
        let mut work: FxHashMap<Params, u32> = FxHashMap::default();
        for at in values(inside).filter(|&at| only_computes(body, at) && body[at].op.class() != Class::Floating) {
            let by = needed_for[at.index() - header.index()];
            let users = if by & common == 0 { by } else { sums };
            *work.entry(users).or_default() += registers(at) * cost(function, at, file);
        }
        let size = |set: Params| members(set).map(|param| registers(params[param])).sum::<u32>();
        let round =
            |block: Params| work.iter().filter(|&(users, _)| users & block != 0).map(|(_, cost)| cost).sum::<u32>();
        if size(sums) <= file.registers - file.registers / 4 {
            return None;
        }
        let blocks = partition(sums, |block| size(block) <= file.registers / 2, round);
        let apart: u32 = blocks.iter().map(|&block| round(block)).sum();
        (blocks.len() > 1 && apart < round(sums) + SPILLED_SUM_COST * size(sums)).then_some(Split {
            summation,
            needed_for,
            common,
            blocks,
        })
    }

    /// Returns what follows the old construct.
    fn emit(&self, rewriter: &mut Rewriter) -> Value {
        let (body, Summation { block, header, .. }) = (rewriter.old, self.summation);
        for at in values(block.next()..header).filter(|&at| body[at].op.class() != Class::Floating) {
            rewriter.seek(at);
            rewriter.copy(at);
        }
        let end = body[block].partner();
        let mut results = Values::from_elem(Value::NONE, body.params(end).len());
        self.blocks.iter().for_each(|&sums| self.emit_loop(rewriter, sums | self.common, &mut results));
        rewriter.set_params(end, &results);
        end.next()
    }

    /// The loop for some parameters. It fills in those of the block's `results` that they give.
    fn emit_loop(&self, rewriter: &mut Rewriter, kept: Params, results: &mut [Value]) {
        let (body, Summation { header, test, exit, .. }) = (rewriter.old, self.summation);
        let (inside, params) = (self.summation.inside(body), Values::from_iter(body.params(header)));
        let carried = |rewriter: &mut Rewriter, branch: Value| {
            Values::from_iter(members(kept).map(|param| rewriter.get(body.uses(&body[branch])[param])))
        };
        let (next, given) = (body.uses(&body[inside.end]), body.uses(&body[exit]));
        let is_ours =
            |&result: &usize| members(kept).any(|param| [params[param], next[param]].contains(&given[result]));
        let ours = SmallVec::<[usize; 16]>::from_iter((0..given.len()).filter(is_ours));

        let done = rewriter.new.begin_block();
        let first = carried(rewriter, header);
        let new_params = rewriter.new.begin_loop(body[header].loop_hint(), &first);
        members(kept).zip(new_params).for_each(|(param, new)| rewriter.set(params[param], new));
        self.emit_work(rewriter, header..test, kept);
        let condition = rewriter.get(body[test].condition());
        let arguments = Values::from_iter(ours.iter().map(|&result| rewriter.get(given[result])));
        rewriter.new.break_if(condition, done, &arguments);
        self.emit_work(rewriter, body[test].partner()..inside.end, kept);
        let next = carried(rewriter, inside.end);
        rewriter.new.end_loop(&next);
        ours.into_iter().zip(rewriter.new.end_block()).for_each(|(result, value)| results[result] = value);
    }

    /// All sums take their first step before any takes its second, and other values come just before their first use.
    /// So few of those are live at once, and neighbouring steps don't wait for each other.
    fn emit_work(&self, rewriter: &mut Rewriter, range: Range<Value>, kept: Params) {
        let (body, header) = (rewriter.old, self.summation.header);
        let is_wanted = |at: Value| {
            only_computes(body, at)
                && self.summation.position(body, at).is_some_and(|at| self.needed_for[at] & kept != 0)
        };
        let mut is_pending = Vec::from_iter(values(header..range.end).map(|at| at >= range.start && is_wanted(at)));
        // How many steps each value lies beyond a sum's parameter; 0 if it follows from none.
        let mut step = vec![0u32; is_pending.len()];
        members(kept & !self.common).for_each(|param| step[param + 1] = 1);
        let mut order = Vec::new();
        for at in values(range).filter(|&at| is_wanted(at)) {
            let operands = body[at].operands().iter().filter_map(|&operand| self.summation.position(body, operand));
            let before = operands.map(|position| step[position]).max().unwrap_or(0);
            step[at.index() - header.index()] = before + u32::from(before != 0);
            order.push((before.wrapping_sub(1), at));
        }
        order.sort_unstable();

        let mut wanted = Vec::from_iter(order.into_iter().rev().map(|(_, at)| at));
        while let Some(&at) = wanted.last() {
            let is_missing = |&value: &Value| self.summation.position(body, value).is_some_and(|at| is_pending[at]);
            if let Some(operand) = body[at].operands().iter().copied().find(is_missing) {
                wanted.push(operand);
                continue;
            }
            wanted.pop();
            if std::mem::take(&mut is_pending[at.index() - header.index()]) {
                rewriter.seek(at);
                rewriter.copy(at);
            }
        }
    }
}

fn members(set: Params) -> impl Iterator<Item = usize> {
    (0..Params::BITS as usize).filter(move |param| set >> param & 1 == 1)
}

/// What one register of a value takes to compute.
fn cost(function: &Analysed, at: Value, file: VectorFile) -> u32 {
    let (inst, lanes) = (&function.body[at], function.lanes());
    if inst.op != Op::Load {
        return if lanes.is_uniform(at) && !inst.ty.is_float() { 1 } else { VECTOR_COST };
    }
    let shape = lanes.shape(inst.offset());
    let stride = |bit: u32| shape.distance(1 << bit);
    let is_contiguous = shape.opaque_bits() & (file.lanes - 1) == 0
        && (0..file.lanes.ilog2()).all(|bit| stride(bit) == Ty::I32.bytes() << bit);
    let once = if is_contiguous || shape.depends() & (file.lanes - 1) == 0 { VECTOR_COST } else { PERMUTED_LOAD_COST };
    // What is read from a buffer may have left the cache when the next loop comes for it.
    if function.space_of(inst) == Some(&Space::Workgroup) { once } else { once + VECTOR_COST }
}

/// Grows each block by the sum that adds the least to its `round`, for as long as it `fits`.
fn partition(mut sums: Params, fits: impl Fn(Params) -> bool, round: impl Fn(Params) -> u32) -> Vec<Params> {
    let mut blocks = Vec::new();
    while sums != 0 {
        let mut block = 1 << sums.trailing_zeros();
        let grown = |block: Params| members(sums & !block).map(move |param| block | 1 << param);
        while let Some(larger) = grown(block).filter(|&larger| fits(larger)).min_by_key(|&larger| round(larger)) {
            block = larger;
        }
        blocks.push(block);
        sums &= !block;
    }
    blocks
}
