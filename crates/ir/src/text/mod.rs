//! The text form: `Display` and `FromStr` for [`Function`](crate::Function). `docs/internals/ir.md` has the grammar.
//!
//! ```
//! let function: wavesmith_ir::Function = "
//!     workgroup 64, 1, 1              # 1, 1, 1 if left out
//!     subgroup 8                      # 32 if left out
//!     region @in = buffer 0           # or: buffer 0 aliased, push 16, workgroup 256, private 16, constant 00ff
//!     region @out = buffer 1
//!
//!     %i = builtin local_x
//!     %at = shl %i, 2                 # a literal takes the type that its place needs, or says it: 2:i32
//!     block ^done
//!       loop %n = 0, %sum = 0.0
//!         %last = ule %i, %n
//!         break ^done %sum if %last   # short for an `if` around a `break`
//!         %x = load f32 @in[%at + 4]
//!         %more = fadd %sum, %x contract
//!         %next = add %n, 1
//!       continue %next, %more
//!     end %total
//!     store @out[%at], %total
//! ".parse()?;
//! assert_eq!(function.to_string().parse(), Ok(function));
//! # Ok::<(), wavesmith_ir::ParseError>(())
//! ```
//!
//! Printing numbers values and blocks afresh, so functions that differ only in `Nop`s and in where constants stand
//! print alike. `{:#}` adds source names and places.

mod literal;
mod parse;
mod print;
mod tokens;

pub use parse::ParseError;
pub(crate) use print::instruction_text;

use crate::{AtomicOp, Builtin, Inst, LoopHint, Op, Scope, Ty, Value, Width};

/// The word that stands for `aux`. Some operations have none for 0.
fn attribute_name(op: Op, aux: u8) -> Option<&'static str> {
    let index = usize::from(aux);
    match op {
        Op::Builtin => Builtin::ALL.get(index).map(|builtin| builtin.name()),
        Op::Atomic => AtomicOp::ALL.get(index).map(|atomic| atomic.name()),
        Op::Fence => match index.checked_sub(Scope::ALL.len()) {
            None => Some(Scope::ALL[index].name()),
            Some(scope) => ["release_subgroup", "release_workgroup", "release_device"].get(scope).copied(),
        },
        Op::Reduce | Op::InclusiveScan | Op::ExclusiveScan => Op::ALL.get(index).map(|combiner| combiner.name()),
        Op::Dot4 => ["uu", "su", "us", "ss"].get(index).copied(),
        Op::Loop if aux != 0 => LoopHint::ALL.get(index).map(|hint| hint.name()),
        Op::Load | Op::Store | Op::CompareExchange if aux != 0 => Width::ALL.get(index).map(|width| width.name()),
        _ => None,
    }
}

/// The type of the result where the text gives none, or `None` if it must.
fn implied_type(inst: &Inst, type_of: impl Fn(Value) -> Ty) -> Option<Ty> {
    Some(match inst.op {
        op if op.is_comparison() => Ty::Bool,
        Op::All | Op::Whole | Op::Active => Ty::Bool,
        Op::Builtin | Op::Length | Op::Low | Op::High | Op::Ballot => Ty::I32,
        Op::FloatToHalf => Ty::I32,
        Op::HalfToFloat => Ty::F32,
        Op::Pair => Ty::I64,
        Op::Load if inst.aux != 0 => Ty::I32,
        Op::Load | Op::Zext | Op::Sext | Op::Trunc | Op::FConvert | Op::Bitcast => return None,
        Op::SToF | Op::UToF | Op::FToS | Op::FToU => return None,
        Op::Select => type_of(inst.arms()[0]),
        Op::Atomic | Op::CompareExchange => type_of(inst.stored()),
        Op::Store | Op::If => Ty::Void,
        op if op.arity() == 0 => Ty::Void,
        _ => type_of(inst.operands()[0]),
    })
}

/// The word that introduces an immediate other than a displacement.
fn immediate_name(op: Op) -> Option<&'static str> {
    match op {
        Op::Ballot => Some("word"),
        Op::Reduce => Some("cluster"),
        _ => None,
    }
}

/// The immediate where the text gives none.
fn implied_immediate(op: Op, subgroup_size: u32) -> u32 {
    if op == Op::Reduce { subgroup_size } else { 0 }
}
