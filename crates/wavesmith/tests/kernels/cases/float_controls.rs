//! Flush-to-zero and round-toward-zero, where they take more than arithmetic. The reader's own tests go through each
//! instruction.

use crate::harness::{Case, Each, cases};

cases! {
    half_atomics_round, single_atomics_round, double_atomics_round, atomics_flush, subgroup_sums_round, ldexp_rounds,
    halves_are_flushed_as_they_unpack, specialised_conversions_round, sign_of_nan,
}

/// All 64 invocations add 1.5 to a cell in which 1 is the last place, so that each sum is a tie.
fn atomics_round(bits: u32, start: u64) -> Case {
    let (extension, wide) = if bits == 16 { ("float16_add", "Float16") } else { ("float_add", "Float64") };
    let (float, declared) =
        if bits == 32 { ("%f32", String::new()) } else { ("%f", format!("%f = OpTypeFloat {bits}")) };
    Each::assembly(&format!(
        "OpCapability RoundingModeRTZ \n OpCapability AtomicFloat{bits}AddEXT \n OpCapability {wide}
         OpExtension \"SPV_EXT_shader_atomic_{extension}\"
         OpExecutionMode %main RoundingModeRTZ {bits}
         ---
         {declared}
         %start = OpConstant {float} {start} \n %step = OpConstant {float} 1.5 \n %order = OpConstant %u32 0x108
         %cellptr = OpTypePointer Workgroup {float}
         %cell = OpVariable %cellptr Workgroup
         ---
         OpStore %cell %start \n OpControlBarrier %2 %2 %order
         %old = OpAtomicFAddEXT {float} %cell %2 %0 %step \n OpControlBarrier %2 %2 %order
         %sum = OpLoad {float} %cell \n %gain = OpFSub {float} %sum %start \n %result = OpConvertFToU %u32 %gain"
    ))
    .gives(|it| it.put(64))
}

fn half_atomics_round() -> Case {
    atomics_round(16, 1 << 10)
}

fn single_atomics_round() -> Case {
    atomics_round(32, 1 << 23)
}

fn double_atomics_round() -> Case {
    atomics_round(64, 1 << 52)
}

fn atomics_flush() -> Case {
    Each::assembly(
        "OpCapability DenormFlushToZero \n OpCapability AtomicFloat32AddEXT
         OpExtension \"SPV_EXT_shader_atomic_float_add\"
         OpExecutionMode %main DenormFlushToZero 32
         ---
         %size = OpConstant %u32 128 \n %least = OpConstant %f32 -0x1p-126 \n %more = OpConstant %f32 0x1.8p-126
         %array = OpTypeArray %f32 %size \n %arrayptr = OpTypePointer Workgroup %array
         %cellptr = OpTypePointer Workgroup %f32
         %cells = OpVariable %arrayptr Workgroup
         ---
         %cell = OpAccessChain %cellptr %cells %me \n OpStore %cell %more
         %old = OpAtomicFAddEXT %f32 %cell %2 %0 %least \n %sum = OpLoad %f32 %cell \n %result = OpBitcast %u32 %sum",
    )
    .gives(|it| it.put(0))
}

/// A sum of the largest floats never rounds to infinity. Only some lanes take part.
fn subgroup_sums_round() -> Case {
    Each::assembly(
        "OpCapability RoundingModeRTZ \n OpCapability GroupNonUniformArithmetic
         OpExecutionMode %main RoundingModeRTZ 32
         ---
         %most = OpConstant %f32 0x1.fffffep127 \n %one = OpConstant %f32 1
         ---
         %bit = OpBitwiseAnd %u32 %x %1 \n %joins = OpIEqual %bool %bit %1
         OpSelectionMerge %end None \n OpBranchConditional %joins %some %end
         %some = OpLabel
         %total = OpGroupNonUniformFAdd %f32 %3 Reduce %most \n %bits = OpBitcast %u32 %total
         %before = OpGroupNonUniformFAdd %f32 %3 ExclusiveScan %one \n %count = OpConvertFToU %u32 %before
         %both = OpISub %u32 %bits %count \n OpBranch %end
         %end = OpLabel \n %result = OpPhi %u32 %0 %entry %both %some",
    )
    .gives(|it| {
        let before = (it.subgroup().start..it.me).filter(|&other| it.input(other) & 1 == 1).count() as u32;
        it.put(if it.x & 1 == 1 { f32::MAX.to_bits() - before } else { 0 });
    })
}

fn ldexp_rounds() -> Case {
    Each::assembly(
        "OpCapability RoundingModeRTZ \n OpExecutionMode %main RoundingModeRTZ 32
         ---
         ---
         %bits = OpShiftRightLogical %u32 %x %8 \n %tiny = OpBitcast %f32 %bits
         %places = OpBitwiseAnd %u32 %y %3 \n %power = OpSNegate %u32 %places
         %less = OpExtInst %f32 %glsl Ldexp %tiny %power \n %result = OpBitcast %u32 %less",
    )
    .gives(|it| it.put(it.x >> 8 >> (it.y & 3)))
}

fn halves_are_flushed_as_they_unpack() -> Case {
    Each::assembly(
        "OpCapability DenormFlushToZero \n OpCapability Float16 \n OpExecutionMode %main DenormFlushToZero 16
         ---
         %pair = OpTypeVector %f32 2 \n %kept = OpConstant %u32 0x83ff
         ---
         %bits = OpBitwiseAnd %u32 %x %kept \n %both = OpExtInst %pair %glsl UnpackHalf2x16 %bits
         %low = OpCompositeExtract %f32 %both 0 \n %result = OpBitcast %u32 %low",
    )
    .gives(|it| it.put((it.x & 0x8000) << 16))
}

fn specialised_conversions_round() -> Case {
    Each::assembly(
        "OpCapability RoundingModeRTZ \n OpCapability Float16 \n OpExecutionMode %main RoundingModeRTZ 16
         ---
         %f16 = OpTypeFloat 16 \n %given = OpSpecConstant %f32 1.0009 \n %half = OpSpecConstantOp %f16 FConvert %given
         ---
         %wide = OpFConvert %f32 %half \n %result = OpBitcast %u32 %wide",
    )
    .gives(|it| it.put_float(1.0))
}

fn sign_of_nan() -> Case {
    Each::wgsl("putf(sign(bitcast<f32>(x | 0x7fc00000)));")
        .gives(|it| it.put(0))
        .only_in(&[wavesmith::FloatMode::Strict, wavesmith::FloatMode::Default])
}
