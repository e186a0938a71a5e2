//! Random kernels that are dense in joins, early exits and loops, with a few addresses or a few floats running
//! through them.

use proptest::prelude::*;
use proptest::test_runner::{RngAlgorithm, TestRng};
use wavesmith_ir::{Function, Op};
use wavesmith_opt::{Bounds, LegalOps, LicmPolicy, legalise, licm, memory, simplify};

use crate::random::checked;
use crate::{INTEGERS, after, count, float_outputs, kernel, outputs};

/// Writes control flow around statements that update the variables `%a`, `%b` and `%c`.
struct Paths {
    random: TestRng,
    text: String,
    statement: fn(&mut Paths) -> String,
    /// The blocks that are open.
    labels: Vec<String>,
    names: u32,
}

impl Paths {
    /// The variables must be defined by `first`. `%bits` decides the branches.
    fn write(seed: u32, first: &str, statement: fn(&mut Paths) -> String) -> String {
        let mut key = [2; 32];
        key[..4].copy_from_slice(&seed.to_le_bytes());
        let random = TestRng::from_seed(RngAlgorithm::ChaCha, &key);
        let text = format!("%bits = mul %me, 0x3779b1; %i = copy 0; {first};");
        let mut paths = Paths { random, text, statement, labels: Vec::new(), names: 0 };
        paths.sequence();
        paths.sequence();
        paths.text
    }

    fn below(&mut self, count: usize) -> usize {
        self.random.next_u32() as usize % count
    }

