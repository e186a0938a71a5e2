//! Which instruction does what.

use wavesmith_ir::{AtomicOp, Op as Ir, Ty};

use super::address::Family;
use super::build::Extension;
use crate::machine::Op::{self as Code, *};

/// For the scalar unit, and for the vector unit with the operands exchanged.
pub fn integer(op: Ir) -> Option<[Code; 2]> {
    Some(match op {
        Ir::Add => [SAddI32, VAddNcU32],
        Ir::Sub => [SSubI32, VSubrevNcU32],
        Ir::Mul => [SMulI32, VMulLoU32],
        Ir::UMulHi => [SMulHiU32, VMulHiU32],
        Ir::SMulHi => [SMulHiI32, VMulHiI32],
        Ir::And => [SAndB32, VAndB32],
        Ir::Or => [SOrB32, VOrB32],
        Ir::Xor => [SXorB32, VXorB32],
        Ir::Shl => [SLshlB32, VLshlrevB32],
        Ir::LShr => [SLshrB32, VLshrrevB32],
        Ir::AShr => [SAshrI32, VAshrrevI32],
        Ir::UMin => [SMinU32, VMinU32],
        Ir::UMax => [SMaxU32, VMaxU32],
        Ir::SMin => [SMinI32, VMinI32],
        Ir::SMax => [SMaxI32, VMaxI32],
        _ => return None,
    })
}

/// `outer(inner(a, b), c)`.
pub fn fused_integer(outer: Ir, inner: Ir) -> Option<Code> {
    Some(match (outer, inner) {
        (Ir::Shl, Ir::Add) => VAddLshlU32,
        (Ir::Or, Ir::Shl) => VLshlOrB32,
        (Ir::Or, Ir::And) => VAndOrB32,
        (Ir::Or, Ir::Or) => VOr3B32,
        (Ir::Xor, Ir::Xor) => VXor3B32,
        (Ir::UMin, Ir::UMin) => VMin3U32,
        (Ir::UMax, Ir::UMax) => VMax3U32,
        (Ir::SMin, Ir::SMin) => VMin3I32,
        (Ir::SMax, Ir::SMax) => VMax3I32,
        (Ir::UMin, Ir::UMax) => VMaxminU32,
        (Ir::UMax, Ir::UMin) => VMinmaxU32,
        (Ir::SMin, Ir::SMax) => VMaxminI32,
        (Ir::SMax, Ir::SMin) => VMinmaxI32,
        _ => return None,
    })
}

fn by_width<T>(ty: Ty, [half, single, double]: [T; 3]) -> T {
    match ty {
        Ty::F16 => half,
        Ty::F32 => single,
        _ => double,
    }
}

/// An f64 subtraction is an addition, whose caller negates the second input.
pub fn float(op: Ir, ty: Ty) -> Option<Code> {
    let codes = match op {
        Ir::FAdd => [VAddF16, VAddF32, VAddF64],
        Ir::FSub => [VSubF16, VSubF32, VAddF64],
        Ir::FMul => [VMulF16, VMulF32, VMulF64],
        Ir::Fma => [VFmaF16, VFmaF32, VFmaF64],
        Ir::FMin => [VMinF16, VMinF32, VMinF64],
        Ir::FMax => [VMaxF16, VMaxF32, VMaxF64],
        Ir::Floor => [VFloorF16, VFloorF32, VFloorF64],
        Ir::Ceil => [VCeilF16, VCeilF32, VCeilF64],
        Ir::RoundZero => [VTruncF16, VTruncF32, VTruncF64],
        Ir::RoundEven => [VRndneF16, VRndneF32, VRndneF64],
        _ => return None,
    };
    Some(by_width(ty, codes))
}

/// What the scalar unit has in place of a vector operation on floats, on some chips.
pub fn scalar_float(vector: Code) -> Option<Code> {
    Some(match vector {
        VAddF32 => SAddF32,
        VSubF32 => SSubF32,
        VMulF32 => SMulF32,
        VFmaF32 => SFmacF32,
        VMinF32 => SMinF32,
        VMaxF32 => SMaxF32,
        VFloorF32 => SFloorF32,
        VCeilF32 => SCeilF32,
        VTruncF32 => STruncF32,
        VRndneF32 => SRndneF32,
        VCvtF32I32 => SCvtF32I32,
        VCvtF32U32 => SCvtF32U32,
        VCvtI32F32 => SCvtI32F32,
        VCvtU32F32 => SCvtU32F32,
        _ => return None,
    })
}

