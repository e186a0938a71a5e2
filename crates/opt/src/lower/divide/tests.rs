use wavesmith_interp::run_words;
use wavesmith_ir::Function;
use wavesmith_ir::eval;

use super::*;

const OPS: [Op; 4] = [Op::UDiv, Op::SDiv, Op::URem, Op::SRem];
const LANES: usize = 64;

fn scramble(n: u32) -> u32 {
    let n = n.wrapping_add(1).wrapping_mul(0x9e37_79b9);
    (n ^ n >> 15).wrapping_mul(0x85eb_ca6b)
}

fn divisors() -> Vec<u32> {
    let near_powers = [1, 3, 15, 21, 24, 30, 31].into_iter().flat_map(|n| [(1 << n) - 1, 1 << n, (1 << n) + 1]);
    let all = near_powers.chain([0, 6, 10, 14, 19, 641, 1000]).chain((0..10).map(|n| scramble(n) >> (3 * n)));
    all.flat_map(|divisor: u32| [divisor, divisor.wrapping_neg()]).collect()
}

/// The ends of the range that `bits` bits hold, and both sides of multiples of the divisor all through it.
fn dividends(divisor: u32, bits: u32, signed: bool) -> impl Iterator<Item = u32> {
    let magnitude = if signed { (divisor as i32).unsigned_abs() } else { divisor }.max(1);
    let limit = u32::MAX >> (32 - bits + u32::from(signed));
    let ends = [0, 1, limit, limit.wrapping_add(1), limit.wrapping_add(2), u32::MAX, 1 << 31, divisor];
    let multiples = (0..14).map(move |n| if n == 0 { limit } else { (scramble(n ^ divisor) & limit) >> (n / 8 * n) });
    let multiples = multiples.map(move |x| x - x % magnitude).flat_map(|x| [x, x.wrapping_sub(1)]);
    ends.into_iter().chain(multiples.flat_map(move |x| [x, if signed { x.wrapping_neg() } else { x ^ 1 }]))
}

/// Divides buffer 0, cut to `bits` bits by `shift`, by what `divisor` defines. Gives the kernel after the pass.
fn kernel(op: Op, shift: Op, bits: u32, divisor: &str) -> Function {
    let (op, shift, spare) = (op.name(), shift.name(), 32 - bits);
    let text = format!(
        "workgroup {LANES}
        subgroup 64
        region @x = buffer 0
        region @y = buffer 1
        %group = builtin group_x
        %lane = builtin local_x
        %row = shl %group, 8
        %column = shl %lane, 2
        %at = add %row, %column
        %x = load i32 @x[%at]
        %x = shl %x, {spare}
        %x = {shift} %x, {spare}
        {divisor}
        %result = {op} %x, %y
        store @x[%at], %result"
    );
    let mut function = Analysed::new(text.parse().unwrap());
    assert!(divide(&mut function, &mut Builder::default()));
    let function: Function = function.into_function();
    assert!(!function.body.insts.iter().any(is_candidate), "{function}");
    let is_optional = |inst: &Inst| matches!(inst.op, Op::Clz | Op::UToF | Op::FToU);
    assert!(!function.body.insts.iter().any(is_optional), "{function}");
    function
}

/// Runs each divisor in a workgroup of its own. The kernel keeps the divisor's bits in `mask`.
fn check(op: Op, divisors: &[u32], mask: u32, divisor: &str) {
    for (bits, shift) in [15, 21, 23, 31, 32].into_iter().flat_map(|bits| [(bits, Op::LShr), (bits, Op::AShr)]) {
        let xs: Vec<u32> = divisors.iter().flat_map(|&y| dividends(y & mask, bits, shift == Op::AShr)).collect();
        let ys: Vec<u32> = divisors.iter().flat_map(|&y| [y; LANES]).collect();
        let function = kernel(op, shift, bits, divisor);
        let results = run_words(&function, [divisors.len() as u32, 1, 1], &[&xs, &ys]).remove(0);
        for ((x, y), result) in xs.into_iter().zip(ys).zip(results) {
            let apply = |op, x: u32, y: u32| eval(op, 0, Ty::I32, Ty::I32, [x.into(), y.into(), 0]) as u32;
            let (x, y) = (apply(shift, x << (32 - bits), 32 - bits), y & mask);
            assert_eq!(result, apply(op, x, y), "{x} by {y}\n{function}");
        }
    }
}

#[test]
fn by_constants() {
    for (op, divisor) in OPS.into_iter().flat_map(|op| divisors().into_iter().map(move |divisor| (op, divisor))) {
        check(op, &[divisor], u32::MAX, &format!("%y = const {divisor}"));
    }
}

#[test]
fn by_uniform_and_varying_values() {
    for (op, mask) in OPS.into_iter().flat_map(|op| [(op, u32::MAX), (op, u32::MAX >> 1)]) {
        for offset in ["%row", "%at"] {
            check(op, &divisors(), mask, &format!("%y = load i32 @y[{offset}]\n%y = and %y, {mask}"));
        }
    }
}

#[test]
fn a_small_dividend_needs_no_high_product() {
    let function = kernel(Op::UDiv, Op::LShr, 12, "%y = const 7");
    assert!(function.body.insts.iter().all(|inst| inst.op != Op::UMulHi));
}

#[test]
fn uniform_division_stays_and_floats_need_permission() {
    let changes = |division: &str| {
        let text = format!(
            "workgroup 8
            %u = builtin group_x
            %v = builtin local_x
            %uniform = stof f32 %u
            %varying = stof f32 %v
            %result = {division}"
        );
        divide(&mut Analysed::new(text.parse().unwrap()), &mut Builder::default())
    };
    assert!(changes("fdiv %varying, %uniform approximate"));
    assert!(!changes("fdiv %varying, %uniform"));
    assert!(!changes("fdiv %uniform, %varying approximate"));
    assert!(!changes("udiv %u, %u"));
}
