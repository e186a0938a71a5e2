//! Each float instruction under flush-to-zero and round-toward-zero, at each width.
//!
//! A row is code that defines `%r`, then `->` and the constant that `%r` must equal bit for bit. Where the code is one
//! instruction, `%r =` is left out. `%f` is the width's type, and `Glsl` starts an extended instruction that gives one.

use wavesmith_ir::{Ty, float_bits, float_value};
use wavesmith_spirv::FloatMode;

use crate::kernel::Kernel;

const WIDTHS: [Ty; 3] = [Ty::F16, Ty::F32, Ty::F64];

fn constants(ty: Ty) -> String {
    let bits = |number| float_bits(ty, number);
    let (one, sign, infinity) = (bits(1.0), ty.sign_bit(), bits(f64::INFINITY));
    let least = bits(2.0) - one;
    let speck = bits((float_value(ty, one + 1) - 1.0) / 8.0);
    let scalars = [
        ("zero", 0),
        ("1st", 1),
        ("3rd", 3),
        ("denormal", least / 2),
        ("least", least),
        ("least.5", least + least / 2),
        ("speck", speck),
        ("half", bits(0.5)),
        ("below", one - 1),
        ("one", one),
        ("above", one + 1),
        ("further", one + 2),
        ("two", bits(2.0)),
        ("most", infinity - 1),
        ("inf", infinity),
    ];
    let (width, long) = (ty.bits(), if ty == Ty::F64 { "L" } else { "" });
    let mut text = format!(
        "%f = TypeFloat {width}; %bits = TypeInt {width} 0; %v = TypeVector %f 2; %m = TypeMatrix %v 2
        %*cell = TypePointer Workgroup %f; %both = TypeStruct %f %f
        %split = TypeStruct %f %u32; %cells = TypeArray %f #8; %*cells = TypePointer Workgroup %cells
        %all = Variable %*cells Workgroup; %own = AccessChain %*cell %all %x; %first = IEqual %bool %x #0\n"
    );
    for (name, value) in scalars {
        text += &format!(
            "%{name} = Constant %f {value:#x}{long}; %-{name} = Constant %f {:#x}{long}
            %{name}s = ConstantComposite %v %{name} %{name}\n",
            value | sign
        );
    }
    text
}

fn check(mode: &str, widths: &[Ty], rows: &str) {
    for (&ty, row) in widths.iter().flat_map(|ty| rows.lines().map(move |row| (ty, row.trim()))) {
        let (code, expected) = row.split_once(" -> ").expect("a row has a result");
        let code = if code.contains("%r =") { code.into() } else { format!("%r = {code}") };
        let mut kernel = Kernel::new(&format!(
            "ExecutionMode %main {mode} {}; {}
            {}; %found = Bitcast %bits %r; %wanted = Bitcast %bits {expected}
            %right = IEqual %bool %found %wanted; ExpectBool %right 1",
            ty.bits(),
            constants(ty),
            code.replace("Glsl", "ExtInst %f %glsl"),
        ));
        for float_mode in [FloatMode::Strict, FloatMode::Default, FloatMode::Fast] {
            eprintln!("{ty:?}, {float_mode:?}: {row}");
            kernel.options.float_mode = float_mode;
            kernel.check_once();
        }
    }
}

