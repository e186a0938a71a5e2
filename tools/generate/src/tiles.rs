//! The outlines of real kernels, which back ends treat specially: tiled products, reductions in workgroup memory, and
//! short loops over private arrays.

use wavesmith_ir::{Builder, Builtin, Flags, Inst, LoopHint, Op, Space, Ty, Value};

use crate::generator::Generator;
use crate::memory::Place;

/// No tile is added to a kernel that has this many bytes of workgroup memory, and none is larger.
const WORKGROUP_BYTES: u32 = 10_000;

/// Rows of records in workgroup memory, with gaps between them that are never touched.
#[derive(Clone, Copy)]
struct Tile {
    region: usize,
    ty: Ty,
    rows: u32,
    columns: u32,
    pitch: u32,
    fields: u32,
}

/// An index, and the most that it can be.
pub type Bounded = (Value, u32);

impl Generator<'_> {
    /// A sum of quotients and remainders of the invocation's place in its workgroup.
    pub fn lane_pattern(&mut self) -> Bounded {
        let ([width, height, _], all) = (self.function.workgroup_size, self.function.invocations());
        let (mut sum, mut total) = (self.b.i32(0), 0);
        let split = self.random.pick(&[2, 4, 4, 8, 8, 16, 32, 3, 5]);
        for term in 0..self.random.pick(&[1, 2, 2, 3]) {
            let (builtin, count) = match self.random.below(8) {
                0 => (Builtin::LocalX, width),
                1 => (Builtin::LocalY, height),
                _ => (Builtin::LocalIndex, all),
            };
            let (mut value, mut most) = (self.b.builtin(builtin), count - 1);
            let (by, mask) = (self.random.pick(&[split, split, split, 2, 4]), self.random.pick(&[1, 3, 6, 12, 28]));
            let steps: &[(Op, u32)] = match (self.random.below(8), term) {
                (0, _) => &[(Op::UDiv, by), (Op::URem, split)],
                (1, _) => &[(Op::URem, split * by), (Op::UDiv, by)],
                (2, _) => &[(self.random.pick(&[Op::And, Op::Xor]), mask)],
                (3 | 4, _) | (_, 1) => &[(Op::UDiv, by)],
                _ => &[(Op::URem, by)],
            };
            for &(op, operand) in steps {
                value = self.b.op_imm(op, value, operand.into());
                most = match op {
                    Op::UDiv => most / operand,
                    Op::URem => most.min(operand - 1),
                    Op::And => most.min(operand),
                    _ => ((most | operand) + 1).next_power_of_two() - 1,
                };
            }
            let scale = self.random.pick(if term == 0 { &[1, 1, 1, 2, 4] } else { &[1, 2, 4, 8, 16, 32, 9, 17, 18] });
            let scaled = self.b.op_imm(Op::Mul, value, scale.into());
            (sum, total) = (self.b.add(sum, scaled), total + most * scale);
        }
        (sum, total)
    }

    /// The index, brought below `bound` if it may not be.
    fn confine(&mut self, (index, most): Bounded, bound: u32) -> Value {
        match self.random.one_in(4) {
            _ if most < bound => index,
            true => self.b.op_imm(Op::UMin, index, (bound - 1).into()),
            false => self.b.op_imm(Op::URem, index, bound.into()),
        }
    }

    /// Reads odd fields of records in workgroup memory, so that loads with one offset are made in different ways.
    pub fn shared_records(&mut self) {
        let (ty, all) = (self.type_where(|ty| ty != Ty::Bool), self.function.invocations());
        let length = all * self.random.pick(&[2, 4, 8]).min(WORKGROUP_BYTES / (all * ty.bytes()));
        let region = self.add_region(Space::Workgroup, length * ty.bytes());
        for first in (0..length).step_by(all as usize) {
            let (value, local) = (self.own_input(ty), self.b.builtin(Builtin::LocalIndex));
            let (base, offset, displacement) = self.plain_element(region, first * ty.bytes(), local, ty.bytes());
            self.b.store(base, offset, displacement, value);
        }
        self.barrier();
        (0..3).for_each(|_| self.optional(|this| this.observe_fields(region, ty, length)));
        self.barrier();
    }

    fn observe_fields(&mut self, region: usize, ty: Ty, length: u32) {
        let (stride, reach) = (self.random.pick(&[1, 2, 3, 4, 4, 8, 16]), self.random.pick(&[2, 4, 8, 16]).min(length));
        let pattern = self.lane_pattern();
        let index = self.confine(pattern, (length - reach) / stride + 1);
        let (base, offset, _) = self.plain_element(region, 0, index, stride * ty.bytes());
        let flags = if self.random.one_in(10) { Flags::VOLATILE } else { Flags::NONE };
        let (load, count) =
            (Inst::new(Op::Load, ty, &[base, offset]).with_flags(flags), self.random.pick(&[2, 3, 4, 6]));
        let fields = Vec::from_iter(
            (0..count).map(|_| self.b.push(load.with_displacement(self.random.below(reach) * ty.bytes()))),
        );
        fields.into_iter().for_each(|field| self.observe(field));
    }

    /// A plain loop from 0 up to `count`, which is uniform. `body` gets the counter.
    fn for_each(&mut self, count: Value, body: impl FnOnce(&mut Self, Value)) {
        let (label, zero) = (self.b.begin_block(), self.b.i32(0));
        let hint = self.random.pick(&[LoopHint::Unroll, LoopHint::Unroll, LoopHint::None, LoopHint::DontUnroll]);
        let counter = self.b.begin_loop(hint, &[zero])[0];
        let is_done = self.b.op(Op::ULe, &[count, counter]);
        self.b.break_if(is_done, label, &[]);
        self.counters.push(counter);
        body(self, counter);
        self.counters.pop();
        let next = self.b.op_imm(Op::Add, counter, 1);
        self.b.end_loop(&[next]);
        self.b.end_block();
    }

    fn times(&mut self, count: u32, body: impl FnOnce(&mut Self, Value)) {
        let (count_value, zero) = (self.b.i32(count), self.b.i32(0));
        if count == 1 { body(self, zero) } else { self.for_each(count_value, body) }
    }

    /// Whether all invocations are here, and there is workgroup memory to spare.
    pub fn may_cooperate(&self) -> bool {
        let shared = self.function.regions.iter().filter(|region| region.space == Space::Workgroup);
        self.converged && !self.features.early_return && shared.map(|region| region.size).sum::<u32>() < WORKGROUP_BYTES
    }

    fn confined_region(&mut self, space: Space, size: u32, fields: u32) -> usize {
        let region = self.add_region(space, size);
        self.notes.confined.insert(region, fields);
        region
    }

    /// A number type, with a leaning to those that the kernel has beyond the usual.
    fn element_type(&mut self) -> Ty {
        let [first, second] = [(); 2].map(|()| self.type_where(|ty| ty != Ty::Bool));
        if first.bits() < 32 { first } else { second }
    }

    fn new_tile(&mut self, ty: Ty, fields: u32) -> Tile {
        let (all, record) = (self.function.invocations(), fields * ty.bytes());
        let each = self.random.pick(&[1, 1, 2, 4]).min(WORKGROUP_BYTES / 2 / record / all).max(1);
        let mut widths = vec![2, 4, 8, 16, 32, 3, 5];
        widths.retain(|&width| (each * all).is_multiple_of(width));
        let columns = if widths.is_empty() { 1 } else { self.random.pick(&widths) };
        let (rows, pitch) = (each * all / columns, columns + self.random.pick(&[0, 0, 1, 4]).min(columns));
        let region = self.confined_region(Space::Workgroup, rows * pitch * record, fields);
        Tile { region, ty, rows, columns, pitch, fields }
    }

    fn tile_record(&mut self, tile: Tile, row: Value, column: Value) -> Place {
        let start = self.b.op_imm(Op::Mul, row, tile.pitch.into());
        let index = self.b.add(start, column);
        self.plain_element(tile.region, 0, index, tile.fields * tile.ty.bytes())
    }

    /// The invocations write each record once between them.
    fn fill_tile(&mut self, tile: Tile) {
        let all = self.function.invocations();
        let each = tile.rows * tile.columns / all;
        self.times(each, |this, round| {
            let local = this.b.builtin(Builtin::LocalIndex);
            let (major, scale, minor) = this.random.pick(&[(round, all, local), (local, each, round)]);
            let start = this.b.op_imm(Op::Mul, major, scale.into());
            let (number, is_transposed) = (this.b.add(start, minor), this.random.one_in(4));
            let (by, ops) =
                if is_transposed { (tile.rows, [Op::URem, Op::UDiv]) } else { (tile.columns, [Op::UDiv, Op::URem]) };
            let [row, column] = ops.map(|op| this.b.op_imm(op, number, by.into()));
            let mut values = this.input_record(tile.ty, tile.fields, number);
            if this.random.one_in(3) {
                this.optional(|this| values[0] = this.value(tile.ty, 2));
            }
            let (base, offset, displacement) = this.tile_record(tile, row, column);
            let store = |b: &mut Builder| {
                let places = (displacement..).step_by(tile.ty.bytes() as usize);
                places.zip(&values).for_each(|(place, &value)| b.store(base, offset, place, value));
            };
            if !this.random.one_in(4) {
                return store(&mut this.b);
            }
            // In two turns, under masks that are known.
            let bits = this.b.op_imm(Op::And, local, this.random.pick(&[1, 2, 3, 7, 12]));
            for test in [Op::Eq, Op::Ne] {
                let is_turn = this.b.op_imm(test, bits, 0);
                this.b.when(is_turn, store);
            }
        });
    }

    /// A record that `along` picks in one direction, and `across` in the other.
    fn read_tile(&mut self, tile: Tile, along: Bounded, across: Bounded) -> Vec<Value> {
        let (row, column) = self.random.pick(&[(along, across), (across, along)]);
        let (row, column) = (self.confine(row, tile.rows), self.confine(column, tile.columns));
        let place = self.tile_record(tile, row, column);
        self.load_fields(tile.ty, place, tile.fields)
    }

    /// `sum + x * y`, in the sum's type.
    fn accumulate(&mut self, sum: Value, factors: [Value; 2], signed: bool, is_fused: bool) -> Value {
        let ty = self.b.ty(sum);
        let [x, y] = factors.map(|factor| match (self.b.ty(factor).is_float(), ty.is_float()) {
            (true, _) => self.b.convert(Op::FConvert, ty, factor),
            (false, true) => self.b.convert(if signed { Op::SToF } else { Op::UToF }, ty, factor),
            (false, false) => self.b.resize(ty, factor, signed),
        });
        if ty.is_float() && is_fused {
            return self.b.fma(x, y, sum);
        }
        let [multiply, add] = if ty.is_float() { [Op::FMul, Op::FAdd] } else { [Op::Mul, Op::Add] };
        let product = self.b.op(multiply, &[x, y]);
        self.b.op(add, &[sum, product])
    }

    /// A private array that a loop fills. Returns its region.
    fn filled_array(&mut self, ty: Ty, length: u32, depth: u32) -> usize {
        let region = self.confined_region(Space::Private, length * ty.bytes().max(4), 1);
        self.times(length, |this, index| {
            let value = if depth == 0 { this.b.constant(ty, 0) } else { this.value(ty, depth) };
            let (base, offset, displacement) = this.cell(region, ty, index);
            this.b.store(base, offset, displacement, value);
        });
        region
    }

    fn cell(&mut self, region: usize, ty: Ty, index: Value) -> Place {
        self.plain_element(region, 0, index, ty.bytes().max(4))
    }

    fn observe_array(&mut self, region: usize, ty: Ty, length: u32) {
        self.times(length, |this, index| {
            let place = this.cell(region, ty, index);
            let value = this.load_from(ty, place);
            this.observe(value);
        });
    }

    /// The outline of a matrix product.
    pub fn tiled_loop(&mut self) {
        let (ty, fields) = (self.element_type(), self.random.pick(&[1, 1, 1, 2, 2, 4]));
        let fields = fields.min(16 / ty.bytes());
        let first = self.new_tile(ty, fields);
        let second = (self.random.one_in(2) && self.may_cooperate()).then(|| self.new_tile(ty, fields));
        let wide = self.type_where(|wide| wide.bits() >= ty.bits() && (wide.is_float() || ty.is_int()));
        let (sum_ty, sums) = (self.random.pick(&[ty, wide]), self.random.pick(&[1, 1, 2, 2, 3, 4]).min(4 / fields));
        let (array, steps) = (self.filled_array(sum_ty, sums, 0), self.random.pick(&[2, 2, 3, 4]));
        let some = if self.random.one_in(2) { self.uniform_leaf() } else { self.b.i32(1) };
        let some = self.b.op_imm(Op::And, some, 1);
        let rounds = self.b.op_imm(Op::Add, some, 1);
        self.for_each(rounds, |this, _| {
            std::iter::once(first).chain(second).for_each(|tile| this.fill_tile(tile));
            this.barrier();
            let (own, other) = (this.lane_pattern(), this.lane_pattern());
            this.times(steps, |this, step| {
                let shared = this.read_tile(second.unwrap_or(first), (step, steps - 1), other);
                this.times(sums, |this, which| {
                    let across = (this.b.add(own.0, which), own.1 + sums - 1);
                    let record = this.read_tile(first, (step, steps - 1), across);
                    let place @ (base, offset, displacement) = this.cell(array, sum_ty, which);
                    let (signed, is_fused) = (this.random.one_in(2), this.random.one_in(2));
                    let sum = record.into_iter().zip(shared).fold(this.load_from(sum_ty, place), |sum, (x, y)| {
                        this.accumulate(sum, [x, y], signed, is_fused)
                    });
                    this.b.store(base, offset, displacement, sum);
                });
            });
            this.barrier();
        });
        self.observe_array(array, sum_ty, sums);
    }

    /// A loop that carries more sums than a CPU has registers for, as the inside of a matrix product does.
    pub fn many_sums(&mut self) {
        let (ty, count) = (self.element_type(), self.random.pick(&[2, 4, 13, 16, 24]));
        let (some, zero, label) = (self.uniform_leaf(), self.b.i32(0), self.b.begin_block());
        let (rounds, start) = (self.b.op_imm(Op::And, some, 3), self.own_input(ty));
        let first = Vec::from_iter(std::iter::once(zero).chain(std::iter::repeat_n(start, count)));
        let params = self.b.begin_loop(LoopHint::DontUnroll, &first);
        let (is_done, tests_first) = (self.b.op(Op::ULe, &[rounds, params[0]]), self.random.one_in(2));
        if tests_first {
            self.b.break_if(is_done, label, &params[1..]);
        }
        self.counters.push(params[0]);
        let [row, column] = [Builtin::LocalX, Builtin::LocalY].map(|id| {
            let index = if self.random.one_in(2) { self.lane_pattern().0 } else { self.b.builtin(id) };
            // Far enough apart to be rows of their own.
            let index = self.b.op_imm(Op::Mul, index, self.random.pick(&[1, 1, 1, 17, 160]));
            let fields = self.random.pick(&[1, 2, 4]);
            self.input_record(ty, fields, index)
        });
        self.counters.pop();
        let (mut next, is_fused) = (vec![self.b.op_imm(Op::Add, params[0], 1)], self.random.one_in(2));
        for (number, &own) in params[1..].iter().enumerate() {
            // A sum that reads another must stay in one loop with it.
            let sum = if self.random.one_in(12) { self.random.pick(&params[1..]) } else { own };
            let factors = [row[number % row.len()], column[number / row.len() % column.len()]];
            next.push(self.accumulate(sum, factors, false, is_fused));
        }
        if !tests_first {
            self.b.break_if(is_done, label, &next[1..]);
        }
        self.b.end_loop(&next);
        self.b.end_block().into_iter().for_each(|sum| self.observe(sum));
    }

    fn combine(&mut self, x: Value, y: Value) -> Value {
        let is_float = self.b.ty(x).is_float();
        let ops = if is_float { [Op::FAdd, Op::FSub, Op::FMax] } else { [Op::Add, Op::Sub, Op::SMax] };
        self.b.op(self.random.pick(&ops), &[x, y])
    }

    /// Half as many invocations work in each round.
    pub fn tree_reduction(&mut self) {
        let (ty, all) = (self.element_type(), self.function.invocations());
        let region = self.confined_region(Space::Workgroup, all * ty.bytes(), 1);
        let (local, value) = (self.b.builtin(Builtin::LocalIndex), self.value(ty, 1));
        let own @ (base, offset, displacement) = self.plain_element(region, 0, local, ty.bytes());
        self.b.store(base, offset, displacement, value);
        self.barrier();
        let whole = all.next_power_of_two().max(2);
        self.times(whole.ilog2(), |this, round| {
            let half = this.b.i32(whole / 2);
            let distance = this.b.op(Op::LShr, &[half, round]);
            let (mut works, partner) = (this.b.op(Op::ULt, &[local, distance]), this.b.add(local, distance));
            if whole != all {
                let exists = this.b.op_imm(Op::ULt, partner, all.into());
                works = this.b.and(works, exists);
            }
            let label = this.b.begin_block();
            this.b.begin_if(works);
            let other = this.plain_element(region, 0, partner, ty.bytes());
            let (x, y) = (this.load_from(ty, own), this.load_from(ty, other));
            let both = this.combine(x, y);
            this.b.store(base, offset, displacement, both);
            this.b.break_to(label, &[]);
            this.b.end_if();
            this.b.end_block();
            this.barrier();
        });
        let zero = self.b.i32(0);
        let total = self.b.load(ty, base, zero, 0);
        self.barrier();
        self.assign(total);
    }

    /// Fills a private array, combines its elements with one another, and reads it.
    pub fn array_loops(&mut self) {
        let (ty, length) = (self.element_type(), self.random.pick(&[2, 2, 3, 4, 4, 8]));
        let region = self.filled_array(ty, length, 1 + u32::from(length < 4));
        self.optional(|this| {
            this.times(length, |this, index| {
                let other = match this.random.below(3) {
                    0 => this.value(Ty::I32, 0),
                    _ => this.b.op_imm(this.random.pick(&[Op::Add, Op::Xor]), index, 1),
                };
                let other = this.confine((other, u32::MAX), length);
                let places = [index, other].map(|index| this.cell(region, ty, index));
                let [x, y] = places.map(|place| this.load_from(ty, place));
                let (both, (base, offset, displacement)) = (this.combine(x, y), this.random.pick(&places));
                this.b.store(base, offset, displacement, both);
            });
        });
        self.observe_array(region, ty, length);
    }
}
