//! Value facts and the passes that rest on them.

mod facts;
mod fuse;
mod memory;
mod paths;
mod random;
mod simplify;

use wavesmith_interp::run_words;
use wavesmith_ir::{Builder, Function, Op, Value, float_value, verify};
use wavesmith_opt::Analysed;

/// `%x`, `%y`, `%z`, `%u` and `%v` come from the five input buffers, and `%me` is the invocation.
fn kernel(ty: &str, lines: &str) -> Function {
    let mut text = String::from("workgroup 256\nsubgroup 16\nregion @out = buffer 0\n");
    text += "region @shared = workgroup 1024\nregion @own = private 64\n";
    let names = ["x", "y", "z", "u", "v"];
    for (slot, name) in names.iter().enumerate() {
        text += &format!("region @{name} = buffer {}\n", slot + 1);
    }
    text += "%me = builtin local_x\n%mine = shl %me, 3\n";
    for name in names {
        text += &format!("%{name} = load {ty} @{name}[%mine]\n");
    }
    parse(&(text + lines))
}

/// Instructions may be separated by semicolons.
fn parse(text: &str) -> Function {
    text.replace(';', "\n").parse().unwrap_or_else(|error| panic!("{error}\n{text}"))
}

fn after(function: &Function, pass: impl Fn(&mut Analysed, &mut Builder) -> bool) -> Function {
    let mut result = Analysed::new(function.clone());
    let changed = pass(&mut result, &mut Builder::default());
    let result = result.into_function();
    verify(&result).unwrap_or_else(|error| panic!("{error}\n{result}"));
    assert!(changed || result == *function);
    result
}

/// The output of a [`kernel`] in which `%x` and `%y` take every pair of `values`.
fn outputs(function: &Function, values: &[u64; 16]) -> Vec<u32> {
    let input = |pick: fn(usize) -> usize| -> Vec<u32> {
        (0..256).map(|n| values[pick(n) % 16]).flat_map(|bits| [bits as u32, (bits >> 32) as u32]).collect()
    };
    let [x, y, z, u, v] = [|n| n, |n| n / 16, |n| n + n / 16, |n| n * 3, |n| n / 5].map(input);
    run_words(function, [1; 3], &[&[0; 512], &x, &y, &z, &u, &v]).swap_remove(0)
}

fn last_store(function: &Function) -> Value {
    function.body.iter().rfind(|(_, inst)| inst.op == Op::Store).expect("the kernel stores something").0
}

/// What the last store writes, as a formula.
fn result(function: &Function) -> String {
    formula(function, function.body[last_store(function)].stored())
}

fn formula(function: &Function, value: Value) -> String {
    let (body, inst) = (&function.body, &function.body[value]);
    match inst.op {
        Op::Const if inst.ty.is_float() => float_value(inst.ty, inst.bits()).to_string(),
        Op::Const => inst.ty.signed(inst.bits()).to_string(),
        Op::Builtin => "me".into(),
        Op::Load => ["out", "shared", "own", "x", "y", "z", "u", "v"][body.region_of(inst).unwrap()].into(),
        op => {
            let mut operands: Vec<_> = inst.operands().iter().map(|&operand| formula(function, operand)).collect();
            if op.commutes() {
                operands[..2].sort_by_key(|text| (!text.starts_with(char::is_alphabetic), text.clone()));
            }
            format!("{}({})", op.name(), operands.join(", "))
        }
    }
}

fn count(function: &Function, op: Op) -> usize {
    function.body.insts.iter().filter(|inst| inst.op == op).count()
}

fn floats() -> [u64; 16] {
    let magnitudes = [0.0, 1e-40, 0.3, 1.0, 2.5, 3e38, f32::INFINITY, f32::NAN];
    std::array::from_fn(|n| u64::from(magnitudes[n / 2].to_bits()) | (n as u64 % 2) << 31)
}

/// Float results with all NaNs made alike.
fn float_outputs(function: &Function) -> Vec<u32> {
    let canonical = |bits| if f32::from_bits(bits).is_nan() { u32::MAX } else { bits };
    outputs(function, &floats()).into_iter().map(canonical).collect()
}

const INTEGERS: [u64; 16] = [
    0,
    1,
    2,
    7,
    31,
    33,
    0x80,
    0xff,
    0x8000,
    0x7fff_ffff,
    0x8000_0000,
    0xffff_ffff,
    0x1_8765_4321,
    1 << 63,
    0xffff_ffff_8000_0000,
    u64::MAX,
];
