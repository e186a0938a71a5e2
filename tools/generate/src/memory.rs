//! Regions, and accesses to them that can't race.
//!
//! Anything may be read from the inputs. An invocation writes only its own element of each *plane* of the outputs.
//! Workgroup memory that others read is written only between two barriers.

use wavesmith_ir::{Aliasing, AtomicOp, Builtin, Flags, Inst, Op, Region, Space, Ty, Value};

use crate::atomics::BINS;
use crate::generator::Generator;
use crate::{ADDRESS_SLOT, ADDRESSED_SLOT, Buffers, Kind};

const INPUT: usize = 0;
pub const OUTPUT: usize = 1;
/// Ends before its one plane does, or its [lone records](Generator::store_lone_record).
const SHORT_OUTPUT: usize = 2;
const RESULTS: usize = 3;
pub const TOTALS: usize = 4;
const PUSH: usize = 5;
const TABLE: usize = 6;
const CHECKSUM: usize = 7;
/// Stands for a region, where a device address is meant. That memory has inputs, and then planes.
pub const ADDRESSED: usize = usize::MAX;
const ADDRESSED_INPUT_BYTES: u32 = 512;

const INPUT_BYTES: u32 = 2004;
const PUSH_BYTES: u32 = 32;
/// The atomics' bins come before this in `TOTALS`, and a word for each workgroup after it.
const GROUP_WORDS_START: u32 = 128;
/// After those come the bins for sums of floats, which start as zero.
pub const FLOAT_BINS_START: u32 = GROUP_WORDS_START + 16;
/// So do the allocators' counters, and the word after them that sums up what they gave out.
pub const COUNTERS_START: u32 = FLOAT_BINS_START + 4 * BINS;

/// An element for each invocation.
#[derive(Clone, Copy)]
pub struct Plane {
    pub region: usize,
    pub ty: Ty,
    pub start: u32,
    pub stride: u32,
    pub by_rows: bool,
    pub reversed: bool,
    /// The elements are transposed, as a matrix of this width.
    pub width: u32,
}

#[derive(Clone, Copy)]
struct Array {
    region: usize,
    ty: Ty,
    length: u32,
    stride: u32,
    /// Private arrays that are not are indexed by constants alone.
    indexed: bool,
}

#[derive(Default)]
pub struct Arrangement {
    pub planes: Vec<Plane>,
    private: Vec<Array>,
    shared: Vec<Array>,
    /// Workgroup memory with one word that atomics add to.
    shared_total: usize,
    /// The invocation that writes its workgroup's word.
    spokesman: u32,
    address: Option<Value>,
    /// The words in each lone record, until they have been stored.
    lone_words: Option<u32>,
}

/// A base, an offset and a displacement.
pub type Place = (Value, Value, u32);

