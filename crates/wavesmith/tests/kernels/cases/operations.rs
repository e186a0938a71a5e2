//! Every operation at every type that the verifier allows, with varying, affine, uniform and constant operands.
//!
//! The reference is the kernel as it is written, interpreted, so that each pure result comes straight from `eval`.

use std::fmt::Write;

use wavesmith_interp as interpret;
use wavesmith_ir::{AtomicOp, Class, Function, Op, Ty, float_bits, float_value, reduction_identity};

use crate::harness::{Case, Outcome, Test, random};

/// The invocations in the workgroup, and the values in each table of operands.
const SIDE: u32 = 24;
const TYPES: [Ty; 8] = [Ty::Bool, Ty::I8, Ty::I16, Ty::I32, Ty::I64, Ty::F16, Ty::F32, Ty::F64];
/// The binding of the results; those of the operands' tables come before it.
const RESULTS: u32 = 3;

pub fn tests() -> Vec<Test> {
    let is_plain = |op: &&Op| op.class() == Class::Pure && !op.is_estimate() && !matches!(op, Op::Builtin | Op::Length);
    let pure = Op::ALL.iter().filter(is_plain).map(|&op| Test::generated(op.name(), move || pure(op)));
    let across = [Op::Ballot, Op::Shuffle, Op::ReadFirst, Op::Reduce, Op::InclusiveScan, Op::ExclusiveScan];
    let across = across.map(|op| Test::generated(op.name(), move || across_lanes(op)));
    pure.chain(across).chain([Test::generated("atomic", atomics)]).collect()
}

/// The values where an operation is most likely to go wrong. The first few also serve as constants.
fn edges(ty: Ty) -> Vec<u64> {
    let (sign, bits) = (ty.sign_bit(), u64::from(ty.bits()));
    let values = if ty.is_float() {
        let (one, infinity) = (float_bits(ty, 1.0), float_bits(ty, f64::INFINITY));
        let smallest_normal = 1 << infinity.trailing_zeros();
        let plain = [0.0, -0.0, 1.0, -1.0, 2.0, 3.0, f64::NAN, f64::INFINITY, f64::NEG_INFINITY, 0.5, -1.5, 2.5];
        let limits = [255.5, -32769.0, 2_f64.powi(31), 2_f64.powi(32), 2_f64.powi(63), -(2_f64.powi(63))];
        let numbers = plain.into_iter().chain(limits).map(|value| float_bits(ty, value));
        numbers.chain([1, smallest_normal - 1, smallest_normal | sign, one - 1, infinity - 1, infinity + 1]).collect()
    } else {
        let half = 1 << (bits / 2);
        let first = [0, 1, !0, 8, 7, sign, !6, bits - 1, 2, 3, 10, bits, bits + 1, 32, 127, 128, 255, 0x100_0001];
        [&first[..], &[sign - 1, sign + 1, half - 1, half, !1, 0x5555_5555_5555_5555]].concat()
    };
    values.into_iter().map(|value: u64| value & ty.mask()).collect()
}

/// Random bits, or numbers of moderate size, which exercise rounding and division better.
fn random_values(ty: Ty, seed: u64, moderate: bool) -> Vec<u64> {
    let shape = |bits: u64| match moderate {
        true if ty.is_float() => float_bits(ty, bits as i64 as f64 / 2_f64.powi(48 + (bits % 16) as i32)),
        true => (ty.signed(bits & ty.mask()) >> ((bits >> 58) % u64::from(ty.bits()))) as u64,
        false => bits,
    };
    random(seed << 32).take(SIDE as usize).map(|bits| shape(bits) & ty.mask()).collect()
}

/// Memory holds a boolean as an i32.
fn stored(ty: Ty) -> Ty {
    if ty == Ty::Bool { Ty::I32 } else { ty }
}

fn to_bytes(ty: Ty, values: &[u64]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_le_bytes().into_iter().take(stored(ty).bytes() as usize)).collect()
}

fn literal(ty: Ty, bits: u64) -> String {
    if ty == Ty::Bool { (bits != 0).to_string() } else { format!("{bits:#x}:{}", ty.name()) }
}

/// A kernel being written. Each result gets a run of the output to itself.
#[derive(Clone)]
struct Kernel {
    text: String,
    operands: Vec<Ty>,
    ty: Ty,
    /// The instruction for each run, and where the run starts.
    runs: Vec<(String, u32)>,
    elements: u32,
    /// Whether a boolean result decides a branch rather than a select. A back end may merge it into either.
    branches: bool,
}

