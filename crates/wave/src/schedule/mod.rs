//! The order of instructions within blocks, before allocation, for every target.
//!
//! It has two steps, which go by one [`Model`] of what may pass what. [`relief`] reorders the blocks that would spill,
//! so that they take fewer registers. [`latency`] then spends the registers that are to spare on starting slow
//! instructions early.

mod latency;
mod model;
mod relief;

use latency::Occupation;
pub use model::{Model, Motion, Room, Timing};

use crate::{File, Program};

pub fn schedule<O: Copy>(program: &mut Program<O>, files: &[File], model: &impl Model<O>) {
    let dearest = model.dearest_file();
    let registers = files[dearest.index()].registers;
    if !model.stalls() {
        relief::relieve(program, registers, model);
        return;
    }
    let mut occupation = Occupation::of(program, files);
    if occupation.peak(dearest) > registers && relief::relieve(program, registers, model) {
        occupation = Occupation::of(program, files);
    }
    latency::hide(program, files.len(), occupation, model);
}

/// A target with one file.
#[cfg(test)]
struct Toy<F> {
    registers: u32,
    stalls: bool,
    timing: F,
}

#[cfg(test)]
impl<F> Toy<F> {
    fn schedule<O: Copy>(&self, program: &mut Program<O>)
    where
        F: Fn(O) -> Timing,
    {
        let (graph, spill) = (crate::Graph::Linear, crate::Spill::Memory);
        schedule(program, &[File { name: "only", registers: self.registers, graph, spill }], self);
    }
}

#[cfg(test)]
impl<O: Copy, F: Fn(O) -> Timing> Model<O> for Toy<F> {
    fn timing(&self, inst: &crate::Inst<O>) -> Timing {
        (self.timing)(inst.op)
    }

    fn dearest_file(&self) -> crate::FileId {
        crate::FileId(0)
    }

    fn stalls(&self) -> bool {
        self.stalls
    }

    fn room(&self, _: crate::FileId, _: u32) -> Room {
        Room { for_loads: self.registers, for_arithmetic: self.registers }
    }
}