pub fn scalar_comparison(op: Ir, ty: Ty) -> Option<Code> {
    Some(match op {
        _ if ty == Ty::F64 => return None,
        Ir::FEq => SCmpEqF32,
        Ir::FNe => SCmpNeqF32,
        Ir::FLt => SCmpLtF32,
        Ir::FLe => SCmpLeF32,
        Ir::Eq => SCmpEqU32,
        Ir::Ne => SCmpLgU32,
        Ir::ULt => SCmpLtU32,
        Ir::ULe => SCmpLeU32,
        Ir::SLt => SCmpLtI32,
        Ir::SLe => SCmpLeI32,
        _ => return None,
    })
}

/// The comparison and its opposite.
pub fn vector_comparison(op: Ir, ty: Ty) -> Option<[Code; 2]> {
    Some(match (op, ty) {
        (Ir::Eq, Ty::I32) => [VCmpEqU32, VCmpNeU32],
        (Ir::Ne, Ty::I32) => [VCmpNeU32, VCmpEqU32],
        (Ir::ULt, Ty::I32) => [VCmpLtU32, VCmpGeU32],
        (Ir::ULe, Ty::I32) => [VCmpLeU32, VCmpGtU32],
        (Ir::SLt, Ty::I32) => [VCmpLtI32, VCmpGeI32],
        (Ir::SLe, Ty::I32) => [VCmpLeI32, VCmpGtI32],
        (Ir::FEq, _) => by_width(ty, [[VCmpEqF16, VCmpNeqF16], [VCmpEqF32, VCmpNeqF32], [VCmpEqF64, VCmpNeqF64]]),
        (Ir::FNe, _) => by_width(ty, [[VCmpNeqF16, VCmpEqF16], [VCmpNeqF32, VCmpEqF32], [VCmpNeqF64, VCmpEqF64]]),
        (Ir::FLt, _) => by_width(ty, [[VCmpLtF16, VCmpNltF16], [VCmpLtF32, VCmpNltF32], [VCmpLtF64, VCmpNltF64]]),
        (Ir::FLe, _) => by_width(ty, [[VCmpLeF16, VCmpNleF16], [VCmpLeF32, VCmpNleF32], [VCmpLeF64, VCmpNleF64]]),
        _ => return None,
    })
}

/// For 1, 2, 4, 8 and 16 words.
pub fn scalar_load(family: Family, words: u32) -> Code {
    let codes = match family {
        Family::Global => [SLoadB32, SLoadB64, SLoadB128, SLoadB256, SLoadB512],
        Family::Buffer => [SBufferLoadB32, SBufferLoadB64, SBufferLoadB128, SBufferLoadB256, SBufferLoadB512],
        Family::Lds | Family::Scratch => unreachable!("the scalar unit reads only global memory"),
    };
    codes[words.ilog2() as usize]
}

/// The rows below are in the order of [`Family`].
pub fn load(family: Family, bytes: u32, extension: Extension) -> Code {
    let codes = match (bytes, extension) {
        (1, Extension::Zero) => [GlobalLoadU8, BufferLoadU8, DsLoadU8, ScratchLoadU8],
        (1, Extension::Sign) => [GlobalLoadI8, BufferLoadI8, DsLoadI8, ScratchLoadI8],
        (2, Extension::Zero) => [GlobalLoadU16, BufferLoadU16, DsLoadU16, ScratchLoadU16],
        (2, Extension::Sign) => [GlobalLoadI16, BufferLoadI16, DsLoadI16, ScratchLoadI16],
        (4, _) => [GlobalLoadB32, BufferLoadB32, DsLoadB32, ScratchLoadB32],
        (8, _) => [GlobalLoadB64, BufferLoadB64, DsLoadB64, ScratchLoadB64],
        (12, _) => [GlobalLoadB96, BufferLoadB96, DsLoadB96, ScratchLoadB96],
        _ => [GlobalLoadB128, BufferLoadB128, DsLoadB128, ScratchLoadB128],
    };
    codes[family as usize]
}