impl Kernel {
    fn new(operands: &[Ty], ty: Ty) -> Kernel {
        let tables = String::from_iter((0..RESULTS).map(|n| format!("region @t{n} = buffer {n}\n")));
        let text = format!("workgroup {SIDE}\n{tables}region @out = buffer {RESULTS}\n%me = builtin local_x\n");
        Kernel { text, operands: operands.into(), ty, runs: Vec::new(), elements: 0, branches: false }
    }

    fn line(&mut self, line: &str) {
        writeln!(self.text, "{line}").unwrap();
    }

    /// Defines `name` as entry `index` of an operand's table.
    fn load(&mut self, name: &str, operand: usize, index: &str) {
        let (ty, stored) = (self.operands[operand], stored(self.operands[operand]));
        self.line(&format!("%at = mul {index}, {}\n{name} = load {} @t{operand}[%at]", stored.bytes(), stored.name()));
        if ty == Ty::Bool {
            self.line(&format!("{name} = ne {name}, 0"));
        }
    }

    /// Defines `{prefix}0` and so on. Over all rows and columns, any two operands take every pair of values.
    fn load_all(&mut self, prefix: &str, row: &str, column: &str) {
        self.line(&format!("%index = copy {column}"));
        for operand in 0..self.operands.len() {
            self.load(&format!("{prefix}{operand}"), operand, "%index");
            self.line(&format!("%index = add %index, {row}"));
        }
    }

    /// Stores the result of `instruction` at `index` in a new run of `length` elements.
    fn put(&mut self, instruction: &str, index: &str, length: u32) {
        let bytes = stored(self.ty).bytes();
        self.line(&format!("%r = {instruction}"));
        self.line(&format!("%at = mul {index}, {bytes}"));
        let store = format!("store @out[%at + {}],", self.elements * bytes);
        self.line(&match self.ty {
            Ty::Bool if self.branches => format!("block\nbreak if %r\n{store} 0\nend"),
            Ty::Bool => format!("%r = select %r, 1, 0\n{store} %r"),
            _ => format!("{store} %r"),
        });
        self.runs.push((instruction.into(), self.elements));
        self.elements += length;
    }

    /// A uniform loop, whose count the compiler can't see.
    fn repeat(&mut self, counter: &str, body: impl FnOnce(&mut Kernel)) {
        self.line(&format!("block\nloop {counter} = 0"));
        body(self);
        self.line(&format!("%next = add {counter}, 1\n%one = builtin group_count_x\n%end = mul %one, {SIDE}"));
        self.line("%done = eq %next, %end\nbreak if %done\ncontinue %next\nend");
    }

    /// Runs once for each of `tables`, which gives an operand's values from its type and position.
    fn finish(self, label: String, tables: &[fn(Ty, u64) -> Vec<u64>]) -> Case {
        let mut case = Case::ir(&self.text).labelled(label);
        for (round, table) in tables.iter().enumerate() {
            let operand = |n: usize| self.operands.get(n).map_or(Vec::new(), |&ty| to_bytes(ty, &table(ty, n as u64)));
            let mut buffers: Vec<Vec<u8>> = (0..RESULTS as usize).map(|n| operand(n).repeat(3)).collect();
            buffers.push(vec![0x5a; (self.elements * stored(self.ty).bytes()) as usize]);
            case = if round == 0 { case } else { case.again() };
            case = (0..).zip(&buffers).fold(case, |case, (binding, bytes)| case.buffer(binding, bytes));
            let kernel = self.clone();
            case = case.check(move |outcome| kernel.compare(outcome, buffers.clone(), round));
        }
        case
    }

    fn compare(&self, outcome: &Outcome, mut memory: Vec<Vec<u8>>, round: usize) {
        let function: Function = format!("subgroup {}\n{}", outcome.lanes, self.text).parse().unwrap();
        interpret::run(&function, interpret::Dispatch::new([1; 3]), &mut memory).unwrap();
        let (found, expected) = (outcome.bytes(RESULTS), &memory[RESULTS as usize]);
        if found == expected {
            return;
        }
        let size = stored(self.ty).bytes() as usize;
        let value = |bytes: &[u8]| bytes.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte));
        let is_nan = |bits| self.ty.is_float() && float_value(self.ty, bits).is_nan();
        for (index, pair) in
            (0..).zip(found.chunks(size).zip(expected.chunks(size))).filter(|(_, pair)| pair.0 != pair.1)
        {
            let (found, expected) = (value(pair.0), value(pair.1));
            let (instruction, start) = self.runs.iter().rfind(|run| run.1 <= index).unwrap();
            let (row, column) = ((index - start) / SIDE, (index - start) % SIDE);
            assert!(
                is_nan(found) && is_nan(expected),
                "`{instruction}` gave {found:#x}, not {expected:#x}, in round {round}, row {row}, column {column}"
            );
        }
    }
}

