//! Keeps f16 values as f32, for a target that has no f16 arithmetic and would convert at every step.
//!
//! - A chain of multiply-adds that may be contracted is rounded to f16 where its sum is used, not after each link.
//! - Workgroup memory that holds only f16, and is read more than it is written, holds the equal f32 instead.

use wavesmith_ir::{Body, Builder, Flags, Inst, Op, Rewriter, Space, Ty, Value, ValueMap, Values, Width};
use wavesmith_opt::Analysed;

/// A larger region would no longer fit the second-level cache with the data that feeds it.
const MAX_WIDENED_BYTES: u32 = 32 << 10;
/// How many times a loop is taken to run.
const LOOP_WEIGHT: f32 = 8.0;

/// An f32 that stands for an f16.
#[derive(Clone, Copy, PartialEq)]
enum Wide {
    None,
    Equal(Value),
    Unrounded(Value),
}

struct Widener {
    /// The parameters that carry an unrounded sum.
    is_sum: ValueMap<bool>,
    is_widened: Vec<bool>,
    wide: ValueMap<Wide>,
}

/// Runs after fusion and before legalisation.
pub fn widen_halves(function: &mut Analysed, builder: &mut Builder) -> bool {
    let body = &function.body;
    if !body.insts.iter().any(|inst| inst.ty == Ty::F16) {
        return false;
    }
    let (is_sum, is_widened) = (unrounded_sums(body), regions_to_widen(function));
    if !is_sum.0.contains(&true) && !is_widened.contains(&true) {
        return false;
    }
    let mut widener = Widener { is_sum, is_widened, wide: ValueMap::new(body, Wide::None) };
    Rewriter::run(&mut function.edit().body, builder, |rewriter, at| widener.rewrite(rewriter, at));
    for (region, _) in function.edit().regions.iter_mut().zip(widener.is_widened).filter(|&(_, is_widened)| is_widened)
    {
        region.size *= 2;
    }
    true
}

fn contracts(inst: &Inst) -> bool {
    inst.ty == Ty::F16 && inst.flags.has(Flags::CONTRACT | Flags::APPROXIMATE)
}

/// Marks the multiply-adds, and the choices and parameters through which their results pass.
fn unrounded_sums(body: &Body) -> ValueMap<bool> {
    let mut is_sum = ValueMap::new(body, false);
    for (at, inst) in body.iter() {
        match inst.op {
            Op::Fma => is_sum[at] = contracts(inst),
            Op::Select => is_sum[at] = inst.arms().iter().any(|&arm| is_sum[arm]),
            Op::Param if inst.ty == Ty::F16 => is_sum[at] = body.incoming(at).any(|value| is_sum[value]),
            Op::Continue => {
                for (param, &next) in body.params(inst.partner()).zip(body.uses(inst)) {
                    is_sum[param] |= is_sum[next];
                }
            }
            _ => {}
        }
    }
    is_sum
}

/// Whether an access reads or writes one f16, or clears several.
fn is_of_halves(body: &Body, access: &Inst) -> bool {
    if !matches!(access.op, Op::Load | Op::Store) || access.width() != Width::Full {
        return false;
    }
    let clears =
        access.op == Op::Store && body.constant(access.stored()) == Some(0) && body.accessed_bytes(access) >= 2;
    clears || body.accessed_ty(access) == Ty::F16
}

fn regions_to_widen(function: &Analysed) -> Vec<bool> {
    let body = &function.body;
    let is_candidate = |region: &wavesmith_ir::Region| {
        region.space == Space::Workgroup && region.size <= MAX_WIDENED_BYTES && region.size.is_multiple_of(2)
    };
    // The conversions that each region would save.
    let mut savings: Vec<Option<f32>> =
        function.regions.iter().map(|region| is_candidate(region).then_some(0.0)).collect();
    let mut depth = 0;
    for (at, inst) in body.iter() {
        depth = depth + i32::from(inst.op == Op::Loop) - i32::from(inst.op == Op::Continue);
        let Some(region) = inst.op.is_access().then(|| body.region_of(inst)).flatten() else { continue };
        // A doubled offset must not wrap, and a clearing that straddles the end must not half happen.
        let doubles = || match body.accessed_bytes(inst) {
            2 => function.facts().offset_max(at) >> 31 == 0,
            _ => function.facts().is_in_bounds(function, at),
        };
        let fits = || is_of_halves(body, inst) && doubles() && function.facts().offset(at).trailing_zeros() >= 1;
        let saved = LOOP_WEIGHT.powi(depth.min(8)) * if inst.op == Op::Load { 1.0 } else { -1.0 };
        savings[region] = savings[region].filter(|_| fits()).map(|savings| savings + saved);
    }
    savings.into_iter().map(|savings| savings.is_some_and(|savings| savings > 0.0)).collect()
}

