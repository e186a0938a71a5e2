//! SPIR-V can index only memory at run time, so an array or a matrix that is a value needs a copy there.
//!
//! The copy is made once, where the value is made or the whole that it is part of, and not at each use.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use spirv::Op as Spv;

use super::Emitter;
use super::places::{PlaceId, Step};
use super::writer::{Id, Ids};
use crate::constant::ConstantId;
use crate::program::{Instruction, Op, Value};
use crate::types::TypeId;

/// The positions that lead from a whole value to a part of it.
type Positions = SmallVec<[u32; 2]>;

#[derive(Default)]
pub struct Spills {
    variables: FxHashMap<(Value, Positions), Id>,
    /// By the instruction that makes the whole: each part, with its type and its variable.
    unfilled: FxHashMap<u32, Vec<(Positions, TypeId, Id)>>,
}

impl Emitter<'_> {
    fn whole_and_positions(&self, mut value: Value) -> (Value, Positions) {
        let mut positions = Positions::new();
        while let Value::Result(index) = value
            && let instruction @ Instruction { op: Op::Extract(position), .. } =
                &self.program.instructions[index as usize]
        {
            positions.push(*position);
            value = self.program.arguments_of(instruction)[0];
        }
        positions.reverse();
        (value, positions)
    }

    /// Declares the variables that a function's copies need.
    pub(super) fn reserve_spills(&mut self, instructions: &[Instruction]) {
        self.spills = Spills::default();
        for spill in instructions.iter().filter(|instruction| matches!(instruction.op, Op::Spill)) {
            let part = self.whole_and_positions(self.program.arguments_of(spill)[0]);
            if self.spills.variables.contains_key(&part) {
                continue;
            }
            let variable = match part {
                (Value::Constant(whole), ref positions) => {
                    let initialiser = self.part_of_constant(whole, positions, spill.ty);
                    self.local_variable(spill.ty, Some(initialiser))
                }
                (Value::Result(index), ref positions) => {
                    let variable = self.local_variable(spill.ty, None);
                    self.emitted(index).is_spilled = true;
                    self.spills.unfilled.entry(index).or_default().push((positions.clone(), spill.ty, variable));
                    variable
                }
                _ => unreachable!("it is not a value at run time"),
            };
            self.spills.variables.insert(part, variable);
        }
    }

    fn part_of_constant(&mut self, whole: ConstantId, positions: &[u32], ty: TypeId) -> Id {
        let part = |id, &position: &u32| self.program.constants.parts(id).get(position as usize).copied();
        match positions.iter().try_fold(whole, part) {
            Some(constant) => self.constant(constant),
            // A composite of zeros lists no parts.
            None => self.null(ty),
        }
    }

    /// Copies the parts of an instruction's result, `whole`, that are indexed.
    pub(super) fn fill_spills(&mut self, instruction: u32, whole: Id) {
        for (positions, ty, variable) in self.spills.unfilled.remove(&instruction).expect("they were reserved") {
            let part = match positions.is_empty() {
                true => whole,
                false => self.op(Spv::CompositeExtract, ty, &Ids::from_iter([whole].into_iter().chain(positions))),
            };
            self.act(Spv::Store, &[variable, part]);
        }
    }

    pub(super) fn spill(&mut self, ty: TypeId, value: Value) -> PlaceId {
        let variable = self.spills.variables[&self.whole_and_positions(value)];
        self.step(None, Step::Local(ty), [variable, 0])
    }
}
