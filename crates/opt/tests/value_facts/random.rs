//! Facts and passes against the interpreter, on the common random kernels and on ones dense in ranges, guards and
//! counters.

use proptest::prelude::*;
use proptest::test_runner::{RngAlgorithm, TestRng};
use wavesmith_ir::{Builder, Class, Function, Inst, Op, Rewriter, Ty, Value, float_bits};
use wavesmith_opt::{Facts, Float, Int, memory, simplify};

use crate::{INTEGERS, after, kernel, outputs};

/// Fails the run wherever `value` is not as `int` says.
fn assert_within(new: &mut Builder, value: Value, int: &Int) {
    let ty = new.ty(value);
    let wrong = if ty == Ty::Bool {
        let Some(bit) = int.known() else { return };
        new.op_imm(Op::Xor, value, bit)
    } else {
        let known = new.op_imm(Op::And, value, int.zeros | int.ones);
        let mut wrong = new.op_imm(Op::Ne, known, int.ones);
        for (op, low, high) in [(Op::ULt, int.min, int.max), (Op::SLt, int.signed_min as u64, int.signed_max as u64)] {
            let [low, high] = [low, high].map(|bits| new.constant(ty, bits));
            let [below, above] = [[value, low], [high, value]].map(|operands| new.op(op, &operands));
            let outside = new.or(below, above);
            wrong = new.or(wrong, outside);
        }
        wrong
    };
    fail_if(new, wrong);
}

/// Fails the run wherever the float `value` is of a kind that `kinds` rules out.
fn assert_kinds(new: &mut Builder, value: Value, kinds: Float) {
    let ty = new.ty(value);
    let bits = new.bitcast(Ty::int(ty.bits()).unwrap(), value);
    let magnitude = new.op_imm(Op::And, bits, ty.sign_bit() - 1);
    let infinity = float_bits(ty, f64::INFINITY);
    let is_number = new.op_imm(Op::ULe, magnitude, infinity);
    let is_nan = new.not(is_number);
    let is_below_quiet = new.op_imm(Op::ULt, magnitude, infinity | infinity >> 1);
    let has_sign = new.op(Op::Ne, &[bits, magnitude]);
    for (is_ruled_out, wrong) in [
        (kinds.never_nan(), is_nan),
        (kinds.never_signalling(), new.and(is_nan, is_below_quiet)),
        (kinds.never_infinite(), new.op_imm(Op::Eq, magnitude, infinity)),
        (kinds.never_zero(), new.op_imm(Op::Eq, magnitude, 0)),
        (kinds.never_negative(), new.and(is_number, has_sign)),
    ] {
        if is_ruled_out {
            fail_if(new, wrong);
        }
    }
}

fn fail_if(new: &mut Builder, wrong: Value) {
    // Never ending is a failure that no later store can hide.
    new.when(wrong, |new| {
        new.begin_loop(wavesmith_ir::LoopHint::None, &[]);
        new.end_loop(&[]);
    });
}

/// The function with a run-time check of every fact.
pub fn checked(function: &Function) -> Function {
    let (facts, mut result) = (Facts::of(function), function.clone());
    let is_integer = |value| function.body.ty(value).is_int() || function.body.ty(value) == Ty::Bool;
    Rewriter::run(&mut result.body, &mut Builder::default(), |rewriter, at| {
        let inst: Inst = rewriter.old[at];
        if inst.op.is_access() {
            let offset = rewriter.get(inst.offset());
            let offset = rewriter.new.op_imm(Op::Add, offset, inst.displacement().into());
            assert_within(rewriter.new, offset, facts.offset(at));
        } else if inst.op.class() == Class::Pure {
            for (position, &operand) in inst.operands().iter().enumerate().take(2).filter(|(_, v)| is_integer(**v)) {
                let operand = rewriter.get(operand);
                assert_within(rewriter.new, operand, facts.operand(at, position));
            }
        }
        rewriter.copy(at);
        if !rewriter.new.is_reachable() {
            return;
        }
        for value in rewriter.old.params(at).chain([at]) {
            if is_integer(value) {
                let new = rewriter.get(value);
                assert_within(rewriter.new, new, facts.int(value));
                assert_within(rewriter.new, new, facts.guarded(value));
            } else if rewriter.old.ty(value).is_float() {
                let new = rewriter.get(value);
                assert_kinds(rewriter.new, new, facts.float(value));
            }
        }
    });
    result
}

