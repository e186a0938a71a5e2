//! Copies the kernel's instructions into the wave that is running. Every strategy builds on this.

use std::ops::Range;

use wavesmith_ir::{Builder, Builtin, Function, Inst, Label, LoopHint, Op, Rewriter, Scope, Space, Value};

use super::cells::{self, CELL_BYTES, Cell, Frames};
use super::observations::{Observations, is_global_x};
use super::tiling::{Place, Tiling, multiply_add};

pub(super) struct Lowering<'a> {
    pub function: &'a Function,
    pub observed: &'a Observations,
    pub tiling: &'a Tiling,
    pub rewriter: Rewriter<'a>,
    pub place: Place,
    frames: Frames,
}

impl<'a> Lowering<'a> {
    pub fn new(
        function: &'a Function,
        builder: &'a mut Builder,
        observed: &'a Observations,
        tiling: &'a Tiling,
        frames: Frames,
    ) -> Self {
        // Built once, ahead of every loop.
        builder.builtin(Builtin::Lane);
        let zero = builder.i32(0);
        let place = Place { group: builder.builtin(Builtin::GroupX), wave: zero, x: zero, row: zero };
        Lowering { function, observed, tiling, rewriter: Rewriter::new(&function.body, builder), place, frames }
    }

    /// Runs `inside` for the lanes where `condition` holds, with a label that skips the rest of it.
    pub fn masked(&mut self, condition: Value, inside: impl FnOnce(&mut Self, Label)) {
        let done = self.rewriter.new.begin_block();
        self.rewriter.new.begin_if(condition);
        inside(self, done);
        self.rewriter.new.break_to(done, &[]);
        self.rewriter.new.end_if();
        self.rewriter.new.end_block();
    }

    /// Runs `inside` for the numbers from `first` up to `limit`, and at least once.
    pub fn count(&mut self, first: Value, limit: Value, inside: impl FnOnce(&mut Self, Value)) {
        let builder = &mut *self.rewriter.new;
        if (builder.known(first), builder.known(limit)) == (Some(0), Some(1)) {
            return inside(self, first);
        }
        let done = builder.begin_block();
        let counter = builder.begin_loop(LoopHint::DontUnroll, &[first])[0];
        inside(self, counter);
        let builder = &mut *self.rewriter.new;
        builder.origin = Default::default();
        let next = builder.op_imm(Op::Add, counter, 1);
        let is_last = builder.op(Op::ULe, &[limit, next]);
        builder.break_if(is_last, done, &[]);
        builder.end_loop(&[next]);
        builder.end_block();
    }

    pub fn repeat(&mut self, times: u32, inside: impl FnOnce(&mut Self, Value)) {
        let [zero, limit] = [0, times].map(|number| self.rewriter.new.i32(number));
        self.count(zero, limit, inside);
    }

    pub fn for_each_group(&mut self, inside: impl FnOnce(&mut Self, Value)) {
        let [first, end] = [Builtin::GroupX, Builtin::GroupEndX].map(|builtin| self.rewriter.new.builtin(builtin));
        self.count(first, end, inside);
    }

    /// Runs `inside` as the wave at `place`, in the lanes that hold an invocation.
    pub fn as_wave(&mut self, place: Place, inside: impl FnOnce(&mut Self, Label)) {
        self.place = place;
        let is_inside = self.tiling.is_inside(self.rewriter.new, &place);
        self.masked(is_inside, inside);
    }

    /// Calls `step` for each reachable instruction in a range that holds whole constructs.
    pub fn walk(&mut self, range: Range<Value>, mut step: impl FnMut(&mut Self, Value)) {
        let mut at = range.start;
        while let Some(value) = self.rewriter.seek(at).filter(|&value| value < range.end) {
            step(self, value);
            at = value.next();
        }
    }

    pub fn whole_kernel(&self) -> Range<Value> {
        Value(0)..Value(self.function.body.len() as u32)
    }

    /// Copies one instruction. A barrier becomes a fence.
    pub fn copy(&mut self, at: Value) {
        let body = &self.function.body;
        let inst = &body[at];
        let builder = &mut *self.rewriter.new;
        let value = match inst.op {
            Op::Barrier => return self.mark_barrier(),
            Op::Builtin => Some(self.tiling.builtin(builder, &self.place, inst.builtin())),
            Op::Add | Op::Or if is_global_x(body, at, self.tiling.size[0]) => {
                self.tiling.global_x(builder, &self.place)
            }
            op if op.is_access() => match body.region_of(inst).map(|index| &self.function.regions[index]) {
                Some(region) if region.space == Space::Private => return self.access_private(at, region.size),
                _ => None,
            },
            _ => None,
        };
        match value {
            Some(value) => self.rewriter.set(at, value),
            None => self.rewriter.copy(at),
        }
    }

    /// Keeps later passes from moving one lane's access past another's. Such a fence takes no instruction.
    pub fn mark_barrier(&mut self) {
        self.rewriter.new.push(Inst::fence(Scope::Workgroup));
    }

    fn access_private(&mut self, at: Value, size: u32) {
        let ty = self.function.body.accessed_ty(&self.function.body[at]);
        let inst = self.rewriter.mapped(at);
        let (builder, lanes) = (&mut *self.rewriter.new, self.tiling.lanes);
        let size = cells::private_bytes(size);
        let offset = builder.op_imm(Op::Add, inst.offset(), inst.displacement().into());
        let clamped = builder.op_imm(Op::UMin, offset, (size - cells::bytes_for(ty)).into());
        let wave = if self.frames == Frames::ForEachWave { self.place.wave } else { builder.i32(0) };
        let frame = builder.op_imm(Op::Mul, wave, u64::from(size) * u64::from(lanes));
        let first = cells::in_row(builder, frame);
        let offset = multiply_add(builder, clamped, lanes, first);
        let cell = Cell { base: inst.base(), offset, displacement: 0, pitch: lanes * CELL_BYTES };
        if inst.op == Op::Store {
            return cell.store(builder, inst.stored());
        }
        debug_assert_eq!(inst.op, Op::Load, "private memory has no atomics");
        let whole = cell.load(builder, ty);
        let value = cells::extend(builder, whole, inst.width());
        self.rewriter.set(at, value);
    }
}
