use wavesmith_interp::run_words;
use wavesmith_ir::{Aliasing, AtomicOp, Builtin, Flags, LoopHint, Region, Space, float_bits, float_value, verify};

use super::*;

const NUMBERS: [Ty; 7] = [Ty::I8, Ty::I16, Ty::I32, Ty::I64, Ty::F16, Ty::F32, Ty::F64];
const LIKE_AVX512: LegalOps = LegalOps {
    rotate: true,
    leading_zeros: true,
    unsigned_conversions: true,
    bit_functions: false,
    scans: false,
    float_atomics: true,
    narrow_exchange: true,
    half_arithmetic: false,
};
const CASES: u32 = 512;

struct Random(u64);

impl Random {
    fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        self.0 ^ self.0 >> 32
    }

    /// Often on or beside a power of two, or a tie between two narrower floats.
    fn number(&mut self, ty: Ty) -> u64 {
        let (bits, shift) = (self.next(), self.next() % u64::from(ty.bits()));
        let near = |x: u64| x.wrapping_add(bits % 3).wrapping_sub(1);
        let sign = if bits & 8 == 0 { 1.0 } else { -1.0 };
        let power = [-1.0, 0.0, 7.0, 8.0, 15.0, 16.0, 31.0, 32.0, 63.0, 64.0, 2e3f64][self.next() as usize % 11].exp2();
        ty.mask()
            & match (self.next() % 8, ty.is_float()) {
                (0, _) => near(0),
                (1, false) => near(1 << shift),
                (2, false) => near(u64::MAX << shift),
                (3, false) => near(0x8000_0080_0000_0000 >> shift),
                (4 | 5, false) => (ty.signed(bits & ty.mask()) >> shift) as u64,
                (1 | 2, true) => near(float_bits(ty, sign * power)),
                (3, true) => near(float_bits(ty, sign * (bits >> 52) as f64)),
                (4 | 5, true) => float_bits(ty, (bits as i64 >> shift) as f64 / power),
                _ => bits,
            }
    }
}

/// A kernel that stores what `build` makes of the values that it loads, each in 8 bytes.
fn kernel(types: &[Ty], build: impl FnOnce(&mut Builder, &[Value]) -> Value) -> Function {
    let b = &mut Builder::default();
    let (index, buffer) = (b.builtin(Builtin::LocalIndex), b.region(0));
    let offset = b.op_imm(Op::Shl, index, 5);
    let operands: Vec<_> = (1..).zip(types).map(|(slot, &ty)| b.load(ty, buffer, offset, 8 * slot)).collect();
    let mut result = build(b, &operands);
    if b.ty(result) == Ty::Bool {
        let arms = [1, 0].map(|arm| b.i32(arm));
        result = b.select(result, arms[0], arms[1]);
    }
    if b.ty(result).is_float() {
        let (is_nan, mark) = (b.op(Op::FNe, &[result, result]), b.float(b.ty(result), f64::NAN));
        result = b.select(is_nan, mark, result);
    }
    b.store(buffer, offset, 0, result);
    let regions = vec![Region { space: Space::Buffer { slot: 0, aliasing: Aliasing::Apart }, size: 0, name: 0 }];
    let mut function = Function { regions, workgroup_size: [CASES, 1, 1], subgroup_size: 64, ..Function::default() };
    b.finish(&mut function.body);
    function
}

#[track_caller]
fn legalised(function: &Function, ops: &LegalOps) -> Function {
    let (mut function, builder) = (Analysed::new(function.clone()), &mut Builder::default());
    builder.begin(wavesmith_ir::Repertoire { rotates: ops.rotate, estimates: false });
    legalise(&mut function, builder, ops);
    // A later pass must not fold anything illegal back together.
    crate::simplify(&mut function, builder);
    let mut function = function.into_function();
    Rewriter::run(&mut function.body, builder, |rewriter, at| rewriter.copy(at));
    let body = &function.body;
    for inst in &body.insts {
        let has_wide = inst.ty == Ty::I64 || body.uses(inst).iter().any(|&used| body.ty(used) == Ty::I64);
        let carries = inst.op.is_access() || matches!(inst.op, Op::Const | Op::Pair | Op::Low | Op::High | Op::Bitcast);
        assert!(!is_narrow(inst.ty) && (carries || !has_wide) && !is_missing(body, inst, ops), "{inst:?}\n{function}");
    }
    function
}

fn words(cases: impl Iterator<Item = [u64; 4]>) -> Vec<u32> {
    cases.flatten().flat_map(|bits| [bits as u32, (bits >> 32) as u32]).collect()
}

