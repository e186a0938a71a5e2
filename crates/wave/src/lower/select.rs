//! What mask lowering asks of a target.

use wavesmith_ir::Value;

use crate::{Class, Program, Reg, Regs};

/// The active lanes, one register for each part of the wave; `None` when all lanes are.
pub type Mask = Option<Regs>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MaskOp {
    And,
    Or,
    /// `a & !b`
    AndNot,
    /// `a | !b`
    OrNot,
}

/// A target's instruction selection. Whatever a method emits goes to the end of the program's last block.
pub trait Select {
    type Op;

    /// Whether any values live on the logical graph. If none do, blocks start only where the wave branches.
    const HAS_LOGICAL_VALUES: bool;

    fn program(&mut self) -> &mut Program<Self::Op>;

    fn is_uniform(&self, value: Value) -> bool;

    /// Whether nothing is known of how a value's lanes relate to each other.
    fn has_no_pattern(&self, _value: Value) -> bool {
        false
    }

    fn is_logical(&self, class: Class) -> bool;

    /// Emits an instruction that is neither control flow nor floating.
    fn select(&mut self, at: Value, active: &Mask);

    /// Whether an instruction must not run while no lane is active.
    fn needs_active_lane(&self, at: Value) -> bool;

    /// Roughly what running an instruction costs, where a branch around it would cost 1.
    fn cost(&self, at: Value) -> f32;

    /// The wave enters a construct. For a loop, the last block is the one before its header.
    fn open(&mut self, marker: Value);

    /// The wave leaves the innermost construct, and what was emitted inside it is no longer available.
    fn close(&mut self);

    /// The registers in which `value` is passed to `param`.
    fn argument(&mut self, value: Value, param: Value) -> Regs;

    /// Registers of the classes that `param` has. They are never read or written.
    fn placeholder(&mut self, param: Value) -> Regs;

    fn bind(&mut self, param: Value, regs: Regs);

    /// The active lanes in which a varying condition is `wanted`.
    fn narrow(&mut self, active: &Mask, condition: Value, wanted: bool) -> Regs;

    fn constant_mask(&mut self, on: bool) -> Regs;

    /// Whether some lane of a mask is known to be on.
    fn is_known_on(&self, _mask: &Regs) -> bool {
        false
    }

    fn combine(&mut self, op: MaskOp, a: Reg, b: Reg) -> Reg;

    /// A linear parameter's `new` value in the active lanes and its `old` one in the others. Never a boolean's.
    fn blend(&mut self, param: Value, active: &Regs, new: &Regs, old: &Regs) -> Regs;

    /// Emits the prologue of a block that runs with these lanes.
    fn activate(&mut self, active: &Mask);

    /// Ends the block with a branch on a uniform condition.
    fn branch_on(&mut self, condition: Value);

    /// Ends the block with a branch on whether any lane of a mask is on.
    fn branch_on_any(&mut self, mask: &Regs);
}
