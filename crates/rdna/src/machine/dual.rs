//! Pairs independent vector operations into dual instructions (VOPD), which only wave32 has.

use super::inst::Form;
use super::traffic::Traffic;
use super::{Field, Flags, Inst, Op, Unit, Wave};

/// How far ahead a partner is looked for.
const WINDOW: usize = 12;
/// Operations from this number on may only be the second half.
const SECOND_ONLY: u32 = 16;

/// An operation's number in a dual instruction.
#[inline]
pub(super) fn number(op: Op) -> Option<u32> {
    Some(match op {
        Op::VFmacF32 => 0,
        Op::VFmaakF32 => 1,
        Op::VFmamkF32 => 2,
        Op::VMulF32 => 3,
        Op::VAddF32 => 4,
        Op::VSubF32 => 5,
        Op::VSubrevF32 => 6,
        Op::VMovB32 => 8,
        Op::VCndmaskB32 => 9,
        Op::VMaxF32 => 10,
        Op::VMinF32 => 11,
        Op::VAddNcU32 => 16,
        Op::VLshlrevB32 => 17,
        Op::VAndB32 => 18,
        _ => return None,
    })
}

#[inline]
fn is_candidate(inst: &Inst) -> bool {
    inst.form == Form::Shortest && number(inst.op).is_some() && inst.dpp.is_none()
}

/// When each vector register's value arrives from arithmetic, in cycles from the block's start.
struct Clock {
    now: u32,
    arrivals: [u32; 256],
}

impl Clock {
    fn ready(&self, inst: &Inst) -> u32 {
        let old = if inst.op.has(Flags::MERGES) { inst.results[0] } else { Field::NULL };
        let arrival = |field: &Field| if field.is_vector() { self.arrivals[field.byte() as usize] } else { 0 };
        inst.inputs.iter().chain([&old]).map(arrival).fold(self.now, u32::max)
    }

    fn run(&mut self, issue: &[Inst]) {
        let start = issue.iter().map(|inst| self.ready(inst)).fold(0, u32::max);
        for inst in issue.iter().filter(|inst| inst.op.unit() == Unit::Vector && inst.results[0].is_vector()) {
            self.arrivals[inst.results[0].byte() as usize] = start + u32::from(inst.op.latency());
        }
        self.now = start + 1;
    }
}

pub(super) fn pair(insts: &mut [Inst], banks: u16) {
    let (mut clock, mut index) = (Clock { now: 0, arrivals: [0; _] }, 0);
    while index < insts.len() {
        if is_candidate(&insts[index]) {
            let end = insts.len().min(index + 1 + WINDOW);
            pair_first(&mut insts[index..end], &clock, banks);
        }
        let length = 1 + usize::from(insts[index].form == Form::DualX);
        clock.run(&insts[index..index + length]);
        index += length;
    }
}

/// Brings a partner up to the first instruction, if there is one that delays it by no more than the cycle saved.
fn pair_first(insts: &mut [Inst], clock: &Clock, banks: u16) {
    let deadline = clock.ready(&insts[0]) + 1;
    let first = insts[0];
    // What lies between is gathered only when a partner would have to cross it.
    let (mut between, mut gathered) = (Traffic::default(), 1);
    for index in 1..insts.len() {
        let second = &insts[index];
        // Above a load, the partner might have to wait for earlier ones before that load has started.
        if second.writes_exec() || second.op.has(Flags::ORDERS) || second.op.unit() == Unit::VectorMemory {
            return;
        }
        let is_independent = !second.inputs.contains(&first.results[0]);
        if !(is_candidate(second) && (first.results[0].0 ^ second.results[0].0) & 1 == 1 && is_independent) {
            continue;
        }
        let Some(both) = combine(&first, second, banks).filter(|_| clock.ready(second) <= deadline) else { continue };
        insts[gathered..index].iter().for_each(|inst| between.add(inst, Wave::W32));
        gathered = index;
        if !between.conflicts(second, Wave::W32) {
            insts.copy_within(1..index, 2);
            return insts[..2].copy_from_slice(&both);
        }
    }
}

/// The banks that an operation reads through each of the three ports, four bits for each. The addend's has only two.
fn ports(inst: &Inst, banks: u16) -> u32 {
    let bank = |field: Field, banks: u16| if field.is_vector() { 1 << (field.0 & (banks - 1)) } else { 0 };
    let addend = match inst.op {
        Op::VFmacF32 => inst.results[0],
        Op::VFmamkF32 => inst.inputs[2],
        _ => Field::NULL,
    };
    bank(inst.inputs[0], banks) | bank(inst.second_vector(), banks) << 4 | bank(addend, 2) << 8
}

fn combine(first: &Inst, second: &Inst, banks: u16) -> Option<[Inst; 2]> {
    let may_lead = |inst: &Inst| number(inst.op).is_some_and(|number| number < SECOND_ONLY);
    // Neither order lets the second half read what the first half writes.
    let (x, y) = match () {
        () if may_lead(first) => (first, second),
        () if may_lead(second) && !first.inputs.contains(&second.results[0]) => (second, first),
        () => return None,
    };
    if x.has_literal() && y.has_literal() && x.literal != y.literal {
        return None;
    }
    let fields = [x.inputs[0], x.inputs[1], x.inputs[2], y.inputs[0], y.inputs[1], y.inputs[2]];
    let is_new_scalar = |&index: &usize| {
        (fields[index].is_scalar() || fields[index] == Field::LITERAL) && !fields[..index].contains(&fields[index])
    };
    // A selection's `vcc` counts apart from the same register as a value.
    let names_vcc = [x, y].iter().any(|inst| inst.inputs[0] == Field::VCC);
    if (0..fields.len()).filter(is_new_scalar).count() + usize::from(names_vcc) > 2 {
        return None;
    }
    let swapped = |inst: &Inst| inst.swapped().filter(|_| inst.inputs[0].is_vector());
    let fit = |x: Inst, y: Inst| {
        (ports(&x, banks) & ports(&y, banks) == 0)
            .then_some([Inst { form: Form::DualX, ..x }, Inst { form: Form::DualY, ..y }])
    };
    fit(*x, *y).or_else(|| fit(*x, swapped(y)?)).or_else(|| fit(swapped(x)?, *y))
}