#[track_caller]
fn check_on(function: &Function, input: &[u32]) {
    let expected = run_words(function, [1; 3], &[input]).remove(0);
    let variants = [LegalOps::default(), LIKE_AVX512].map(|ops| legalised(function, &ops));
    for legal in variants.iter().take(if variants[0] == variants[1] { 1 } else { 2 }) {
        let actual = run_words(legal, [1; 3], &[input]).remove(0);
        for (actual, expected) in actual.chunks(8).zip(expected.chunks(8)) {
            assert!(actual == expected, "{actual:x?}, not {expected:x?}\n{function}\n{legal}");
        }
    }
}

#[track_caller]
fn check(function: &Function, types: &[Ty], random: &mut Random) {
    let case = |_| std::array::from_fn(|slot| types.get(slot.wrapping_sub(1)).map_or(0, |&ty| random.number(ty)));
    check_on(function, &words((0..function.invocations()).map(case)));
}

/// Every pure operation on numbers, with each combination of types that it allows.
fn signatures() -> Vec<(Op, Ty, Vec<Ty>)> {
    let mut found = Vec::new();
    for &op in Op::ALL.iter().filter(|op| op.class() == Class::Pure && op.arity() > 0) {
        for (from, ty) in NUMBERS.into_iter().flat_map(|from| Ty::ALL[1..9].iter().map(move |&ty| (from, ty))) {
            let is_shift = matches!(op, Op::Shl | Op::LShr | Op::AShr | Op::Rotl);
            let types = if is_shift { vec![from, Ty::I32] } else { vec![from; op.arity()] };
            let mut function = kernel(&[], |b, _| b.i32(0));
            let mut push = |inst| function.body.push(inst, Default::default());
            let operands: Vec<_> = types.iter().map(|&ty| push(Inst::constant(ty, 0))).collect();
            push(Inst::new(op, ty, &operands));
            found.extend(verify(&function).is_ok().then_some((op, ty, types)));
        }
    }
    assert!(found.len() > 200);
    found
}

#[test]
fn every_operation_keeps_its_meaning() {
    let random = &mut Random(1);
    for (op, ty, types) in signatures() {
        check(&kernel(&types, |b, operands| b.push(Inst::new(op, ty, operands))), &types, random);
    }
}

/// Each operation then meets constants, and operands in every form that another can leave.
#[test]
fn chains_of_operations_keep_their_meaning() {
    let (random, signatures) = (&mut Random(2), signatures());
    // The bits of a NaN are not defined, so no chain looks at them.
    let hides_nan = |op, from: Ty| op != Op::FloatToHalf && (op != Op::Bitcast || from.is_int());
    let signatures: Vec<_> = signatures.into_iter().filter(|(op, _, types)| hides_nan(*op, types[0])).collect();
    for round in 0..1200 {
        let types = [[Ty::I8, Ty::I16, Ty::F16, Ty::I64][round % 4]; 3];
        let mut function = kernel(&types, |b, loaded| {
            let mut values = loaded.to_vec();
            for _ in 0..4 {
                let last = values[values.len() - 1];
                let fitting: Vec<_> = signatures.iter().filter(|(.., types)| types[0] == b.ty(last)).collect();
                let (op, ty, types) = fitting[random.next() as usize % fitting.len()];
                let mut pick = |b: &mut Builder, ty| {
                    let value = values[random.next() as usize % values.len()];
                    if b.ty(value) == ty && random.next() & 3 != 0 { value } else { b.constant(ty, random.number(ty)) }
                };
                let mut operands = vec![last];
                operands.extend(types[1..].iter().map(|&ty| pick(b, ty)));
                let mut result = b.push(Inst::new(*op, *ty, &operands));
                if *ty == Ty::Bool {
                    let arms = [(); 2].map(|()| pick(b, types[0]));
                    result = b.select(result, arms[0], arms[1]);
                }
                values.push(result);
            }
            values[values.len() - 1]
        });
        function.workgroup_size[0] = 32;
        check(&function, &types, random);
    }
}

#[test]
fn half_fma_rounds_once() {
    // The product is a tie, which an addend too small for an f32 sum to hold must break.
    let case = |n: u32| {
        let tie =
            [683.0 * f64::from(1 + n % 2 * 7), if n & 2 == 0 { 3.0 } else { -3.0 }].map(|x| float_bits(Ty::F16, x));
        [0, tie[0], tie[1], u64::from((n & 4) << 13 | n >> 3)]
    };
    assert_eq!(float_value(Ty::F16, case(0)[1]) * 3.0, 2049.0);
    check_on(&kernel(&[Ty::F16; 3], |b, x| b.fma(x[0], x[1], x[2])), &words((0..CASES).map(case)));
}