#[test]
fn operands_steps_and_results_are_flushed() {
    let rows = "FNegate %f %denormal -> %-zero
        FAdd %f %denormal %denormal -> %zero
        FSub %f %least %least.5 -> %-zero
        FMul %f %least %half -> %zero
        FDiv %f %least %two -> %zero
        FDiv %f %denormal %least -> %zero
        FRem %f %least.5 %least -> %zero
        FMod %f %least.5 %least -> %zero
        FmaKHR %f %least %half %zero -> %zero
        Dot %f %leasts %halfs -> %zero
        %p = VectorTimesScalar %v %leasts %half; %r = CompositeExtract %f %p 1 -> %zero
        %a = CompositeConstruct %m %leasts %leasts; %p = MatrixTimesVector %v %a %halfs; %r = CompositeExtract %f %p 1 -> %zero
        %is = FOrdEqual %bool %denormal %zero; %r = Select %f %is %one %zero -> %one
        Glsl FAbs %denormal -> %zero
        Glsl FSign %denormal -> %zero
        Glsl Ceil %denormal -> %zero
        Glsl Floor %-denormal -> %-zero
        Glsl Fract %denormal -> %zero
        Glsl Sqrt %denormal -> %zero
        Glsl InverseSqrt %denormal -> %inf
        Glsl FMin %denormal %one -> %zero
        Glsl NMax %denormal %-one -> %zero
        Glsl FClamp %denormal %-one %one -> %zero
        Glsl FMix %least %least %half -> %zero
        Glsl Step %denormal %zero -> %one
        Glsl SmoothStep %zero %least %denormal -> %zero
        Glsl Fma %least %half %zero -> %zero
        Glsl Ldexp %least #-1 -> %zero
        Glsl Ldexp %denormal #1 -> %zero
        Glsl Length %denormal -> %zero
        Glsl Distance %least.5 %least -> %zero
        Glsl Reflect %denormal %zero -> %zero
        Glsl FaceForward %denormal %one %-one -> %zero
        %p = ExtInst %both %glsl ModfStruct %denormal; %r = CompositeExtract %f %p 0 -> %zero
        %p = ExtInst %split %glsl FrexpStruct %denormal; %r = CompositeExtract %f %p 0 -> %zero
        GroupNonUniformFAdd %f #3 Reduce %denormal -> %zero
        GroupNonUniformFMax %f #3 Reduce %denormal -> %zero
        %t = Select %f %first %least %half; %r = GroupNonUniformFMul %f #3 Reduce %t -> %zero
        %t = Select %f %first %denormal %zero; %is = GroupNonUniformAllEqual %bool #3 %t; %r = Select %f %is %one %zero -> %one
        Store %own %least.5; %old = AtomicFAddEXT %f %own #2 #0 %-least; %r = Load %f %own -> %zero
        Store %own %denormal; %old = AtomicFAddEXT %f %own #2 #0 %least; %r = Load %f %own -> %least
        Store %own %denormal; %old = AtomicFMinEXT %f %own #2 #0 %one; %r = Load %f %own -> %zero
        Store %own %denormal; %old = AtomicFMaxEXT %f %own #2 #0 %-one; %r = Load %f %own -> %zero";
    check("DenormFlushToZero", &WIDTHS, rows);
    let elementary = "Glsl Sin %denormal -> %zero
        Glsl Tan %denormal -> %zero
        Glsl Asin %denormal -> %zero
        Glsl Atan2 %least %two -> %zero
        Glsl Sinh %denormal -> %zero
        Glsl Log2 %denormal -> %-inf
        Glsl Pow %denormal %half -> %zero
        %e = Glsl Log2 %least; %less = FSub %f %e %one; %r = Glsl Exp2 %less -> %zero
        Glsl Radians %least -> %zero
        %w = FConvert %f64 %denormal; %is = FOrdEqual %bool %w #0.0L; %r = Select %f %is %one %zero -> %one
        %w = SpecConstantOp %f64 FConvert %denormal; %is = FOrdEqual %bool %w #0.0L; %r = Select %f %is %one %zero -> %one";
    check("DenormFlushToZero", &WIDTHS[..2], elementary);
    let rows = "FConvert %f #0.00001 -> %zero
        SpecConstantOp %f FConvert #0.00001 -> %zero
        %p = ExtInst %u32 %glsl PackHalf2x16 #0.00001,0.00001; %b = UConvert %u16 %p; %r = Bitcast %f %b -> %zero
        %p = ExtInst %f32x2 %glsl UnpackHalf2x16 #1; %w = CompositeExtract %f32 %p 0; %is = FOrdEqual %bool %w #0.0; %r = Select %f %is %one %zero -> %one";
    check("DenormFlushToZero", &WIDTHS[..1], rows);
}

#[test]
fn every_step_rounds_toward_zero() {
    let rows = "FAdd %f %one %-speck -> %below
        FSub %f %speck %one -> %-below
        FMul %f %most %two -> %most
        FDiv %f %most %-half -> %-most
        FMod %f %-speck %one -> %below
        FmaKHR %f %one %one %-speck -> %below
        Dot %f %mosts %ones -> %most
        %p = VectorTimesScalar %v %3rds %half; %r = CompositeExtract %f %p 1 -> %1st
        %a = CompositeConstruct %m %mosts %mosts; %p = MatrixTimesVector %v %a %ones; %r = CompositeExtract %f %p 1 -> %most
        %c = CompositeConstruct %v %one %speck; %a = CompositeConstruct %m %c %ones; %r = Glsl Determinant %a -> %below
        Glsl Sqrt %further -> %one
        Glsl Fract %-speck -> %below
        Glsl Fma %one %one %-speck -> %below
        Glsl FMix %zero %3rd %half -> %1st
        Glsl Distance %one %speck -> %below
        Glsl Ldexp %3rd #-1 -> %1st
        Glsl Ldexp %-3rd #-2 -> %-zero
        Glsl Ldexp %half #1 -> %one
        Glsl Ldexp %-most #1 -> %-most
        Glsl Ldexp %1st #0x7fffffff -> %most
        Glsl Ldexp %most #0x80000000 -> %zero
        Glsl Ldexp %inf #-1 -> %inf
        %t = Select %f %first %one %-speck; %s = GroupNonUniformFAdd %f #3 ClusteredReduce %t #2; %r = GroupNonUniformBroadcastFirst %f #3 %s -> %below
        GroupNonUniformFAdd %f #3 InclusiveScan %most -> %most
        GroupNonUniformFMul %f #3 Reduce %most -> %most
        Store %own %one; %old = AtomicFAddEXT %f %own #2 #0 %-speck; %r = Load %f %own -> %below
        Store %own %above; %r = AtomicFAddEXT %f %own #2 #0 %speck -> %above";
    check("RoundingModeRTZ", &WIDTHS, rows);
    let narrowing = "FConvert %f #0.99999999999L -> %below
        SpecConstantOp %f FConvert #0.99999999999L -> %below
        Glsl Degrees %most -> %most";
    check("RoundingModeRTZ", &WIDTHS[..2], narrowing);
    let rows = "ConvertUToF %f #70000 -> %most
        ConvertSToF %f #-70000 -> %-most
        %p = ExtInst %u32 %glsl PackHalf2x16 #0.99999,0.0; %b = UConvert %u16 %p; %r = Bitcast %f %b -> %below";
    check("RoundingModeRTZ", &WIDTHS[..1], rows);
}