pub fn store(family: Family, bytes: u32) -> Code {
    let codes = match bytes {
        1 => [GlobalStoreB8, BufferStoreB8, DsStoreB8, ScratchStoreB8],
        2 => [GlobalStoreB16, BufferStoreB16, DsStoreB16, ScratchStoreB16],
        4 => [GlobalStoreB32, BufferStoreB32, DsStoreB32, ScratchStoreB32],
        8 => [GlobalStoreB64, BufferStoreB64, DsStoreB64, ScratchStoreB64],
        12 => [GlobalStoreB96, BufferStoreB96, DsStoreB96, ScratchStoreB96],
        _ => [GlobalStoreB128, BufferStoreB128, DsStoreB128, ScratchStoreB128],
    };
    codes[family as usize]
}

/// Whether anything reads what an atomic found in memory.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OldValue {
    Used,
    Unused,
}

/// With no operation, a compare-exchange. Only LDS has opcodes of its own for an atomic whose result is unused.
pub fn atomic(family: Family, op: Option<AtomicOp>, ty: Ty, old: OldValue) -> Option<Code> {
    use AtomicOp::*;
    let codes = match (op, ty.bits() == 64) {
        _ if family == Family::Scratch => return None,
        (None, false) => [GlobalAtomicCmpswapB32, BufferAtomicCmpswapB32, DsCmpstoreRtnB32, DsCmpstoreRtnB32],
        (None, true) => [GlobalAtomicCmpswapB64, BufferAtomicCmpswapB64, DsCmpstoreRtnB64, DsCmpstoreRtnB64],
        (Some(Exchange), false) => [GlobalAtomicSwapB32, BufferAtomicSwapB32, DsStorexchgRtnB32, DsStorexchgRtnB32],
        (Some(Exchange), true) => [GlobalAtomicSwapB64, BufferAtomicSwapB64, DsStorexchgRtnB64, DsStorexchgRtnB64],
        (Some(Add), false) => [GlobalAtomicAddU32, BufferAtomicAddU32, DsAddRtnU32, DsAddU32],
        (Some(Add), true) => [GlobalAtomicAddU64, BufferAtomicAddU64, DsAddRtnU64, DsAddU64],
        (Some(And), false) => [GlobalAtomicAndB32, BufferAtomicAndB32, DsAndRtnB32, DsAndB32],
        (Some(And), true) => [GlobalAtomicAndB64, BufferAtomicAndB64, DsAndRtnB64, DsAndB64],
        (Some(Or), false) => [GlobalAtomicOrB32, BufferAtomicOrB32, DsOrRtnB32, DsOrB32],
        (Some(Or), true) => [GlobalAtomicOrB64, BufferAtomicOrB64, DsOrRtnB64, DsOrB64],
        (Some(Xor), false) => [GlobalAtomicXorB32, BufferAtomicXorB32, DsXorRtnB32, DsXorB32],
        (Some(Xor), true) => [GlobalAtomicXorB64, BufferAtomicXorB64, DsXorRtnB64, DsXorB64],
        (Some(UMin), false) => [GlobalAtomicMinU32, BufferAtomicMinU32, DsMinRtnU32, DsMinU32],
        (Some(UMin), true) => [GlobalAtomicMinU64, BufferAtomicMinU64, DsMinRtnU64, DsMinU64],
        (Some(UMax), false) => [GlobalAtomicMaxU32, BufferAtomicMaxU32, DsMaxRtnU32, DsMaxU32],
        (Some(UMax), true) => [GlobalAtomicMaxU64, BufferAtomicMaxU64, DsMaxRtnU64, DsMaxU64],
        (Some(SMin), false) => [GlobalAtomicMinI32, BufferAtomicMinI32, DsMinRtnI32, DsMinI32],
        (Some(SMin), true) => [GlobalAtomicMinI64, BufferAtomicMinI64, DsMinRtnI64, DsMinI64],
        (Some(SMax), false) => [GlobalAtomicMaxI32, BufferAtomicMaxI32, DsMaxRtnI32, DsMaxI32],
        (Some(SMax), true) => [GlobalAtomicMaxI64, BufferAtomicMaxI64, DsMaxRtnI64, DsMaxI64],
        (Some(FAdd), false) => [GlobalAtomicAddF32, BufferAtomicAddF32, DsAddRtnF32, DsAddF32],
        // The hardware's minimum and maximum may keep a NaN, which the IR drops.
        (Some(FAdd), true) | (Some(FMin | FMax), _) => return None,
    };
    Some(codes[family as usize + usize::from(family == Family::Lds && old == OldValue::Unused)])
}