#[test]
fn values_cross_lanes_and_loops() {
    let random = &mut Random(3);
    for ty in NUMBERS {
        let function = kernel(&[ty, ty, Ty::I32], |b, x| {
            let (moved, first) = (b.op(Op::Shuffle, &[x[0], x[2]]), b.op(Op::ReadFirst, &[x[1]]));
            let (done, count) = (b.begin_block(), b.op_imm(Op::And, x[2], 3));
            let constant = b.constant(ty, u64::MAX / 3);
            let params = b.begin_loop(LoopHint::None, &[moved, count, first, constant]);
            let is_last = b.op_imm(Op::Eq, params[1], 0);
            b.break_if(is_last, done, &[params[3], params[1], params[0]]);
            let left = b.op_imm(Op::Sub, params[1], 1);
            b.end_loop(&[params[2], left, params[3], params[0]]);
            let results = b.end_block();
            b.op(if ty.is_int() { Op::UDiv } else { Op::FSub }, &[results[0], results[2]])
        });
        check(&function, &[ty, ty, Ty::I32], random);
    }
}

/// Makes a value of the type of `values` in one of the forms that an operation can leave.
fn any_form(b: &mut Builder, values: &[Value], random: &mut Random) -> Value {
    use Op::*;
    let ty = b.ty(values[0]);
    let [x, y] = [(); 2].map(|()| match random.next() % 5 {
        0 => b.constant(ty, random.number(ty)),
        _ => values[random.next() as usize % values.len()],
    });
    let ops: &[Op] = match ty {
        Ty::F16 => &[Copy, Copy, Select, FMax, FMin, Floor, FNeg, FAbs, FAdd],
        _ => &[Copy, Copy, Select, SMax, SMin, UMax, UMin, And, Or, Xor, Add, Popcount],
    };
    match ops[random.next() as usize % ops.len()] {
        Copy => x,
        Select => {
            let is_less = b.op(if ty == Ty::F16 { FLt } else { SLt }, &[values[0], y]);
            b.select(is_less, x, y)
        }
        op => b.op(op, &[x, y][..op.arity()]),
    }
}

#[test]
fn forms_cross_joins_and_loops() {
    let random = &mut Random(6);
    for round in 0..450 {
        let ty = [Ty::I8, Ty::I16, Ty::F16][round % 3];
        let mut function = kernel(&[ty, ty, Ty::I32], |b, x| {
            let mut pair = |b: &mut Builder, values: &[Value]| [(); 2].map(|()| any_form(b, values, random));
            let (first, count) = (pair(b, &x[..2]), b.op_imm(Op::And, x[2], 3));
            let done = b.begin_block();
            let params = b.begin_loop(LoopHint::None, &[first[0], first[1], count]);
            let (is_last, last) = (b.op_imm(Op::Eq, params[2], 0), pair(b, &params[..2]));
            b.break_if(is_last, done, &last);
            let (join, skips) = (b.begin_block(), b.op_imm(Op::Eq, params[2], 2));
            let early = pair(b, &params[..2]);
            b.break_if(skips, join, &early);
            let late = pair(b, &[params[0], params[1], x[1]]);
            b.break_to(join, &late);
            let joined = b.end_block();
            let (next, left) = (pair(b, &joined), b.op_imm(Op::Sub, params[2], 1));
            b.end_loop(&[next[0], next[1], left]);
            let results = b.end_block();
            if ty == Ty::F16 {
                return pair(b, &results)[0];
            }
            let words = [0, 1].map(|side| b.resize(Ty::I32, results[side], round >> side & 2 == 0));
            b.sub(words[0], words[1])
        });
        function.workgroup_size[0] = 32;
        check(&function, &[ty, ty, Ty::I32], random);
    }
}

#[test]
fn a_loop_that_never_turns_keeps_a_signalling_nan() {
    let function = kernel(&[Ty::F16, Ty::F16, Ty::I32], |b, x| {
        let done = b.begin_block();
        let params = b.begin_loop(LoopHint::None, &[x[0], x[2]]);
        let is_last = b.op_imm(Op::Eq, params[1], 0);
        b.break_if(is_last, done, &[params[0]]);
        let next = [b.op(Op::FMax, &[params[0], x[1]]), b.op_imm(Op::Sub, params[1], 1)];
        b.end_loop(&next);
        let largest = b.end_block()[0];
        b.bitcast(Ty::I16, largest)
    });
    check_on(&function, &words((0..CASES).map(|n| [0, 0x7c01 + u64::from(n), 0x3c00, u64::from(n % 2)])));
}