impl Generator<'_> {
    pub fn add_region(&mut self, space: Space, size: u32) -> usize {
        self.function.regions.push(Region { space, size, name: 0 });
        self.function.regions.len() - 1
    }

    /// Bytes that make small integers, moderate floats, special values or anything at all.
    fn random_bytes(&mut self, length: u32) -> Vec<u8> {
        let has_halves = self.features.types.contains(&Ty::F16);
        let mut word = || match self.random.below(32) {
            0 => self.random.pick(&[0x8000_0000, 0x7f80_0000, 0xff80_0000, 0x7fff_ffff, u32::MAX, 0x00ff_ffff]),
            1..8 => self.random.below(20),
            8..15 => self.random.bits() as u32,
            15..28 if has_halves => self.random.bits() as u32 & 0x8fff_8fff | 0x4000_3000,
            _ => ((self.random.below(4001) as f32 - 2000.0) / 48.0).to_bits(),
        };
        // Long buffers repeat themselves, which saves time.
        let period: Vec<u8> = (0..length.min(INPUT_BYTES).div_ceil(4)).flat_map(|_| word().to_le_bytes()).collect();
        let mut bytes = period.repeat(length.div_ceil(INPUT_BYTES) as usize);
        bytes.truncate(length as usize);
        bytes
    }

    /// Lays out the fields of a record for each invocation, from `end` on. Returns the new end.
    fn add_planes(&mut self, region: usize, ty: Ty, end: u32) -> u32 {
        let (total, spread) = (self.total_invocations(), self.random.pick(&[1, 1, 1, 1, 2, 2, 3, 4, 4, 5, 7, 9, 12]));
        let (start, stride) = (end.next_multiple_of(8 * spread), ty.bytes() * spread);
        let (by_rows, reversed) = (self.random.one_in(2), self.random.one_in(6));
        let width = self.random.pick(&[1, 1, 1, 1, 1, 1, 1, 2, 3, 4, 8]);
        let width = if total.is_multiple_of(width) { width } else { 1 };
        let starts = (0..spread.min(self.random.pick(&[4, 4, 12]))).map(|field| start + field * ty.bytes());
        self.arrangement.planes.extend(starts.map(|start| Plane {
            region,
            ty,
            start,
            stride,
            by_rows,
            reversed,
            width,
        }));
        start + stride * total
    }

    /// Adds the buffer that holds a device address, and the one that it points at.
    pub fn declare_addressed(&mut self, buffers: &mut Buffers) {
        let holder = self.add_region(Space::Buffer { slot: ADDRESS_SLOT as u32, aliasing: Aliasing::Apart }, 0);
        let (base, zero) = (self.b.region(holder), self.b.i32(0));
        self.arrangement.address = Some(self.b.load(Ty::I64, base, zero, 0));
        let types = [(); 2].map(|()| self.type_where(|ty| ty != Ty::Bool));
        let end = types.into_iter().fold(ADDRESSED_INPUT_BYTES, |end, ty| self.add_planes(ADDRESSED, ty, end));
        buffers.push(wavesmith_interp::device_address(ADDRESSED_SLOT as u32).to_le_bytes().into());
        buffers.push(self.random_bytes(end));
    }

    /// Declares every region and writes those that start with arbitrary contents. Returns the buffers and push constants.
    pub fn declare_memory(&mut self) -> (Buffers, Vec<u8>) {
        for slot in 0..PUSH as u32 {
            self.add_region(Space::Buffer { slot, aliasing: Aliasing::Apart }, 0);
        }
        self.add_region(Space::Push, PUSH_BYTES);
        let table = self.random_bytes(64);
        self.add_region(Space::Constant(table), 64);
        self.add_region(Space::Private, 4);
        let (checksum, zero) = (self.b.region(CHECKSUM), self.b.i32(0));
        self.b.store(checksum, zero, 0, zero);

        let total = self.total_invocations();
        let types = self.features.types.clone().into_iter().filter(|&ty| ty != Ty::Bool);
        let output_bytes = types.fold(0, |end, ty| self.add_planes(OUTPUT, ty, end));
        let short_words =
            if self.features.kind == Kind::Portable { 1 } else { self.random.pick(&[1, 1, 1, 1, 1, 1, 3, 6]) };
        if short_words == 1 {
            let (by_rows, reversed) = (false, false);
            let plane = Plane { region: SHORT_OUTPUT, ty: Ty::I32, start: 0, stride: 4, by_rows, reversed, width: 1 };
            self.arrangement.planes.push(plane);
        } else {
            self.arrangement.lone_words = Some(short_words);
        }
        self.arrangement.spokesman = self.random.pick(&[0, 0, self.function.invocations() - 1]);
        if self.features.arrays {
            self.declare_private();
        }
        if self.features.barriers {
            self.declare_shared();
        }
        let result_bytes = (self.slots.len() as u32 + 1) * 8 * total;
        // Vulkan has no empty buffers.
        let short_bytes =
            self.random.below(4 * short_words * total).max(if self.features.kind == Kind::Portable { 4 } else { 0 });
        let lengths = [INPUT_BYTES, output_bytes, short_bytes, result_bytes, FLOAT_BINS_START];
        let mut buffers = lengths.map(|length| self.random_bytes(length));
        buffers[TOTALS].extend([0; 8 * BINS as usize + 4]);
        (buffers.into(), self.random_bytes(PUSH_BYTES))
    }

    fn declare_private(&mut self) {
        for ty in self.features.types.clone() {
            let indexed = self.random.one_in(3);
            let length = self.random.pick(if indexed { &[2, 4, 5, 8, 12] } else { &[1, 2, 3] });
            let stride = ty.bytes().max(4);
            let array = Array { region: self.add_region(Space::Private, length * stride), ty, length, stride, indexed };
            self.arrangement.private.push(array);
            self.notes.confined.insert(array.region, if indexed { 1 } else { length });
            let (base, zero) = (self.b.region(array.region), self.b.i32(0));
            for element in 0..length {
                let value = self.constant(ty);
                self.b.store(base, zero, element * stride, value);
            }
        }
    }

    fn declare_shared(&mut self) {
        let length = self.function.invocations();
        for ty in [Ty::I32, self.type_where(|ty| ty != Ty::Bool)] {
            let region = self.add_region(Space::Workgroup, length * ty.bytes());
            let array = Array { region, ty, length, stride: ty.bytes(), indexed: true };
            self.arrangement.shared.push(array);
            let value = self.constant(ty);
            self.store_own_shared(array, value);
        }
        self.arrangement.shared_total = self.add_region(Space::Workgroup, 4);
        let (base, zero) = (self.b.region(self.arrangement.shared_total), self.b.i32(0));
        let local = self.b.builtin(Builtin::LocalIndex);
        let is_first = self.b.op_imm(Op::Eq, local, 0);
        self.b.when(is_first, |b| b.store(base, zero, 0, zero));
        self.barrier();
    }

    pub fn barrier(&mut self) {
        self.b.push(Inst::new(Op::Barrier, Ty::Void, &[]));
    }

    pub fn load_from(&mut self, ty: Ty, (base, offset, displacement): Place) -> Value {
        self.b.load(ty, base, offset, displacement)
    }

    /// The first `count` fields of a record.
    pub fn load_fields(&mut self, ty: Ty, (base, offset, start): Place, count: u32) -> Vec<Value> {
        (0..count).map(|field| self.b.load(ty, base, offset, start.wrapping_add(field * ty.bytes()))).collect()
    }

    pub fn plain_element(&mut self, region: usize, start: u32, index: Value, stride: u32) -> Place {
        (self.b.region(region), self.b.op_imm(Op::Mul, index, stride.into()), start)
    }

    /// The offset is in the address, or beside it.
    fn addressed_element(&mut self, start: u32, index: Value, stride: u32) -> Place {
        let (address, offset) =
            (self.arrangement.address.expect("it was loaded"), self.b.op_imm(Op::Mul, index, stride.into()));
        if self.random.one_in(2) {
            return (address, offset, start);
        }
        let wide = match self.random.below(4) {
            0 => self.b.resize(Ty::I64, offset, false),
            // No sum shows how the lanes' addresses differ.
            1 => {
                let (wide, zero) = (self.b.resize(Ty::I64, offset, false), self.hidden(Ty::I64, 0, u64::MAX));
                self.b.xor(wide, zero)
            }
            // The index may be too large for any offset, and the address makes up for that.
            _ => {
                let bias = self.random.pick(&[0, 0, 0, 0x3fbf_fff0, 0xf000_0000]);
                let (ahead, back) = (self.hidden(Ty::I32, bias, u32::MAX.into()), self.hidden(Ty::I64, bias, 1));
                let index = self.b.add(index, ahead);
                let index = self.b.resize(Ty::I64, index, false);
                let index = self.b.sub(index, back);
                self.b.op_imm(Op::Mul, index, stride.into())
            }
        };
        (self.b.add(address, wide), self.b.i32(0), start)
    }

    /// The place of element `index`, whose offset may wrap on its way there.
    pub fn element(&mut self, region: usize, start: u32, index: Value, stride: u32) -> Place {
        if region == ADDRESSED {
            return self.addressed_element(start, index, stride);
        }
        let (base, offset, _) = self.plain_element(region, start, index, stride);
        if !self.random.one_in(12) {
            return (base, offset, start);
        }
        let bias = self.random.pick(&[0x8000_0000u32, 0xffff_ffc0, 0x7fff_ffe0]);
        let hidden = self.hidden(Ty::I32, bias.into(), 0);
        (base, self.b.add(offset, hidden), start.wrapping_sub(bias))
    }

    /// An index that is mostly, but not always, below `length`.
    pub fn index(&mut self, length: u32, depth: u32) -> Value {
        let (choice, counter) = (self.random.below(16), self.random.bits() as usize);
        let index = match choice {
            14.. => return self.pitched_index(),
            10.. => {
                let (lane, start) = (self.lane_pattern().0, self.uniform_value(0));
                let start = self.b.op_imm(Op::And, start, self.random.pick(&[0, 3, 24, 63]));
                return self.b.add(lane, start);
            }
            0 => return self.value(Ty::I32, depth),
            1 => return self.b.i32(self.random.below(length + 1)),
            2 | 3 if !self.counters.is_empty() => return self.counters[counter % self.counters.len()],
            4 => self.uniform_value(1),
            5 | 6 => self.value(Ty::I32, depth),
            _ => {
                let lane = match self.random.below(4) {
                    0 => self.global_index(true),
                    1 => self.b.builtin(Builtin::LocalX),
                    _ => self.b.builtin(Builtin::LocalIndex),
                };
                let scaled = self.b.op_imm(Op::Mul, lane, self.random.pick(&[1, 1, 1, 2, 3, 4, u64::MAX]));
                let start = self.uniform_value(1);
                let start = self.b.op_imm(Op::URem, start, length.into());
                let sum = self.b.add(scaled, start);
                return self.b.op_imm(Op::Sub, sum, self.random.pick(&[0, 0, 1, 5]));
            }
        };
        self.b.op_imm(Op::And, index, (length.next_power_of_two() - 1).into())
    }

    /// A place in a matrix whose width only the dispatch decides.
    fn pitched_index(&mut self) -> Value {
        let (row, column) = (self.lane_pattern().0, self.b.builtin(Builtin::LocalX));
        let first = self.counters.last().copied().unwrap_or_else(|| self.b.builtin(Builtin::GroupX));
        let (row, pitch) = (self.b.add(row, first), self.uniform_leaf());
        let row = self.b.op_imm(Op::Add, row, self.random.pick(&[0, 1, 2, u64::MAX]));
        let pitch = self.b.op_imm(Op::And, pitch, self.random.pick(&[3, 7, 15]));
        let start = self.b.mul(row, pitch);
        self.b.add(start, column)
    }

    pub fn own_element(&mut self, plane: Plane) -> Place {
        let plane = self.through_any_view(plane);
        let mut index = self.global_index(plane.by_rows);
        if plane.reversed {
            let last = self.b.i32(self.total_invocations() - 1);
            index = self.b.sub(last, index);
        }
        if plane.width > 1 {
            let [row, column] = [Op::UDiv, Op::URem].map(|op| self.b.op_imm(op, index, plane.width.into()));
            let start = self.b.op_imm(Op::Mul, column, (self.total_invocations() / plane.width).into());
            index = self.b.add(start, row);
        }
        let (base, mut offset, displacement) = self.element(plane.region, plane.start, index, plane.stride);
        if self.random.one_in(10) && plane.region != ADDRESSED {
            let (inside, outside) =
                (self.value(Ty::Bool, 1), self.b.i32(self.random.pick(&[0x4000_0000, 0xc000_0000])));
            offset = self.b.select(inside, offset, outside);
        }
        (base, offset, displacement)
    }

    /// An input that differs from one invocation to the next.
    pub fn own_input(&mut self, ty: Ty) -> Value {
        let loaded = if ty == Ty::Bool { Ty::I32 } else { ty };
        let (index, start) = (self.global_index(false), 8 * self.random.below(100));
        let place = self.element(INPUT, start, index, loaded.bytes());
        let value = self.load_from(loaded, place);
        if ty == Ty::Bool { self.test_bit(value) } else { value }
    }

    /// A record of the inputs, at a distance from `index` that the innermost loops decide.
    pub fn input_record(&mut self, ty: Ty, fields: u32, index: Value) -> Vec<Value> {
        let counters = self.counters.clone().into_iter().rev().take(2);
        let index = counters.fold(index, |index, counter| {
            let step = self.b.op_imm(Op::Mul, counter, self.random.pick(&[1, 8, 13, 32]));
            self.b.add(index, step)
        });
        let place = self.element(INPUT, 0, index, fields * ty.bytes());
        self.load_fields(ty, place, fields)
    }

    pub fn uniform_load(&mut self) -> Value {
        let (region, offset) = match self.random.below(6) {
            0 => {
                let base = self.b.region(self.random.pick(&[INPUT, SHORT_OUTPUT]));
                return self.b.op(Op::Length, &[base]);
            }
            1 | 2 => (INPUT, self.group_index()),
            3 if self.features.types.contains(&Ty::I64) => return self.wide_size(),
            _ => (PUSH, self.b.i32(0)),
        };
        let start = 4 * self.random.below(PUSH_BYTES / 4);
        let place = self.element(region, start, offset, 4);
        self.load_from(Ty::I32, place)
    }

    /// A word of the square of a 64-bit push constant, to which a kernel can be tailored.
    fn wide_size(&mut self) -> Value {
        let (start, zero) = (8 * self.random.below(PUSH_BYTES / 8), self.b.i32(0));
        let place = self.element(PUSH, start, zero, 8);
        let size = self.load_from(Ty::I64, place);
        let square = self.b.mul(size, size);
        let shifted = self.b.op_imm(Op::LShr, square, self.random.pick(&[0, 32]));
        self.b.convert(Op::Trunc, Ty::I32, shifted)
    }

    pub fn load(&mut self, ty: Ty, depth: u32) -> Value {
        let plane = self.random.pick(&self.arrangement.planes);
        let shared = self.arrangement.shared.iter().rfind(|array| array.ty == ty).copied();
        let (region, bytes) = match (self.random.below(10), shared) {
            (0..3, _) if plane.ty == ty => {
                let place = self.own_element(plane);
                return self.load_from(ty, place);
            }
            (3..7, Some(array)) => (array.region, array.length * array.stride),
            (7, _) => self.random.pick(&[(TABLE, 64), (PUSH, PUSH_BYTES)]),
            (4..7, _) if self.arrangement.address.is_some() => (ADDRESSED, ADDRESSED_INPUT_BYTES),
            _ => (INPUT, INPUT_BYTES),
        };
        // Neighbouring loads: the fields of a record, or a window that slides over scalars.
        let fields = self.random.pick(&[1, 1, 1, 1, 1, 1, 2, 2, 3, 4, 4, 5, 7, 9, 17]);
        let (count, stride) = (self.random.pick(&[1, 2, 4, 4]).min(fields), fields * ty.bytes());
        let start = self.random.below(fields - count + 1) * ty.bytes();
        let length = (bytes / stride).max(1);
        let mut index = self.index(length, depth);
        if region == ADDRESSED {
            index = self.b.op_imm(self.random.pick(&[Op::URem, Op::UMin]), index, (length - 1).into());
        }
        let stride = if self.random.one_in(4) { ty.bytes() } else { stride };
        let place = self.element(region, start, index, stride);
        let subtract = if ty.is_float() { Op::FSub } else { Op::Sub };
        let values = self.load_fields(ty, place, count).into_iter();
        values.reduce(|sum, value| self.b.op(subtract, &[value, sum])).expect("there is a field")
    }

    /// Loads some of a record, and shows it.
    pub fn observe_load(&mut self) {
        let ty = self.type_where(|ty| ty != Ty::Bool);
        let value = self.load(ty, 1);
        self.observe(value);
    }

    /// Stores to one plane, or to several fields of one element as a vector's components are.
    pub fn store_output(&mut self) {
        self.store_lone_record();
        let first = self.random.below(self.arrangement.planes.len() as u32) as usize;
        let plane = self.arrangement.planes[first];
        let is_field =
            |other: &&Plane| other.region == plane.region && other.start.wrapping_sub(plane.start) < plane.stride;
        let fields = self.arrangement.planes[first..].iter().take_while(is_field).count() as u32;
        let count = self.random.pick(&[1, fields, fields]);
        let values: Vec<Value> = (0..count).map(|_| self.value(plane.ty, 2)).collect();
        let values: Vec<Value> = values.into_iter().map(|value| self.without_nan(value)).collect();
        let (base, offset, displacement) = self.own_element(plane);
        let flags = if self.random.one_in(12) { Flags::VOLATILE } else { Flags::NONE };
        // A record may have a hole, or a field that is written back as it was.
        let odd_one = self.random.below(3 * count);
        for (field, mut value) in (0..).zip(values) {
            match self.random.one_in(2) {
                _ if field != odd_one || count < 3 => {}
                true => continue,
                false => {
                    value = self.b.load(plane.ty, base, offset, displacement.wrapping_add(field * plane.ty.bytes()))
                }
            }
            let store = Inst::new(Op::Store, Ty::Void, &[base, offset, value]).with_flags(flags);
            self.b.push(store.with_displacement(displacement.wrapping_add(field * plane.ty.bytes())));
        }
    }

    /// Scatters a record to a buffer that nothing else in the kernel touches. Only the first call does.
    pub fn store_lone_record(&mut self) {
        let Some(words) = self.arrangement.lone_words.take() else { return };
        let values = Vec::from_iter((0..words - self.random.below(2)).map(|_| self.value(Ty::I32, 1)));
        // Lanes change places within each four, in a way that no analysis follows.
        let (index, input) = (self.global_index(false), self.own_input(Ty::I32));
        let (odd, turn) = (self.b.op_imm(Op::Or, input, 1), self.b.i32(self.random.below(4)));
        let zero = self.b.op(Op::URem, &[odd, odd]);
        let index = [zero, turn].into_iter().fold(index, |index, bits| self.b.xor(index, bits));
        let (base, offset, _) = self.plain_element(SHORT_OUTPUT, 0, index, 4 * words);
        (0..).zip(values).for_each(|(field, value)| self.b.store(base, offset, 4 * field, value));
    }

    /// One invocation stores to its workgroup's word.
    pub fn store_for_group(&mut self) {
        let (local, group) = (self.b.builtin(Builtin::LocalIndex), self.group_index());
        let is_chosen = self.b.op_imm(Op::Eq, local, self.arrangement.spokesman.into());
        let value = if self.random.one_in(2) { self.value(Ty::I32, 1) } else { self.uniform_value(1) };
        let (base, offset, displacement) = self.element(TOTALS, GROUP_WORDS_START, group, 4);
        self.b.when(is_chosen, |b| b.store(base, offset, displacement, value));
    }

    fn private_element(&mut self, ty: Ty, depth: u32) -> Place {
        let arrays: Vec<Array> = self.arrangement.private.iter().copied().filter(|array| array.ty == ty).collect();
        let array = self.random.pick(&arrays);
        if !array.indexed {
            return (self.b.region(array.region), self.b.i32(0), array.stride * self.random.below(array.length));
        }
        // Workgroup lowering confines a stray index to the array, and promises no more.
        let index = self.index(array.length, depth);
        let index = match self.random.one_in(2) {
            true => self.b.op_imm(Op::URem, index, array.length.into()),
            false => self.b.op_imm(Op::UMin, index, (array.length - 1).into()),
        };
        self.element(array.region, 0, index, array.stride)
    }

    pub fn load_private(&mut self, ty: Ty, depth: u32) -> Value {
        let place = self.private_element(ty, depth);
        self.load_from(ty, place)
    }

    pub fn store_private(&mut self) {
        let ty = self.any_type();
        let (value, (base, offset, displacement)) = (self.value(ty, 2), self.private_element(ty, 1));
        self.b.store(base, offset, displacement, value);
    }

    fn store_own_shared(&mut self, array: Array, value: Value) {
        let local = self.b.builtin(Builtin::LocalIndex);
        let (base, offset, displacement) = self.element(array.region, 0, local, array.stride);
        self.b.store(base, offset, displacement, value);
    }

    pub fn use_workgroup_memory(&mut self) {
        let (total, zero) = (self.b.region(self.arrangement.shared_total), self.b.i32(0));
        if !self.converged || self.random.one_in(6) {
            let value = self.value(Ty::I32, 1);
            self.b.push(Inst::atomic(AtomicOp::Add, Ty::I32, [total, zero], value));
            return;
        }
        match self.random.below(8) {
            0 => return self.search(self.arrangement.shared[0].region),
            1 | 2 if self.may_cooperate() => return self.overlapping_stores(),
            _ => {}
        }
        let array = self.random.pick(&self.arrangement.shared);
        let (value, writes) = (self.value(array.ty, 2), self.value(Ty::Bool, 1));
        self.barrier();
        if self.random.one_in(4) {
            let sum = self.b.load(Ty::I32, total, zero, 0);
            self.assign(sum);
        }
        let (label, always) = (self.b.begin_block(), self.b.bool(true));
        self.b.begin_if(self.random.pick(&[always, writes]));
        self.store_own_shared(array, value);
        self.b.break_to(label, &[]);
        self.b.end_if();
        self.b.end_block();
        self.barrier();
        let index = self.index(array.length, 1);
        let place = self.element(array.region, 0, index, array.stride);
        let exchanged = self.load_from(array.ty, place);
        self.assign(exchanged);
    }

    /// A number that shows all of a value.
    fn observable(&mut self, value: Value) -> Value {
        if self.b.ty(value) != Ty::Bool {
            return self.without_nan(value);
        }
        let (one, zero) = (self.b.i32(1), self.b.i32(0));
        self.b.select(value, one, zero)
    }

    /// Mixes a value into the checksum, so that it counts even if its slot is overwritten.
    pub fn observe(&mut self, value: Value) {
        let value = self.observable(value);
        let ty = self.b.ty(value);
        let bits = self.b.bitcast(ty.as_int(), value);
        let mut word = self.b.resize(Ty::I32, bits, false);
        if ty.bits() == 64 {
            let high = self.b.op(Op::High, &[bits]);
            word = self.b.xor(word, high);
        }
        let (base, zero) = (self.b.region(CHECKSUM), self.b.i32(0));
        let before = self.b.load(Ty::I32, base, zero, 0);
        let scaled = self.b.op_imm(Op::Mul, before, 31);
        let after = self.b.add(scaled, word);
        self.b.store(base, zero, 0, after);
    }

    pub fn store_result(&mut self, row: usize, value: Value) {
        let (value, index) = (self.observable(value), self.global_index(false));
        let start = row as u32 * 8 * self.total_invocations();
        let (base, offset, displacement) = self.element(RESULTS, start, index, self.b.ty(value).bytes());
        self.b.store(base, offset, displacement, value);
    }

    pub fn store_checksum(&mut self) {
        let (base, zero) = (self.b.region(CHECKSUM), self.b.i32(0));
        let checksum = self.b.load(Ty::I32, base, zero, 0);
        self.store_result(self.slots.len(), checksum);
    }
}
