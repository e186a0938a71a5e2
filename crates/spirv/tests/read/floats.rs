//! Float arithmetic, GLSL.std.450, flags and execution modes.

use wavesmith_ir::{Flags, Op};
use wavesmith_spirv::FloatMode;

use crate::kernel::Kernel;

kernels! {
    comparisons_treat_nan_as_named: "
        %v = VectorExtractDynamic %f32 #1.0,2.0,3.0,NaN %x
        %a = FOrdEqual %bool %v #2.0; ExpectBool %a 0 1 0 0; %b = FUnordEqual %bool %v #2.0; ExpectBool %b 0 1 0 1
        %c = FOrdNotEqual %bool %v #2.0; ExpectBool %c 1 0 1 0; %d = FUnordNotEqual %bool %v #2.0; ExpectBool %d 1 0 1 1
        %e = FOrdLessThan %bool %v #2.0; ExpectBool %e 1 0 0 0; %f = FUnordLessThan %bool %v #2.0; ExpectBool %f 1 0 0 1
        %g = FOrdGreaterThan %bool %v #2.0; ExpectBool %g 0 0 1 0; %h = FUnordGreaterThan %bool %v #2.0
        ExpectBool %h 0 0 1 1
        %i = FOrdLessThanEqual %bool %v #2.0; ExpectBool %i 1 1 0 0
        %j = FUnordLessThanEqual %bool %v #2.0; ExpectBool %j 1 1 0 1
        %k = FOrdGreaterThanEqual %bool %v #2.0; ExpectBool %k 0 1 1 0
        %l = FUnordGreaterThanEqual %bool %v #2.0; ExpectBool %l 0 1 1 1
        %m = IsNan %bool %v; ExpectBool %m 0 0 0 1; %n = IsInf %bool #-inf; ExpectBool %n 1"

    remainders_and_parts: "
        %a = FMod %f32x2 #-7.0,7.0 #3.0,-3.0; ExpectParts %a 2.0 -2.0; %b = FRem %f32x2 #-7.0,7.0 #3.0,-3.0
        ExpectParts %b -1.0 1.0
        %c = ExtInst %f32 %glsl Fract #-1.25; Expect %c 0.75
        %two = TypeStruct %f32 %f32; %d = ExtInst %two %glsl ModfStruct #-1.25; ExpectParts %d -0.25 -1.0
        %e = ExtInst %two %glsl ModfStruct #inf; ExpectParts %e 0.0 inf
        %exponent = Variable %*local Function; %f = ExtInst %f32 %glsl Frexp #12.0 %exponent; Expect %f 0.75
        %g = Load %u32 %exponent; Expect %g 4; %h = ExtInst %f32 %glsl Ldexp #3.0 %x; Expect %h 3.0 6.0 12.0
        %i = QuantizeToF16 %f32x3 #1.0001,0.00001,70000.0; ExpectParts %i 1.0 0.0 inf"

    shaping_functions: "
        %a = ExtInst %f32x3 %glsl FSign #-2.0,NaN,3.0; ExpectParts %a -1.0 0.0 1.0
        %b = ExtInst %f32 %glsl FMix #2.0 #10.0 #0.25; Expect %b 4.0
        %c = ExtInst %f32x2 %glsl Step #1.0,1.0 #0.5,1.0; ExpectParts %c 0.0 1.0
        %d = ExtInst %f32x3 %glsl SmoothStep #1.0,1.0,1.0 #5.0,5.0,5.0 #0.0,2.0,9.0; ExpectParts %d 0.0 0.15625 1.0
        %e = ExtInst %f32x2 %glsl NClamp #NaN,7.0 #1.0,1.0 #2.0,2.0; ExpectParts %e 1.0 2.0
        %f = ExtInst %f32 %glsl Degrees #1.0; Expect %f 57.29578; %g = ExtInst %f32 %glsl Radians #90.0
        Expect %g 1.5707964
        %h = ExtInst %f32 %glsl Atan2 #1.0 #-1.0; Expect %h 2.3561945; %i = ExtInst %f32 %glsl Pow #2.0 #3.0
        Expect %i 8.0
        %j = FmaKHR %f32 #2.0 #3.0 #4.0; Expect %j 10.0"

    geometry: "
        %a = ExtInst %f32 %glsl Length #3.0,4.0; Expect %a 5.0; %b = ExtInst %f32 %glsl Distance #1.0 #4.0
        Expect %b 3.0
        %c = ExtInst %f32x2 %glsl Normalize #3.0,4.0; ExpectParts %c 0.6 0.8
        %d = ExtInst %f32x3 %glsl Cross #1.0,2.0,3.0 #4.0,5.0,7.0; ExpectParts %d -1.0 5.0 -3.0
        %e = ExtInst %f32x2 %glsl FaceForward #1.0,2.0 #1.0,0.0 #1.0,1.0; ExpectParts %e -1.0 -2.0
        %f = ExtInst %f32x2 %glsl Reflect #0.6,-0.8 #0.0,1.0; ExpectParts %f 0.6 0.8
        %g = ExtInst %f32x2 %glsl Refract #0.8,-0.6 #0.0,1.0 #0.75; ExpectParts %g 0.6 -0.8
        %h = ExtInst %f32x2 %glsl Refract #0.8,-0.6 #0.0,1.0 #2.0; ExpectParts %h 0.0 0.0"

    matrix_products: "
        %m3x2 = TypeMatrix %f32x2 3; %m2x3 = TypeMatrix %f32x3 2; %m2 = TypeMatrix %f32x2 2
        %m = ConstantComposite %m3x2 #1.0,2.0 #3.0,4.0 #5.0,6.0
        %a = MatrixTimesVector %f32x2 %m #1.0,10.0,100.0; ExpectParts %a 531.0 642.0
        %b = VectorTimesMatrix %f32x3 #1.0,10.0 %m; ExpectParts %b 21.0 43.0 65.0
        %t = Transpose %m2x3 %m; %half = MatrixTimesScalar %m2x3 %t #0.5; %square = MatrixTimesMatrix %m2 %m %half
        %c = CompositeExtract %f32x2 %square 1; ExpectParts %c 22.0 28.0
        %outer = OuterProduct %m3x2 #1.0,2.0 #3.0,4.0,5.0; %d = CompositeExtract %f32x2 %outer 2
        ExpectParts %d 5.0 10.0
        %e = Dot %f32 #1.0,2.0 #3.0,4.0; Expect %e 11.0"

    determinants_and_inverses: "
        %m2 = TypeMatrix %f32x2 2; %m3 = TypeMatrix %f32x3 3; %m4 = TypeMatrix %f32x4 4
        %a = ConstantComposite %m2 #1.0,2.0 #3.0,4.0; %b = ConstantComposite %m3 #2.0,0.0,1.0 #1.0,3.0,2.0 #1.0,1.0,4.0
        %c = ConstantComposite %m4 #1.0,2.0,0.0,1.0 #0.0,1.0,3.0,2.0 #4.0,0.0,1.0,1.0 #2.0,1.0,0.0,5.0
        %da = ExtInst %f32 %glsl Determinant %a; Expect %da -2.0; %db = ExtInst %f32 %glsl Determinant %b
        Expect %db 18.0
        %ia = ExtInst %m2 %glsl MatrixInverse %a; %first = CompositeExtract %f32x2 %ia 0; ExpectParts %first -2.0 1.0
        %ic = ExtInst %m4 %glsl MatrixInverse %c; %there = MatrixTimesVector %f32x4 %c #1.0,2.0,3.0,4.0
        %back = MatrixTimesVector %f32x4 %ic %there; ExpectParts %back 1.0 2.0 3.0 4.0"

    packing: "
        %a = ExtInst %u32 %glsl PackUnorm4x8 #0.0,0.2,1.0,7.0; Expect %a 0xffff3300
        %b = ExtInst %u32 %glsl PackSnorm4x8 #-7.0,0.0,1.0,-0.25; Expect %b 0xe07f0081
        %c = ExtInst %u32 %glsl PackSnorm2x16 #-1.0,1.0; Expect %c 0x7fff8001
        %d = ExtInst %u32 %glsl PackHalf2x16 #1.0,-2.0; Expect %d 0xc0003c00
        %e = ExtInst %f32x4 %glsl UnpackSnorm4x8 #0x7f008180; ExpectParts %e -1.0 -1.0 0.0 1.0
        %f = ExtInst %f32x2 %glsl UnpackUnorm2x16 #0xffff3333; ExpectParts %f 0.2 1.0
        %g = ExtInst %f32x2 %glsl UnpackHalf2x16 %d; ExpectParts %g 1.0 -2.0
        %h = ExtInst %u32x2 %glsl UnpackDouble2x32 #1.5L; ExpectParts %h 0 0x3ff80000
        %i = ExtInst %f64 %glsl PackDouble2x32 %h; %j = FConvert %f32 %i; Expect %j 1.5"

    denormals_flush_where_asked: "
        ExecutionMode %main DenormFlushToZero 32; %tiny = Bitcast %f32 #5
        %a = FMul %f32 %tiny #1.0e30; Expect %a 0; %b = FMul %f32 #-1.0e-30 #1.0e-10; Expect %b 0x80000000
        %c = FMul %f64 #1.0e-300L #1.0e-10L; %d = FOrdEqual %bool %c #0.0L; ExpectBool %d 0; Expect %tiny 5"

    rounding_follows_the_mode_and_decorations: "
        ExecutionMode %main RoundingModeRTZ 32
        %a = FDiv %f32 #1.0 #3.0; Expect %a 0x3eaaaaaa; %b = ConvertUToF %f32 #-1; Expect %b 0x4f7fffff
        %c = FConvert %f16 #1.0001; Decorate %c FPRoundingMode RTP; %d = FConvert %f32 %c; Expect %d 1.0009766
        %e = FConvert %f16 #1.0009; %f = FConvert %f32 %e; Expect %f 1.0009766"
}

