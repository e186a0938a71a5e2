//! Memory that holds something for each lane: rows of 4-byte cells, so that a wave's access is contiguous.

use wavesmith_ir::{Builder, Builtin, Function, Op, Space, Ty, Value, Width};

use super::tiling::{Tiling, multiply_add};

pub(super) const CELL_BYTES: u32 = 4;

/// The bytes that a value takes from each lane.
pub(super) fn bytes_for(ty: Ty) -> u32 {
    ty.bytes().max(CELL_BYTES)
}

/// Where a value is kept. An 8-byte value has its high half `pitch` bytes further on.
#[derive(Clone, Copy)]
pub(super) struct Cell {
    pub base: Value,
    pub offset: Value,
    pub displacement: u32,
    pub pitch: u32,
}

impl Cell {
    pub fn load(&self, builder: &mut Builder, ty: Ty) -> Value {
        let low = builder.load(if ty == Ty::F32 { ty } else { Ty::I32 }, self.base, self.offset, self.displacement);
        let bits = match ty.bits() {
            1 => builder.op_imm(Op::Ne, low, 0),
            64 => {
                let high = builder.load(Ty::I32, self.base, self.offset, self.displacement + self.pitch);
                builder.op(Op::Pair, &[low, high])
            }
            32 => low,
            _ => builder.convert(Op::Trunc, ty.as_int(), low),
        };
        builder.bitcast(ty, bits)
    }

    pub fn store(&self, builder: &mut Builder, value: Value) {
        let ty = builder.ty(value);
        let low = match ty.bits() {
            1 => {
                let (one, zero) = (builder.i32(1), builder.i32(0));
                builder.select(value, one, zero)
            }
            32 => value,
            _ => {
                let bits = builder.bitcast(ty.as_int(), value);
                if ty.bits() == 64 {
                    let high = builder.op(Op::High, &[bits]);
                    builder.store(self.base, self.offset, self.displacement + self.pitch, high);
                }
                builder.resize(Ty::I32, bits, false)
            }
        };
        builder.store(self.base, self.offset, self.displacement, low);
    }
}

/// What a narrow load gives, from its whole cell.
pub(super) fn extend(builder: &mut Builder, whole: Value, width: Width) -> Value {
    let stored = width.stored_ty(Ty::I32);
    match width {
        Width::Full => whole,
        Width::U8 | Width::U16 => builder.op_imm(Op::And, whole, stored.mask()),
        Width::S8 | Width::S16 => {
            let spare = u64::from(32 - stored.bits());
            let raised = builder.op_imm(Op::Shl, whole, spare);
            builder.op_imm(Op::AShr, raised, spare)
        }
    }
}

/// The offset of the lane's cell in the row that starts at `row`.
pub(super) fn in_row(builder: &mut Builder, row: Value) -> Value {
    let lane = builder.builtin(Builtin::Lane);
    multiply_add(builder, lane, CELL_BYTES, row)
}

/// The bytes that each lane gets for a private region of `size` bytes: enough for any one access.
pub(super) fn private_bytes(size: u32) -> u32 {
    size.next_multiple_of(CELL_BYTES).max(2 * CELL_BYTES)
}

/// How the waves of a workgroup get their private memory.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Frames {
    /// Each wave ends before the next starts, so they use the same.
    Reused,
    ForEachWave,
}

/// Turns each private region into workgroup memory with room for every lane that needs it.
pub(super) fn share_private_regions(function: &mut Function, tiling: &Tiling, frames: Frames) {
    let lanes = if frames == Frames::ForEachWave { tiling.footprint() } else { tiling.lanes };
    for region in function.regions.iter_mut().filter(|region| region.space == Space::Private) {
        region.space = Space::Workgroup;
        region.size = private_bytes(region.size).saturating_mul(lanes);
    }
}
