//! The vector ALU: operand modifiers, float modes and results.

use super::lanes;
use crate::error::{Result, stop};
use crate::float::{self, Format, Mode};
use crate::instruction::*;
use crate::meaning::{division, vector::Meaning};
use crate::wave::{Wave, lanes_of};
use std::cmp::Ordering;

/// What an operation is about to write.
struct Outcome {
    active: u64,
    values: [u64; 64],
    flags: u64,
}

pub fn execute(operations: &[VectorOperation], wave: &mut Wave) -> Result {
    let first = evaluate(&operations[0], wave.exec(), wave)?;
    if let Some(second) = operations.get(1) {
        write(second, &evaluate(second, wave.exec(), wave)?, wave);
    }
    write(&operations[0], &first, wave);
    Ok(())
}

/// A 16-bit result clears the upper half of its register.
pub fn execute_uniform(operation: &VectorOperation, wave: &mut Wave) -> Result {
    let outcome = evaluate(operation, 1, wave)?;
    if let Some(result) = operation.result {
        wave.set(result.place, 0, outcome.values[0]);
    }
    if let Some(flags) = operation.flags {
        wave.set(flags, 0, outcome.flags);
    }
    Ok(())
}

fn write(operation: &VectorOperation, outcome: &Outcome, wave: &mut Wave) {
    if let Some(Operand { place, ty, high, .. }) = operation.result {
        for lane in lanes_of(outcome.active) {
            match place {
                Place::Registers(register, _) if ty.bits() == 16 => {
                    wave.set_half(register, lane, high, outcome.values[lane] as u16)
                }
                _ => wave.set(place, lane, outcome.values[lane]),
            }
        }
    }
    if let Some(flags) = operation.flags {
        wave.set(flags, 0, outcome.flags);
    }
}

fn evaluate(operation: &VectorOperation, active: u64, wave: &Wave) -> Result<Outcome> {
    check_mode(operation, wave.mode)?;
    let mut outcome = Outcome { active, values: [0; 64], flags: 0 };
    let mut sources = [0; 4];
    for lane in lanes_of(outcome.active) {
        for (index, source) in operation.sources.iter().enumerate() {
            let raw = match &operation.shuffle {
                Some(shuffle) if index == 0 => lanes::fetch(shuffle, source.place, lane, wave).unwrap_or_else(|| {
                    outcome.active &= !(1 << lane);
                    0
                }),
                _ => wave.get(source.place, lane),
            };
            sources[index] = modify(raw, source, lane);
        }
        let (value, flag) = Lane { operation, mode: wave.mode, sources }.compute(lane as u32);
        outcome.values[lane] = value;
        outcome.flags |= u64::from(flag) << lane;
    }
    outcome.flags &= outcome.active;
    Ok(outcome)
}

fn check_mode(operation: &VectorOperation, mode: Mode) -> Result {
    let Some(Operand { ty: Type::Float(format), .. }) = operation.result else { return Ok(()) };
    let rounding = mode.rounding(format);
    if rounding != 0 && (rounding != 3 || format == Format::Double) {
        stop!(Instruction, "rounding mode {rounding} is not simulated for {}-bit floats", format.bits());
    }
    if operation.output_modifier != 0 && (mode.ieee() || !mode.flushes_results(format)) {
        stop!(Instruction, "the hardware ignores an output modifier in IEEE mode or while denormals are kept");
    }
    Ok(())
}

fn modify(raw: u64, source: &Operand, lane: usize) -> u64 {
    if source.ty == Type::Mask {
        return raw >> lane & 1;
    }
    let sign = 1 << (source.ty.bits() - 1);
    let selected = if source.high { raw >> 16 } else { raw };
    (if source.abs { selected & !sign } else { selected }) ^ if source.neg { sign } else { 0 }
}

/// One lane's part of an operation.
struct Lane<'a> {
    operation: &'a VectorOperation,
    mode: Mode,
    sources: [u64; 4],
}

impl Lane<'_> {
    fn integer(&self, index: usize) -> i128 {
        self.operation.sources.get(index).map_or(0, |source| source.ty.extend(self.sources[index]))
    }

    fn float(&self, index: usize) -> f64 {
        let Some(source) = self.operation.sources.get(index) else { return 0.0 };
        let raw = self.sources[index];
        let Type::Float(format) = source.ty else { return source.ty.extend(raw) as i64 as f64 };
        let flushes = self.operation.always_flushes || self.mode.flushes_inputs(format);
        let value = format.widen(if flushes { format.flush(raw) } else { raw });
        if self.mode.ieee() { value } else { float::quiet(value) }
    }

    /// The lane's result, and its bit of the mask that the operation writes.
    fn compute(&self, lane: u32) -> (u64, bool) {
        let ty = self.operation.result.map_or(Type::Mask, |result| result.ty);
        match self.operation.meaning {
            Meaning::Integer(evaluate) => {
                let exact = evaluate(self.integer(0), self.integer(1), self.integer(2));
                (if self.operation.clamp { ty.saturate(exact) } else { exact } as u64, exact >> ty.bits() & 1 == 1)
            }
            Meaning::Float(evaluate) => (self.round(evaluate(self.float(0), self.float(1), self.float(2)), ty), false),
            Meaning::Pack(half) => (u64::from(half(self.float(0))) | u64::from(half(self.float(1))) << 16, false),
            Meaning::Compare(relations) => {
                let order = match self.operation.sources[0].ty {
                    Type::Float(_) => self.float(0).partial_cmp(&self.float(1)),
                    _ => Some(self.integer(0).cmp(&self.integer(1))),
                };
                let relation = match order {
                    Some(Ordering::Less) => 1,
                    Some(Ordering::Equal) => 2,
                    Some(Ordering::Greater) => 4,
                    None => 8,
                };
                (0, relations & relation != 0)
            }
            Meaning::Class(format) => (0, self.sources[1] >> format.class(self.sources[0]) & 1 == 1),
            Meaning::CountBelow(first) => {
                let below = self.integer(0) & ((1 << lane) - 1) >> first;
                (u64::from(below.count_ones()) + self.integer(1) as u64, false)
            }
            Meaning::DivideScale(format) => {
                let (value, scaled) = division::scale(self.float(0), self.float(1), self.float(2), format);
                (self.round(value, ty), scaled)
            }
            Meaning::DivideFma(format) => {
                // It takes denormal sources whatever the mode.
                let [a, b, c, _] = self.sources.map(|raw| format.widen(raw));
                (self.round(division::fmas(a, b, c, self.sources[3] == 1, format), ty), false)
            }
        }
    }

    fn round(&self, mut value: f64, ty: Type) -> u64 {
        let Type::Float(format) = ty else { return ty.saturate((value as i64).into()) as u64 };
        if self.operation.output_modifier != 0 {
            // Adding 0 makes a zero positive, as the hardware does here.
            value = value * [2.0, 4.0, 0.5][self.operation.output_modifier as usize - 1] + 0.0;
        }
        if self.operation.clamp && (self.mode.clamps_nan() || !value.is_nan()) {
            value = if value > 0.0 { value.min(1.0) } else { 0.0 };
        }
        if format == Format::Half && self.mode.saturates_halves() && value.is_finite() {
            value = value.clamp(-65504.0, 65504.0);
        }
        let raw = format.narrow(value, self.mode.rounding(format) == 3);
        if self.operation.always_flushes || self.mode.flushes_results(format) { format.flush(raw) } else { raw }
    }
}