/// Whether the verifier allows it.
fn is_valid(instruction: &str) -> bool {
    format!("region @m = buffer 0\n%r = {instruction}").parse::<Function>().is_ok()
}

fn pure(op: Op) -> Vec<Case> {
    let kinds: &[&str] = if op == Op::Dot4 { &["uu", "su", "us", "ss"] } else { &[""] };
    let mut cases = Vec::new();
    for (ty, from) in TYPES.into_iter().flat_map(|ty| TYPES.map(|from| (ty, from))) {
        let operands = match op {
            Op::Select => [Ty::Bool, from, from],
            Op::Shl | Op::LShr | Op::AShr | Op::Rotl => [from, Ty::I32, from],
            _ => [from; 3],
        };
        let operands = &operands[..op.arity()];
        let zeros: Vec<String> = operands.iter().map(|&ty| literal(ty, 0)).collect();
        let heads = kinds.iter().map(|kind| format!("{} {kind} {}", op.name(), ty.name()));
        let valid = heads.filter(|head| is_valid(&format!("{head} {}", zeros.join(", "))));
        for head in valid {
            cases.push(pure_case(&head, Kernel::new(operands, ty)));
            cases.extend(
                (ty == Ty::Bool).then(|| pure_case(&head, Kernel { branches: true, ..Kernel::new(operands, ty) })),
            );
        }
    }
    cases
}

/// In the kernel, `%v` is varying, `%a` is affine in the lane, and `%u` and `%s` are uniform.
fn pure_case(head: &str, mut kernel: Kernel) -> Case {
    let operands = kernel.operands.clone();
    let arity = operands.len();
    let instruction = |prefix: &str, replaced: Option<(usize, &str)>| {
        let name = |n| replaced.filter(|other| other.0 == n).map_or(format!("{prefix}{n}"), |other| other.1.into());
        format!("{head} {}", Vec::from_iter((0..arity).map(name)).join(", "))
    };
    let with_constants = |kernel: &mut Kernel, prefix: &str, index: &str, last: usize| {
        for (n, &ty) in operands.iter().enumerate().filter(|_| arity > 1) {
            for bits in edges(ty).into_iter().take(if n == arity - 1 { last } else { 3 }) {
                kernel.put(&instruction(prefix, Some((n, &literal(ty, bits)))), index, SIDE);
            }
        }
    };
    kernel.load_all("%v", "1", "%me");
    kernel.put(&instruction("%v", None), "%me", SIDE);
    with_constants(&mut kernel, "%v", "%me", 8);
    kernel.repeat("%row", |kernel| {
        kernel.load_all("%s", "1", "%row");
        kernel.put(&instruction("%s", None), "%row", SIDE);
        with_constants(kernel, "%s", "%row", 6);
        kernel.line(&format!("%first = mul %row, {SIDE}\n%place = add %first, %me"));
        for (n, &ty) in operands.iter().enumerate().filter(|(_, ty)| matches!(ty, Ty::I32 | Ty::I64)) {
            let widen = if ty == Ty::I64 { "zext i64" } else { "copy" };
            kernel.line(&format!("%a = {widen} %me\n%a = mul %a, {}\n%a = add %a, %s{n}", [1, -4, 3][n]));
            kernel.put(&instruction("%s", Some((n, "%a"))), "%place", SIDE * SIDE);
        }
        if arity == 1 {
            return;
        }
        kernel.load_all("%v", "%row", "%me");
        kernel.put(&instruction("%v", None), "%place", SIDE * SIDE);
        for n in 0..arity {
            kernel.load("%u", n, "%row");
            kernel.put(&instruction("%v", Some((n, "%u"))), "%place", SIDE * SIDE);
        }
        kernel.line("block\n%others = ne %me, 0\nbreak if %others");
        kernel.repeat("%column", |kernel| {
            kernel.load_all("%s", "%row", "%column");
            kernel.line("%place = add %first, %column");
            kernel.put(&instruction("%s", None), "%place", SIDE * SIDE);
        });
        kernel.line("end");
    });
    let mixed = |ty, n| {
        random_values(ty, n, true)
            .into_iter()
            .take(16)
            .chain(random_values(ty, n + 8, false))
            .take(SIDE as usize)
            .collect()
    };
    kernel.finish(format!("{head} from {operands:?}"), &[|ty, _| edges(ty), mixed])
}