#[test]
fn narrow_atomics_touch_only_their_own_bytes() {
    let random = &mut Random(4);
    for ty in [Ty::I8, Ty::I16, Ty::F16] {
        let is_float = |op: &AtomicOp| matches!(op, AtomicOp::FAdd | AtomicOp::FMin | AtomicOp::FMax);
        let atomics = AtomicOp::ALL.iter().filter(|op| is_float(op) == ty.is_float()).map(Some);
        for atomic in atomics.chain(ty.is_int().then_some(None)) {
            let mut function = kernel(&[ty, ty], |b, x| {
                // Neighbouring lanes share words, and the last ones are outside the buffer.
                let (index, buffer) = (b.builtin(Builtin::LocalIndex), b.region(0));
                let offset = b.op_imm(Op::Mul, index, ty.bytes().into());
                let offset = b.op_imm(Op::Add, offset, 32 * 64);
                b.push(match atomic {
                    Some(&op) => Inst::new(Op::Atomic, ty, &[buffer, offset, x[0]]).with_aux(op as u8),
                    None => Inst::new(Op::CompareExchange, ty, &[buffer, offset, x[0], x[1]]),
                })
            });
            function.workgroup_size[0] = 64;
            let input: Vec<u32> = (0..8 * 64 + 12).map(|_| random.next() as u32 & 0x8381_8381).collect();
            check_on(&function, &input);
        }
    }
}

#[test]
fn a_narrow_atomic_reaches_the_end_of_an_odd_buffer() {
    let text =
        "workgroup 4\nregion @b = buffer 0\n%i = builtin local_x\n%at = shl %i, 1\n%old = atomic add @b[%at], 257:i16";
    let mut memory = vec![vec![1, 2, 3, 4, 5, 6, 7u8]];
    let function = legalised(&text.parse().unwrap(), &LIKE_AVX512);
    wavesmith_interp::run(&function, wavesmith_interp::Dispatch::new([1; 3]), &mut memory).unwrap();
    assert_eq!(memory[0], [2, 3, 4, 5, 6, 7, 7]);
}

fn count(function: &Function, op: Op) -> usize {
    let uses = function.body.use_counts();
    function.body.iter().filter(|&(at, inst)| inst.op == op && uses[at] > 0).count()
}

#[test]
fn loads_extend_for_free() {
    let function = kernel(&[Ty::I8, Ty::I16], |b, x| {
        let (signed, unsigned) = (b.resize(Ty::I32, x[0], true), b.resize(Ty::I32, x[1], false));
        b.add(signed, unsigned)
    });
    let legal = legalised(&function, &LIKE_AVX512);
    assert_eq!([Op::And, Op::AShr].map(|op| count(&legal, op)), [0, 0]);
}

#[test]
fn a_signed_field_takes_two_shifts() {
    let random = &mut Random(5);
    for (ty, position) in [(Ty::I8, 8), (Ty::I8, 24), (Ty::I8, 25), (Ty::I16, 16), (Ty::I16, 17)] {
        let function = kernel(&[Ty::I32], |b, x| {
            let field = b.op_imm(Op::LShr, x[0], position);
            let field = b.resize(ty, field, true);
            b.convert(Op::SToF, Ty::F32, field)
        });
        check(&function, &[Ty::I32], random);
        if position.is_multiple_of(8) {
            assert_eq!(count(&legalised(&function, &LIKE_AVX512), Op::LShr), 0);
        }
    }
}

#[test]
fn exact_half_operations_stay_in_f32() {
    let function = kernel(&[Ty::I8, Ty::F16], |b, x| {
        b.float_flags = Flags::APPROXIMATE;
        let small = b.convert(Op::SToF, Ty::F16, x[0]);
        let larger = b.op(Op::FMax, &[small, x[1]]);
        let negated = b.fneg(larger);
        b.convert(Op::FToS, Ty::I32, negated)
    });
    assert_eq!(count(&legalised(&function, &LIKE_AVX512), Op::HalfToFloat), 1);
}

#[test]
fn legal_code_is_left_alone() {
    let mut function = Analysed::new(kernel(&[Ty::I32], |b, x| b.op_imm(Op::Rotl, x[0], 8)));
    assert!(!legalise(&mut function, &mut Builder::default(), &LegalOps::default()));
}