    fn pick(&mut self, choices: &[&'static str]) -> &'static str {
        choices[self.below(choices.len())]
    }

    fn variable(&mut self) -> &'static str {
        self.pick(&["%a", "%b", "%c"])
    }

    fn sequence(&mut self) {
        for _ in 0..1 + self.below(4) {
            match self.below(if self.labels.len() < 3 { 8 } else { 5 }) {
                0 if !self.labels.is_empty() => {
                    let label = self.below(self.labels.len());
                    self.arm(&self.labels[label].clone(), Paths::plain);
                }
                0..=4 => self.plain(),
                kind => self.construct(kind == 7),
            }
        }
    }

    fn plain(&mut self) {
        let statement = (self.statement)(self);
        self.text += &format!("{statement};");
    }

    /// Code that some lanes run before they leave `label`.
    fn arm(&mut self, label: &str, inside: fn(&mut Paths)) {
        self.names += 1;
        let (n, bit) = (self.names, 1 << self.below(20));
        self.text += &format!("%t = add %bits, %i; %t = and %t, {bit}; %t = eq %t, 0;");
        self.text += &format!("%a{n} = copy %a; %b{n} = copy %b; %c{n} = copy %c; %i{n} = copy %i; if %t;");
        inside(self);
        self.text += &format!("break {label} %a, %b, %c; end; %a = copy %a{n}; %b = copy %b{n}; %c = copy %c{n};");
        self.text += &format!("%i = copy %i{n};");
    }

    fn construct(&mut self, is_loop: bool) {
        self.names += 1;
        let (n, label) = (self.names, format!("^l{}", self.names));
        self.text += &format!("%outer{n} = copy %i; block {label};");
        self.labels.push(label.clone());
        if is_loop {
            self.text += &format!("loop %i{n} = 0, %p{n} = %a, %q{n} = %b, %r{n} = %c; %i = copy %i{n};");
            self.text += &format!("%a = copy %p{n}; %b = copy %q{n}; %c = copy %r{n};");
            self.sequence();
            self.text += &format!("%t = eq %i, 8; break {label} %a, %b, %c if %t;");
            self.plain();
            self.text += "%j = add %i, 4; continue %j, %a, %b, %c;";
        } else {
            self.arm(&label, Paths::sequence);
            self.sequence();
            self.text += &format!("break {label} %a, %b, %c;");
        }
        self.labels.pop();
        self.text += &format!("end %a, %b, %c; %i = copy %outer{n};");
    }
}

fn access(paths: &mut Paths) -> String {
    // `%near` is sometimes outside `@own`, and half of the lanes' `%far` are outside `@out`.
    let common = ["@own[0]", "@own[0]", "@own[4]", "@own[%near]", "@out[%far + 4]", "@out[%far + 4]"];
    let place = if paths.below(8) > 0 { paths.pick(&common) } else { paths.pick(&["@own[%i]", "@own[2]"]) };
    let (variable, other) = (paths.variable(), paths.variable());
    match paths.below(16) {
        0..=7 => format!("%l = load i32 {place}; %m = mul {other}, 3; {variable} = add %l, %m"),
        8..=12 => format!("store {place}, {variable}"),
        13 => format!("store {place}, 7"),
        14 => format!("store {place}, {variable} volatile"),
        _ => "fence subgroup".into(),
    }
}

#[test]
fn accesses_keep_their_results_on_every_path() {
    let first = "%a = copy %x; %b = copy %y; %c = copy %z; %near = and %me, 76; %far = shl %me, 4
        store @own[0], %u; store @own[4], %v; store @own[8], 1; store @own[12], 2; store @out[%far + 4], %u";
    let last = "%s = mul %a, 5; %s = add %s, %b; %s = mul %s, 5; %s = add %s, %c; store @out[%mine], %s";
    let policy = LicmPolicy { vector_registers: 16, bounds: Bounds::Checked };
    let mut gained = 0;
    for seed in 0..100 {
        let function = kernel("i32", &(Paths::write(seed, first, access) + last));
        let (expected, forwarded) = (outputs(&function, &INTEGERS), after(&function, memory));
        assert!(outputs(&forwarded, &INTEGERS) == expected, "{function}");
        let hoisted = after(&function, |function, builder| licm(function, builder, &policy));
        assert!(outputs(&hoisted, &INTEGERS) == expected, "{function}");
        gained += usize::from(count(&forwarded, Op::Param) > count(&function, Op::Param));
    }
    assert!(gained > 10, "only {gained} kernels gained a parameter");
}

fn arithmetic(paths: &mut Paths) -> String {
    let (result, left) = (paths.variable(), paths.variable());
    let right = paths.pick(&["%a", "%b", "%c", "%zero", "%half", "%large", "%any"]);
    match paths.below(8) {
        0 => format!("{result} = {} {left}", paths.pick(&["fneg", "fabs", "sqrt", "floor", "copy"])),
        // Hides the operation from the guess at a loop's start.
        1 => format!("{result} = fsub {left}, {right};") + &format!("{result} = fmax {result}, {result};").repeat(17),
        _ => format!("{result} = {} {left}, {right}", paths.pick(&["fadd", "fmul", "fdiv", "fmin", "fmax", "fmax"])),
    }
}

fn float_kernel(seed: u32, ty: &str) -> Function {
    let any = if ty == "f32" { "copy %x" } else { "fconvert f16 %x" };
    let first = format!(
        "%any = {any}; %zero = copy 0.0:{ty}; %half = copy 0.5:{ty}; %large = copy 60000.0:{ty}
         %a = copy %zero; %b = copy %half; %c = fmax %any, %half"
    );
    let widen = if ty == "f32" { "copy" } else { "fconvert f32" };
    let last = format!("%s = fmin %a, %b; %s = fmax %s, %c; %s = {widen} %s; store @out[%mine], %s");
    kernel("f32", &(Paths::write(seed, &first, arithmetic) + &last))
}

#[test]
fn float_facts_hold_round_loops() {
    for seed in 0..16 {
        let function = float_kernel(seed, ["f32", "f16"][seed as usize % 2]);
        let legal = after(&function, |function, builder| legalise(function, builder, &LegalOps::default()));
        let expected = float_outputs(&function);
        for changed in [checked(&function), checked(&legal), after(&legal, simplify)] {
            assert!(float_outputs(&changed) == expected, "{function}");
        }
    }
}