/// Floats whose sums and products are exact in any order, or random integers.
fn combinable(ty: Ty, seed: u64) -> Vec<u64> {
    let values = random_values(ty, seed, false).into_iter().zip(random(seed));
    let shape = |(bits, choice): (u64, u64)| match ty.is_float() {
        true => float_bits(ty, [1.0, -1.0, 2.0, -0.5, 0.5, 1.0][choice as usize % 6]),
        false => bits | u64::from(choice % 8 != 0 && ty != Ty::Bool),
    };
    values.map(shape).collect()
}

/// With all lanes active, and then with a different set in each row.
fn across_lanes(op: Op) -> Vec<Case> {
    let case = |ty: Ty| {
        let name = op.name();
        let combiners = Op::ALL.iter().filter(|&&op| reduction_identity(op, ty).is_some()).map(|op| op.name());
        let forms: Vec<String> = match op {
            Op::Ballot => vec!["ballot X".into(), "ballot X word 1".into()],
            Op::Shuffle => ["%v1", "%u1", "%opposite", "3"].map(|lane| format!("shuffle X, {lane}")).into(),
            Op::ReadFirst => vec!["read_first X".into()],
            Op::Reduce => {
                combiners.flat_map(|by| ["", "cluster 4"].map(|size| format!("reduce {by} X {size}"))).collect()
            }
            _ => combiners.map(|by| format!("{name} {by} X")).collect(),
        };
        let is_allowed =
            |form: &&String| op == Op::Shuffle && ty != Ty::Bool || is_valid(&form.replace('X', &literal(ty, 0)));
        let forms: Vec<&String> = forms.iter().filter(is_allowed).collect();
        let mut kernel = Kernel::new(&[ty, Ty::I32], if op == Op::Ballot { Ty::I32 } else { ty });
        kernel.repeat("%row", |kernel| {
            kernel.load_all("%v", "%row", "%me");
            kernel.load_all("%u", "1", "%row");
            kernel.line(&format!("%first = mul %row, {SIDE}\n%place = add %first, %me\n%opposite = xor %me, 7\nblock"));
            // An inactive lane's value is arbitrary, so a shuffle reads only the eight that are always there.
            kernel.line(match op {
                Op::Shuffle => "%v1 = and %v1, 7\n%u1 = and %u1, 7",
                _ => "%bits = lshr %v1, 8\n%bits = and %bits, %row\n%off = ne %bits, 0\nbreak if %off",
            });
            for form in &forms {
                kernel.put(&form.replace('X', "%v0"), "%place", SIDE * SIDE);
                kernel.put(&form.replace('X', "%u0"), "%place", SIDE * SIDE);
            }
            kernel.line("end");
        });
        (!forms.is_empty()).then(|| kernel.finish(format!("{name} of {ty:?}"), &[combinable]))
    };
    TYPES.into_iter().filter_map(case).collect()
}

/// Each lane on its own element, and all lanes on one.
fn atomics() -> Vec<Case> {
    let case = |ty: Ty| {
        let mut kernel = Kernel::new(&[ty; 2], ty);
        let kinds = AtomicOp::ALL.iter().map(|kind| format!("atomic {} X, %v1", kind.name()));
        let swaps = ["compare_exchange X, %v1, %v0", "compare_exchange X, %v1, %v1"].map(String::from);
        let zero = literal(ty, 0);
        let is_allowed =
            |form: &String| is_valid(&form.replace('X', "@m[0]").replace("%v0", &zero).replace("%v1", &zero));
        kernel.load_all("%v", "1", "%me");
        for form in kinds.chain(swaps).filter(is_allowed) {
            kernel.put("copy %v0", "%me", SIDE);
            kernel.line(&format!("%cell = add %at, {}", (kernel.elements - SIDE) * ty.bytes()));
            kernel.put(&form.replace('X', "@out[%cell]"), "%me", SIDE);
            // The order among lanes is free, and must not matter.
            if !form.contains("exchange") {
                kernel.put(&format!("copy {}", literal(ty, edges(ty)[4])), "0", 1);
                let cell = format!("@out[{}]", (kernel.elements - 1) * ty.bytes());
                kernel.line(&format!("barrier\n{}", form.replace('X', &cell)));
            }
        }
        kernel.finish(format!("on {ty:?}"), &[combinable])
    };
    [Ty::I32, Ty::I64, Ty::F32, Ty::F64].map(case).into()
}
