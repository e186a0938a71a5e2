//! Random structured programs over a few variables, read and run, against what their syntax tree means.

use std::fmt::Write;

use crate::Random;
use crate::kernel::{INVOCATIONS, Kernel};

/// A function sees two variables of its own, two parameters and two globals, in that order.
const VARIABLES: usize = 6;
const FUNCTIONS: usize = 3;
const ROUNDS: u32 = 3;

enum Statement {
    /// `target = 3 * a + b + constant`.
    Assign {
        target: usize,
        a: usize,
        b: usize,
        constant: u32,
    },
    /// On bit 1 of the variable.
    If(usize, [Vec<Statement>; 2]),
    /// On the variable modulo 4. Cases fall through, and the last is the default.
    Switch(usize, [Vec<Statement>; 3]),
    /// A body, and an assignment in the continue construct.
    Loop(Vec<Statement>, Box<Statement>),
    Call(usize, [usize; 2]),
    Leave(Way),
}

#[derive(Clone, Copy, PartialEq)]
enum Way {
    Break,
    Continue,
    Return,
}

fn assignment(random: &mut Random) -> Statement {
    let [target, a, b] = [(); 3].map(|()| random.below(VARIABLES));
    Statement::Assign { target, a, b, constant: random.below(100) as u32 }
}

fn sequence(random: &mut Random, function: usize, depth: usize, ways: &[Way]) -> Vec<Statement> {
    let mut statements = Vec::new();
    for _ in 0..random.below(4) + usize::from(depth == 0) {
        let variable = random.below(VARIABLES);
        let mut inner = |more: &[Way]| {
            sequence(&mut Random(random.below(1 << 30) as u64), function, depth + 1, &[ways, more].concat())
        };
        statements.push(match variable + VARIABLES * usize::from(depth > 2) {
            0 => Statement::Switch(statements.len(), [(); 3].map(|()| inner(&[Way::Break]))),
            1 => Statement::Loop(inner(&[Way::Break, Way::Continue]), Box::new(assignment(random))),
            2 => Statement::If(5 - statements.len(), [(); 2].map(|()| inner(&[]))),
            3 | 6 if function + 1 < FUNCTIONS => Statement::Call(function + 1, [(); 2].map(|()| random.below(4))),
            _ => assignment(random),
        });
    }
    if depth > 0 && random.below(3) == 0 {
        statements.push(Statement::Leave(ways[random.below(ways.len())]));
    }
    statements
}

struct Machine<'a> {
    functions: &'a [Vec<Statement>],
    memory: Vec<u32>,
}

impl Machine<'_> {
    fn call(&mut self, function: usize, [first, second]: [usize; 2]) {
        let own = self.memory.len();
        self.memory.extend([1, 2]);
        let _ = self.run(&self.functions[function], [own, own + 1, first, second, 0, 1]);
    }

    fn run(&mut self, statements: &[Statement], places: [usize; VARIABLES]) -> Result<(), Way> {
        for statement in statements {
            let get = |variable: &usize| self.memory[places[*variable]];
            match statement {
                Statement::Assign { target, a, b, constant } => {
                    self.memory[places[*target]] = get(a).wrapping_mul(3).wrapping_add(get(b)).wrapping_add(*constant);
                }
                Statement::If(variable, arms) => self.run(&arms[usize::from(get(variable) & 2 != 0)], places)?,
                Statement::Switch(variable, cases) => {
                    let first = (get(variable) as usize % 4).min(2);
                    match cases[first..].iter().try_for_each(|case| self.run(case, places)) {
                        Err(Way::Break) => {}
                        other => other?,
                    }
                }
                Statement::Loop(body, step) => {
                    for _ in 0..ROUNDS {
                        match self.run(body, places) {
                            Err(Way::Break) => break,
                            Err(Way::Return) => return Err(Way::Return),
                            _ => self.run(std::slice::from_ref(step), places)?,
                        }
                    }
                }
                Statement::Call(function, arguments) => {
                    self.call(*function, arguments.map(|variable| places[variable]))
                }
                Statement::Leave(way) => return Err(*way),
            }
        }
        Ok(())
    }
}

#[derive(Default)]
struct Writer {
    text: String,
    function: usize,
    names: usize,
}

impl Writer {
    fn line(&mut self, line: std::fmt::Arguments) {
        writeln!(self.text, "{line}").unwrap();
    }

    fn variable(&self, variable: usize) -> String {
        if variable < 4 { format!("%v{variable}.{}", self.function) } else { format!("%g{}", variable - 4) }
    }