#[test]
fn flags_follow_the_mode_and_the_module() {
    let flags = |mode, extra: &str| {
        let mut kernel = Kernel::new(&format!("%v = ConvertUToF %f32 %x; %sum = FAdd %f32 %v %v; {extra}"));
        kernel.options.float_mode = mode;
        kernel.built(Op::FAdd)[0].flags
    };
    let usual = Flags::CONTRACT | Flags::APPROXIMATE;
    let special = Flags::NO_NAN | Flags::NO_INFINITY | Flags::NO_SIGNED_ZERO;
    assert_eq!(flags(FloatMode::Strict, "Decorate %sum FPFastMathMode 0x7000f"), Flags::NONE);
    assert_eq!(flags(FloatMode::Default, ""), usual);
    assert_eq!(flags(FloatMode::Fast, ""), usual | special | Flags::REASSOCIATE);
    assert_eq!(flags(FloatMode::Default, "Decorate %sum NoContraction"), Flags::APPROXIMATE);
    assert_eq!(flags(FloatMode::Fast, "Decorate %sum NoContraction"), Flags::APPROXIMATE | special);
    assert_eq!(flags(FloatMode::Fast, "ExecutionMode %main SignedZeroInfNanPreserve 32"), usual | Flags::REASSOCIATE);
    let default = "ExecutionModeId %main FPFastMathDefault %f32 #0x30000";
    assert_eq!(flags(FloatMode::Default, default), usual | Flags::REASSOCIATE);
    let overridden = format!("{default}; Decorate %sum FPFastMathMode 1");
    assert_eq!(flags(FloatMode::Fast, &overridden), Flags::APPROXIMATE | Flags::NO_NAN);
    assert_eq!(flags(FloatMode::Fast, "ExecutionModeId %main FPFastMathDefault %f16 #0x30000"), Flags::APPROXIMATE);
}

