//! Function and private variables without arrays, which are kept in SSA form while reading.
//!
//! Each scalar is a *cell* that holds its current value. Breaks and back edges pass on the cells that may have changed,
//! which `effects` finds ahead of time, and a log takes the others back to values that are still in scope.

use smallvec::SmallVec;
use wavesmith_ir::{Builder, Op, Ty, Value};

use crate::binary::Id;
use crate::effects::Effects;
use crate::error::Result;
use crate::pointer::{Base, Pointer};
use crate::reader::{Item, Reader};
use crate::types::{Layout, MatrixLayout, TypeId};

pub(crate) const CELL_BYTES: u32 = 4;

pub(crate) type Cells = SmallVec<[u32; 8]>;

#[derive(Clone, Copy)]
struct Cell {
    /// `NONE` until it is written.
    value: Value,
    /// `Void` for the second half of a 64-bit scalar.
    ty: Ty,
    name: u32,
}

#[derive(Default)]
pub(crate) struct Locals {
    cells: Vec<Cell>,
    overwritten: Vec<(u32, Value)>,
    pub effects: Effects,
}

impl Locals {
    pub fn mark(&self) -> usize {
        self.overwritten.len()
    }

    /// Undoes every write since the mark.
    pub fn restore(&mut self, mark: usize) {
        for (cell, value) in self.overwritten.drain(mark..).rev() {
            self.cells[cell as usize].value = value;
        }
    }

    #[inline]
    pub fn get(&self, cell: u32, ir: &mut Builder) -> Value {
        let Cell { value, ty, .. } = self.cells[cell as usize];
        if value == Value::NONE { ir.constant(ty, 0) } else { value }
    }

    #[inline]
    pub fn set(&mut self, cell: u32, value: Value, ir: &mut Builder) {
        let Cell { value: held, name, .. } = &mut self.cells[cell as usize];
        ir.name(value, *name);
        self.overwritten.push((cell, std::mem::replace(held, value)));
    }

    /// The cells of type `ty` that an access may touch, each with the offset that selects it.
    fn reachable(&self, pointer: &Pointer, ty: Ty, within: u32) -> SmallVec<[(u32, u32); 4]> {
        let Base::Local { first, count } = pointer.base else { return SmallVec::new() };
        let start = pointer.displacement.wrapping_add(within);
        let cells =
            if pointer.offset.is_some() { 0..count } else { start / CELL_BYTES..count.min(start / CELL_BYTES + 1) };
        let typed = cells.filter(|&cell| self.cells[(first + cell) as usize].ty == ty);
        typed.map(|cell| (first + cell, (cell * CELL_BYTES).wrapping_sub(start))).collect()
    }

    pub fn load(&self, pointer: &Pointer, ty: Ty, within: u32, ir: &mut Builder) -> Value {
        let mut loaded = None;
        for (cell, selector) in self.reachable(pointer, ty, within) {
            let value = self.get(cell, ir);
            let Some(offset) = pointer.offset else { return value };
            let (is_chosen, other) = (ir.op_imm(Op::Eq, offset, selector.into()), loaded.unwrap_or(value));
            loaded = Some(ir.select(is_chosen, value, other));
        }
        loaded.unwrap_or_else(|| ir.constant(ty, 0))
    }

    pub fn store(&mut self, pointer: &Pointer, within: u32, mut value: Value, ir: &mut Builder) {
        let stored = value;
        for (cell, selector) in self.reachable(pointer, ir.ty(stored), within) {
            if let Some(offset) = pointer.offset {
                let (is_chosen, old) = (ir.op_imm(Op::Eq, offset, selector.into()), self.get(cell, ir));
                value = ir.select(is_chosen, stored, old);
            }
            self.set(cell, value, ir);
        }
    }
}

impl Reader<'_> {
    /// Makes the cells of a variable.
    pub fn add_local(&mut self, id: Id, ty: TypeId) -> Result<Base> {
        let (first, count) = (self.locals.cells.len(), self.types[ty].size[Layout::Cells as usize] / CELL_BYTES);
        let name = self.name(id);
        self.locals.cells.resize(first + count as usize, Cell { value: Value::NONE, ty: Ty::Void, name });
        for (ty, offset) in self.leaves(ty, Layout::Cells, MatrixLayout::default())? {
            self.locals.cells[first + (offset / CELL_BYTES) as usize].ty = ty;
        }
        Ok(Base::Local { first: first as u32, count })
    }

    /// The cells that these variables and parameters stand for now.
    fn cells_of(&self, variables: &[Id]) -> Cells {
        let mut cells = Cells::new();
        for &variable in variables {
            if let Item::Pointer(_, index) = self.item(variable)
                && let Base::Local { first, count } = self.pointers[index as usize].base
            {
                cells.extend((first..first + count).filter(|&cell| self.locals.cells[cell as usize].ty != Ty::Void));
            }
        }
        cells
    }

    pub fn cells_into_join(&self, join: u32) -> Cells {
        self.cells_of(self.locals.effects.passed_to_join(join))
    }

    pub fn cells_around_loop(&self, header: u32) -> Cells {
        self.cells_of(self.locals.effects.passed_around_loop(header))
    }

    /// The parameters must be bound.
    pub fn cells_out_of_call(&self, function: u32) -> Cells {
        self.cells_of(self.locals.effects.written_by(function))
    }
}