    /// Writes statements, and a branch to `next` unless they leave another way.
    fn sequence(&mut self, statements: &[Statement], next: &str, [break_to, continue_to]: [&str; 2]) {
        for statement in statements {
            self.names += 1;
            let n = format!("%n{}", self.names);
            let merge = format!("{n}.merge");
            match statement {
                Statement::Assign { target, a, b, constant } => {
                    let [target, a, b] = [target, a, b].map(|&variable| self.variable(variable));
                    self.line(format_args!(
                        "{n}.a = Load %u32 {a}; {n}.b = Load %u32 {b}; {n}.p = IMul %u32 {n}.a #3
                        {n}.s = IAdd %u32 {n}.p {n}.b; {n} = IAdd %u32 {n}.s #{constant}; Store {target} {n}"
                    ));
                    continue;
                }
                Statement::Call(function, arguments) => {
                    let [first, second] = arguments.map(|variable| self.variable(variable));
                    self.line(format_args!("{n} = FunctionCall %void %f{function} {first} {second}"));
                    continue;
                }
                Statement::Leave(Way::Break) => return self.line(format_args!("Branch {break_to}")),
                Statement::Leave(Way::Continue) => return self.line(format_args!("Branch {continue_to}")),
                Statement::Leave(Way::Return) => return self.line(format_args!("Return")),
                Statement::If(variable, arms) => {
                    let variable = self.variable(*variable);
                    self.line(format_args!(
                        "{n} = Load %u32 {variable}; {n}.bit = BitwiseAnd %u32 {n} #2; {n}.c = IEqual %bool {n}.bit #0
                        SelectionMerge {merge} 0; BranchConditional {n}.c {n}.0 {n}.1"
                    ));
                    for (number, arm) in arms.iter().enumerate() {
                        self.line(format_args!("{n}.{number} = Label"));
                        self.sequence(arm, &merge, [break_to, continue_to]);
                    }
                }
                Statement::Switch(variable, cases) => {
                    let variable = self.variable(*variable);
                    self.line(format_args!(
                        "{n} = Load %u32 {variable}; {n}.s = UMod %u32 {n} #4
                        SelectionMerge {merge} 0; Switch {n}.s {n}.2 0 {n}.0 1 {n}.1"
                    ));
                    for (number, case) in cases.iter().enumerate() {
                        self.line(format_args!("{n}.{number} = Label"));
                        let next = if number == 2 { merge.clone() } else { format!("{n}.{}", number + 1) };
                        self.sequence(case, &next, [&merge, continue_to]);
                    }
                }
                Statement::Loop(body, step) => {
                    self.line(format_args!(
                        "Branch {n}.before; {n}.before = Label; Branch {n}
                        {n} = Label; {n}.i = Phi %u32 #0 {n}.before {n}.j {n}.step
                        {n}.c = ULessThan %bool {n}.i #{ROUNDS}
                        LoopMerge {merge} {n}.step 0; BranchConditional {n}.c {n}.body {merge}; {n}.body = Label"
                    ));
                    let again = format!("{n}.step");
                    self.sequence(body, &again, [&merge, &again]);
                    self.line(format_args!("{again} = Label; {n}.j = IAdd %u32 {n}.i #1"));
                    self.sequence(std::slice::from_ref(step), &n, ["", ""]);
                }
            }
            self.line(format_args!("{merge} = Label"));
        }
        self.line(format_args!("Branch {next}"));
    }
}

pub fn program(seed: u64) -> String {
    let mut random = Random(seed);
    let functions: Vec<_> = (0..FUNCTIONS).map(|function| sequence(&mut random, function, 0, &[Way::Return])).collect();
    let results = (0..INVOCATIONS as u32).map(|x| {
        let mut machine = Machine { functions: &functions, memory: vec![x, 7, x * 5, 9] };
        machine.call(0, [2, 3]);
        machine.memory
    });
    let results: Vec<Vec<u32>> = results.collect();
    let mut writer = Writer::default();
    writer.line(format_args!(
        "%*private = TypePointer Private %u32; %g0 = Variable %*private Private; %g1 = Variable %*private Private #7
        %g2 = Variable %*local Function; %g3 = Variable %*local Function #9
        Store %g0 %x; %five = IMul %u32 %x #5; Store %g2 %five; %call = FunctionCall %void %f0 %g2 %g3"
    ));
    for place in 0..4 {
        let wanted: Vec<String> = results.iter().map(|memory| memory[place].to_string()).collect();
        writer.line(format_args!("%r{place} = Load %u32 %g{place}; Expect %r{place} {}", wanted.join(" ")));
    }
    writer.line(format_args!("Return; FunctionEnd"));
    for (f, statements) in functions.iter().enumerate() {
        writer.function = f;
        writer.line(format_args!(
            "%f{f} = Function %void 0 %signature; %v2.{f} = FunctionParameter %*local
            %v3.{f} = FunctionParameter %*local
            %start{f} = Label; %v0.{f} = Variable %*local Function #1; %v1.{f} = Variable %*local Function #2"
        ));
        writer.sequence(statements, &format!("%end{f}"), ["", ""]);
        writer.line(format_args!("%end{f} = Label; Return; FunctionEnd"));
    }
    writer.text
}

#[test]
fn random_programs_keep_their_meaning() {
    for seed in 0..120 {
        println!("seed {seed}");
        Kernel::new(&program(seed)).check_once();
    }
}
