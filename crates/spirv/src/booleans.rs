//! Logic on booleans.
//!
//! Taichi also gives booleans to the bitwise instructions and the unsigned comparisons. That is invalid, but they have
//! only one meaning there: that of one-bit integers.

use spirv::Op as Spv;
use wavesmith_ir::{Builder, Ty, Value, Values};

use crate::binary::Id;
use crate::error::{Result, invalid};
use crate::integer::equal;
use crate::reader::{Reader, Sort};

impl Reader<'_> {
    pub fn takes_booleans(&self, operands: &[Id]) -> bool {
        operands.first().is_some_and(|&id| self.type_of(id).is_ok_and(|ty| self.types[ty].scalar == Ty::Bool))
    }

    pub fn boolean(&mut self, op: Spv, operands: &[Id]) -> Result<Values> {
        let binary: fn(&mut Builder, Value, Value) -> Value = match op {
            Spv::LogicalNot | Spv::Not => return self.each(operands, Sort::Bool, &|r, [a]| r.ir.not(a)),
            Spv::LogicalAnd | Spv::BitwiseAnd => Builder::and,
            Spv::LogicalOr | Spv::BitwiseOr => Builder::or,
            Spv::LogicalNotEqual | Spv::BitwiseXor | Spv::INotEqual => Builder::xor,
            Spv::LogicalEqual | Spv::IEqual => equal,
            Spv::ULessThan => is_less,
            Spv::UGreaterThan => |ir, a, b| is_less(ir, b, a),
            Spv::ULessThanEqual => is_at_most,
            Spv::UGreaterThanEqual => |ir, a, b| is_at_most(ir, b, a),
            _ => return Err(invalid!("Op{op:?} can't take booleans")),
        };
        self.each(operands, Sort::Bool, &|r, [a, b]| binary(r.ir, a, b))
    }
}

fn is_less(ir: &mut Builder, a: Value, b: Value) -> Value {
    let is_false = ir.not(a);
    ir.and(is_false, b)
}

fn is_at_most(ir: &mut Builder, a: Value, b: Value) -> Value {
    let is_false = ir.not(a);
    ir.or(is_false, b)
}