fn optimised(function: &Function) -> Function {
    after(&after(&after(function, simplify), memory), simplify)
}

#[test]
fn facts_hold_in_random_kernels() {
    wavesmith_generate::check(0..15, 8, |kernel| kernel.interpret(&checked(&kernel.function)));
}

#[test]
fn passes_keep_the_results_of_random_kernels() {
    wavesmith_generate::check(0..40, 8, |kernel| kernel.interpret(&optimised(&kernel.function)));
}

/// Writes kernels whose few values meet again and again.
struct Dense {
    random: TestRng,
    ty: &'static str,
    text: String,
    visible: Vec<String>,
    names: u32,
}

impl Dense {
    fn below(&mut self, count: usize) -> usize {
        self.random.next_u32() as usize % count
    }

    fn pick(&mut self, words: &'static str) -> &'static str {
        let position = self.below(words.split(' ').count());
        words.split(' ').nth(position).unwrap()
    }

    fn value(&mut self) -> String {
        let reach = [2, 4, self.visible.len()][self.below(3)];
        let back = self.below(reach);
        self.visible[self.visible.len() - 1 - back].clone()
    }

    fn operand(&mut self) -> String {
        if self.below(2) == 0 {
            self.value()
        } else {
            format!("{}:{}", self.pick("0 1 2 3 4 7 8 12 15 24 127 -1 -4 -128"), self.ty)
        }
    }

    fn name(&mut self) -> String {
        self.names += 1;
        format!("%n{}", self.names)
    }

    fn define(&mut self, expression: String) -> String {
        let name = self.name();
        self.text += &format!("{name} = {expression}\n");
        name
    }

    fn word(&mut self, value: String) -> String {
        match self.ty {
            "i32" => value,
            "i64" => self.define(format!("low {value}")),
            _ => self.define(format!("zext i32 {value}")),
        }
    }

    fn condition(&mut self, a: &str, b: &str) -> String {
        let (op, [a, b]) = (self.pick("eq ne ult ule slt sle"), [[a, b], [b, a]][self.below(2)]);
        let test = self.define(format!("{op} {a}, {b}"));
        if self.below(5) > 0 {
            return test;
        }
        let (a, b, op) = (self.value(), self.operand(), self.pick("and or"));
        let other = self.condition(&a, &b);
        self.define(format!("{op} {test}, {other}"))
    }

    fn statements(&mut self, depth: u32) {
        for _ in 0..2 + self.below(6) {
            let value = self.statement(depth);
            self.visible.push(value);
        }
    }

    fn statement(&mut self, depth: u32) -> String {
        let (a, b, ty) = (self.value(), self.operand(), self.ty);
        let expression = match self.below(if depth < 3 { 16 } else { 13 }) {
            0..=5 => format!(
                "{} {a}, {b}",
                self.pick("add add sub mul and and or xor udiv sdiv urem srem umin umax smin smax")
            ),
            6 | 7 => {
                let amount = if self.below(4) == 0 { self.word(b) } else { self.pick("1 2 4 4 8 24 32").into() };
                format!("{} {a}, {amount}", self.pick("shl shl lshr ashr"))
            }
            8 => format!("select {}, {a}, {b}", self.condition(&a, &b)),
            9 if ty != "i8" => {
                let narrow = self.define(if ty == "i64" { format!("low {a}") } else { format!("trunc i8 {a}") });
                format!("{} {ty} {narrow}", self.pick("zext sext"))
            }
            10 => {
                let mut float = format!("{} f32 {a}", self.pick("stof utof"));
                for _ in 0..self.below(5) {
                    let (op, constant) =
                        (self.pick("fmin fmax fmul fadd fdiv"), self.pick("0.0 -0.5 3.0 100.5 -7.0 inf"));
                    float = format!("{op} {}, {constant}", self.define(float));
                }
                format!("{} {ty} {}", self.pick("ftos ftou"), self.define(float))
            }
            11 => {
                // A guard on a sum, around an offset that scales its terms one by one.
                let [x, y] = [a, b].map(|value| self.word(value));
                let (first, second, other) = (self.pick("8 8 16 -8"), self.pick("8 8 16 -8"), self.pick("add sub"));
                let terms = [self.define(format!("mul {x}, {first}")), self.define(format!("mul {y}, {second}"))];
                let (offset, sum) =
                    (self.define(format!("add {}", terms.join(", "))), self.define(format!("{other} {x}, {y}")));
                let (outside, value) = (self.define(format!("ule 6, {sum}")), self.value());
                self.text += &format!("block\nbreak if {outside}\nstore @own[{offset}], {value}\nend\n");
                return value;
            }
            9..=12 => {
                let index = if self.below(2) == 0 { "%me".into() } else { self.word(a) };
                let step = self.pick("0 2 4 8");
                let index = self.define(format!("add {index}, {step}"));
                let reduction = ["and {}, 7", "and {}, -4", "lshr {}, 1", "lshr {}, 2", "udiv {}, 4"][self.below(5)];
                let index = self.define(reduction.replace("{}", &index));
                let place = format!("@own[{} + {}]", self.define(format!("shl {index}, 3")), self.pick("0 0 8"));
                if self.below(2) == 0 {
                    self.text += &format!("store {place}, {b}\n");
                    return self.value();
                }
                format!("load {ty} {place}")
            }
            _ => return self.construct(depth + 1, a, b),
        };
        self.define(expression)
    }

    fn construct(&mut self, depth: u32, a: String, b: String) -> String {
        let (outside, result) = (self.visible.len(), self.name());
        let label = result.replace('%', "^");
        let exit = |this: &mut Dense, a: &str, b: &str| {
            let (test, value) = (this.condition(a, b), this.value());
            this.text += &format!("break {label} {value} if {test}\n");
        };
        self.text += &format!("block {label}\n");
        if self.below(2) == 0 {
            self.statements(depth);
            exit(self, &a, &b);
            self.visible.push(a);
            self.statements(depth);
            let value = self.value();
            self.text += &format!("break {label} {value}\n");
        } else {
            let (counter, rounds, first, step) = (self.name(), self.name(), self.operand(), self.operand());
            self.text += &format!("loop {counter} = {first}, {rounds} = 0\n");
            self.visible.push(counter.clone());
            let tests_first = self.below(2) == 0;
            if tests_first {
                exit(self, &counter, &b);
            }
            self.statements(depth);
            let op = self.pick("add add add sub mul udiv sdiv");
            let next = if self.below(4) == 0 { self.value() } else { self.define(format!("{op} {counter}, {step}")) };
            if !tests_first {
                exit(self, &next, &b);
            }
            let (enough, more) = (self.define(format!("eq {rounds}, 3")), self.define(format!("add {rounds}, 1")));
            self.text += &format!("break {label} {next} if {enough}\ncontinue {next}, {more}\n");
        }
        self.text += &format!("end {result}\n");
        self.visible.truncate(outside);
        result
    }
}

fn dense_kernel(round: u32) -> Function {
    let mut key = [1; 32];
    key[..4].copy_from_slice(&round.to_le_bytes());
    let ty = ["i8", "i32", "i32", "i64"][round as usize % 4];
    let visible = ["%x", "%y", "%z", "%u"].map(String::from).into();
    let mut dense =
        Dense { random: TestRng::from_seed(RngAlgorithm::ChaCha, &key), ty, text: String::new(), visible, names: 0 };
    for offset in (0..64).step_by(8) {
        dense.text += &format!("store @own[{offset}], %v\n");
    }
    dense.statements(0);
    dense.statements(0);
    let sum = dense
        .visible
        .clone()
        .into_iter()
        .fold("%v".into(), |sum: String, value| dense.define(format!("add {sum}, {value}")));
    kernel(ty, &format!("{}store @out[%mine], {sum}", dense.text))
}

#[test]
fn facts_hold_and_results_stay_in_dense_kernels() {
    for round in 0..32 {
        let function = dense_kernel(round);
        let expected = outputs(&function, &INTEGERS);
        assert!(outputs(&optimised(&function), &INTEGERS) == expected, "{function}");
        assert!(outputs(&checked(&function), &INTEGERS) == expected, "{function}");
    }
}