#[test]
fn only_fast_estimates_quotients_and_roots() {
    let flags = |mode, op, code: &str| {
        let mut kernel = Kernel::new(&format!("%v = ConvertUToF %f32 %x; %w = FNegate %f32 %v; %r = {code}"));
        kernel.options.float_mode = mode;
        kernel.built(op)[0].flags & (Flags::CONTRACT | Flags::APPROXIMATE)
    };
    for (op, code) in [(Op::FDiv, "FDiv %f32 %v %w"), (Op::Sqrt, "ExtInst %f32 %glsl Sqrt %v")] {
        assert_eq!(flags(FloatMode::Default, op, code), Flags::CONTRACT);
        assert_eq!(flags(FloatMode::Fast, op, code), Flags::CONTRACT | Flags::APPROXIMATE);
        assert_eq!(flags(FloatMode::Fast, op, &format!("{code}; Decorate %r NoContraction")), Flags::NONE);
    }
    assert_eq!(flags(FloatMode::Fast, Op::Fma, "FmaKHR %f32 %v %w %v"), Flags::NONE);
}

#[test]
fn only_strict_minimums_order_zeros() {
    let mut kernel = Kernel::new("%v = ConvertUToF %f32 %x; %least = ExtInst %f32 %glsl FMin %v #1.0");
    assert!(kernel.built(Op::FMin)[0].flags.has(Flags::NO_SIGNED_ZERO));
    kernel.options.float_mode = FloatMode::Strict;
    assert_eq!(kernel.built(Op::FMin)[0].flags, Flags::NONE);
}
