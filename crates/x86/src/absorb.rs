//! The `fold` stage, in which an instruction absorbs one whose only user it is: a load becomes a memory operand, and
//! a blend becomes a write mask.

use smallvec::SmallVec;
use wavesmith_wave::{Constraint, Effect, Inst, Operand, Program, Reg};

use crate::Level;
use crate::encode::table::{self, Form, Memory, Precision};
use crate::op::{Address, Kind, Masking, Op, Own};

type Operands = SmallVec<[Operand; 6]>;

struct Absorber<'a> {
    operands: &'a mut Vec<Operand>,
    reads: &'a [u32],
    level: Level,
    /// For each register, its block and its instruction's position there.
    definitions: Vec<(u32, u32)>,
}

/// `reads` counts each register's uses.
pub fn absorb(program: &mut Program<Op>, reads: &[u32], level: Level) {
    let definitions = vec![(u32::MAX, 0); reads.len()];
    let mut absorber = Absorber { operands: &mut program.operands, reads, level, definitions };
    let mut absorbed = Vec::new();
    for (number, block) in program.blocks.iter_mut().enumerate() {
        absorbed.clear();
        absorbed.resize(block.insts.len(), false);
        // Nothing moves down across an effect.
        let mut earliest = 0;
        for position in 0..block.insts.len() {
            let (earlier, rest) = block.insts.split_at_mut(position);
            let inst = &mut rest[0];
            if let Some(source) = absorber.absorb(inst, earlier, (number as u32, earliest)) {
                absorbed[source] = true;
            }
            if inst.effect != Effect::None && !matches!(inst.op.kind, Kind::Own(Own::Prefetch)) {
                earliest = position as u32;
            } else if inst.results == 1 {
                absorber.definitions[absorber.operands[inst.first as usize].reg.index()] =
                    (number as u32, position as u32);
            }
        }
        let mut flags = absorbed.iter();
        block.insts.retain(|_| flags.next() == Some(&false));
    }
}

impl Absorber<'_> {
    /// Returns the position of the instruction that `inst` took in, which is in this block and no earlier than `from`.
    fn absorb(&mut self, inst: &mut Inst<Op>, earlier: &[Inst<Op>], from: (u32, u32)) -> Option<usize> {
        if inst.op.address.is_some()
            || inst.results != 1
            || !matches!(inst.op.kind, Kind::Own(Own::Vector { .. }) | Kind::Own(Own::Fma { .. }))
        {
            return None;
        }
        (0..usize::from(inst.inputs)).rev().find_map(|position| {
            let input = self.operands[inst.input_range()][position];
            let (block, at) = self.definitions[input.reg.index()];
            if input.constraint != Constraint::Memory
                || self.reads[input.reg.index()] != 1
                || block != from.0
                || at < from.1
            {
                return None;
            }
            let source = &earlier[at as usize];
            (self.absorb_load(inst, position, source) || self.absorb_blended(inst, position, source))
                .then_some(at as usize)
        })
    }

    fn rewrite(&mut self, inst: &mut Inst<Op>, op: Op, result: Operand, inputs: &[Operand]) {
        *inst = Inst { op, first: self.operands.len() as u32, inputs: inputs.len() as u8, ..*inst };
        self.operands.push(result);
        self.operands.extend_from_slice(inputs);
    }

    fn absorb_load(&mut self, inst: &mut Inst<Op>, position: usize, load: &Inst<Op>) -> bool {
        let Op {
            kind: Kind::Own(Own::Vector { encoding: loader, size: loaded, masking: Masking::None, .. }),
            address: Some(address),
            ..
        } = load.op
        else {
            return false;
        };
        let (memory, element, size) = match inst.op.kind {
            Kind::Own(Own::Vector { encoding, size, .. }) => (encoding.memory, encoding.element, size),
            Kind::Own(Own::Fma { precision, .. }) => {
                (Memory::Fraction(1), precision.pick(4, 8), self.level.vector_size())
            }
            _ => return false,
        };
        let is = |encoding| std::ptr::eq(loader, encoding);
        let broadcast = self.level == Level::V4
            && (is(table::BROADCASTSS) && element == 4 || is(table::BROADCASTSD) && element == 8);
        let covers = match memory {
            Memory::Fraction(divisor) => size.bytes() / u32::from(divisor) <= loaded.bytes(),
            _ => false,
        };
        if !(broadcast || is(table::MOVUPS) && covers) {
            return false;
        }
        let mut inputs: Operands = self.operands[inst.input_range()].iter().map(|input| input.reg.any()).collect();
        inputs.remove(position);
        inputs.insert_from_slice(position, &self.operands[load.input_range()]);
        let op = Op { address: Some(Address { position: position as u8, broadcast, ..address }), ..inst.op };
        self.rewrite(inst, op, self.operands[inst.first as usize], &inputs);
        true
    }

    /// `blend(mask, op(a, b), old)` is `op` under the mask, into `old`'s register.
    fn absorb_blended(&mut self, blend: &mut Inst<Op>, position: usize, source: &Inst<Op>) -> bool {
        let Kind::Own(Own::Vector { encoding: blender, masking, .. }) = blend.op.kind else { return false };
        let blended: Operands = self.operands[blend.input_range()].into();
        let (old, mask) = match blended[..] {
            [old, _, mask] if std::ptr::eq(blender, table::BLENDMPS) && position == 1 => (Some(old.reg), mask),
            [_, mask] if std::ptr::eq(blender, table::MOVUPS) && masking == Masking::Zero => (None, mask),
            _ => return false,
        };
        let mut inputs: Operands = self.operands[source.input_range()].into();
        let mut op = source.op;
        match &mut op.kind {
            Kind::Own(Own::Vector { encoding, size, masking: masking @ Masking::None, .. })
                if *size == self.level.vector_size()
                    && matches!(encoding.form, Form::Binary | Form::Unary | Form::Digit(_))
                    && (encoding.element == 4 && encoding.memory == Memory::Fraction(1)
                        || std::ptr::eq(*encoding, table::MOVUPS)) =>
            {
                *masking = if old.is_some() { Masking::Merge } else { Masking::Zero };
                inputs.insert_many(0, old.map(Reg::any));
                op.address.iter_mut().for_each(|address| address.position += u8::from(old.is_some()));
            }
            Kind::Own(Own::Fma { precision: Precision::Single, masked: masked @ false, .. })
                if old == Some(inputs[0].reg) && op.address.is_none_or(|address| address.position != 0) =>
            {
                *masked = true;
                inputs[0].constraint = Constraint::Any;
            }
            _ => return false,
        }
        inputs.push(mask);
        let result = self.operands[blend.first as usize].reg;
        self.rewrite(blend, op, if old.is_some() { result.with(Constraint::Tied(0)) } else { result.any() }, &inputs);
        true
    }
}