impl Widener {
    fn rewrite(&mut self, rewriter: &mut Rewriter, at: Value) {
        let (old, inst) = (rewriter.old, rewriter.old[at]);
        let is_at_hand = |value: Value| self.wide[value] != Wide::None;
        match inst.op {
            Op::Load | Op::Store if old.region_of(&inst).is_some_and(|region| self.is_widened[region]) => {
                self.access(rewriter, at);
            }
            Op::Fma if contracts(&inst) => {
                let [x, y] = inst.sides().map(|factor| self.equal(rewriter, factor));
                let operands = [x, y, self.unrounded(rewriter, inst.addend())];
                let sum = rewriter.new.op(Op::Fma, &operands);
                self.define(rewriter, at, Wide::Unrounded(sum));
            }
            Op::FMul if contracts(&inst) || inst.ty == Ty::F16 && inst.sides().into_iter().any(is_at_hand) => {
                let factors = inst.sides().map(|side| self.equal(rewriter, side));
                let product = rewriter.new.op(Op::FMul, &factors);
                self.define(rewriter, at, Wide::Unrounded(product));
                if !contracts(&inst) {
                    self.wide[at] = Wide::None;
                }
            }
            // A plain sum rounds its terms and its result, so that a compensated one still finds its error.
            Op::FAdd | Op::FSub if inst.sides().into_iter().any(is_at_hand) => {
                let terms = inst.sides().map(|side| self.equal(rewriter, side));
                let sum = rewriter.new.op(inst.op, &terms);
                let rounded = rewriter.new.convert(Op::FConvert, Ty::F16, sum);
                rewriter.set(at, rounded);
            }
            Op::FConvert if inst.ty == Ty::F32 && is_at_hand(inst.input()) => {
                let float = self.equal(rewriter, inst.input());
                rewriter.set(at, float);
            }
            Op::Select if self.is_sum[at] => {
                let condition = rewriter.get(inst.condition());
                let [yes, no] = inst.arms().map(|arm| self.unrounded(rewriter, arm));
                let chosen = rewriter.new.op(Op::Select, &[condition, yes, no]);
                self.define(rewriter, at, Wide::Unrounded(chosen));
            }
            Op::Break => {
                let arguments = self.arguments(rewriter, at, old[inst.partner()].partner());
                rewriter.new.break_to(rewriter.label(inst.partner()), &arguments);
            }
            Op::Loop => {
                let first = self.arguments(rewriter, at, at);
                let params = rewriter.new.begin_loop(inst.loop_hint(), &first);
                self.set_params(rewriter, at, &params);
            }
            Op::Continue => {
                let next = self.arguments(rewriter, at, inst.partner());
                rewriter.new.end_loop(&next);
            }
            Op::End if old[inst.partner()].op == Op::Block => {
                let results = rewriter.end_block();
                self.set_params(rewriter, at, &results);
            }
            _ => rewriter.copy(at),
        }
    }

    /// The f16 form is left for `dead` if nothing needs it.
    fn define(&mut self, rewriter: &mut Rewriter, at: Value, wide: Wide) {
        if let Wide::Equal(float) | Wide::Unrounded(float) = wide {
            let half = rewriter.new.convert(Op::FConvert, Ty::F16, float);
            rewriter.set(at, half);
        }
        self.wide[at] = wide;
    }

    fn equal(&self, rewriter: &mut Rewriter, old: Value) -> Value {
        if let Wide::Equal(float) = self.wide[old] {
            return float;
        }
        let half = rewriter.get(old);
        rewriter.new.push(Inst::new(Op::FConvert, Ty::F32, &[half]))
    }

    fn unrounded(&self, rewriter: &mut Rewriter, old: Value) -> Value {
        if let Wide::Unrounded(float) = self.wide[old] { float } else { self.equal(rewriter, old) }
    }

    fn access(&mut self, rewriter: &mut Rewriter, at: Value) {
        let (old, mut inst) = (rewriter.old, rewriter.mapped(at));
        inst = inst.with_offset(rewriter.new.op_imm(Op::Shl, inst.offset(), 1));
        let displacement = inst.displacement().wrapping_mul(2);
        if inst.op == Op::Load {
            inst.ty = Ty::F32;
            let float = rewriter.new.push(inst.with_displacement(displacement));
            return self.define(rewriter, at, Wide::Equal(float));
        }
        let value = old[at].stored();
        let float =
            if old.ty(value) == Ty::F16 { self.equal(rewriter, value) } else { rewriter.new.constant(Ty::F32, 0) };
        for half in 0..old.ty(value).bytes() / 2 {
            rewriter.new.push(inst.with_stored(float).with_displacement(displacement.wrapping_add(half * 4)));
        }
    }

    /// What a branch passes to the parameters that follow `owner`.
    fn arguments(&self, rewriter: &mut Rewriter, branch: Value, owner: Value) -> Values {
        let (old, mut arguments) = (rewriter.old, rewriter.arguments(branch));
        for ((argument, &passed), param) in arguments.iter_mut().zip(old.uses(&old[branch])).zip(old.params(owner)) {
            if self.is_sum[param] {
                *argument = self.unrounded(rewriter, passed);
            }
        }
        arguments
    }

    fn set_params(&mut self, rewriter: &mut Rewriter, marker: Value, values: &[Value]) {
        rewriter.set_params(marker, values);
        for (param, &value) in rewriter.old.params(marker).zip(values) {
            if self.is_sum[param] {
                self.define(rewriter, param, Wide::Unrounded(value));
            }
        }
    }
}
