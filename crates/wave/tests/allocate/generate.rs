//! Seeded random machine programs, which mean nothing but obey every rule of `Program`.

use wavesmith_wave::{
    BlockId, Class, Constraint, Effect, File, FileId, Graph, Operand, Phi, Program, Reg, Spill, prune,
};

pub struct Random(pub u64);

impl Random {
    pub fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        ((mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb) >> 32) as usize % bound
    }

    pub fn one_in(&mut self, odds: usize) -> bool {
        self.below(odds) == 0
    }

    pub fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.below(items.len())]
    }
}

pub struct Target {
    pub files: Vec<File>,
    classes: Vec<Class>,
    /// For each file, the registers that one instruction's operands may add up to.
    budgets: Vec<u32>,
    has_fixed: bool,
}

pub fn linear(name: &'static str, registers: u32) -> File {
    File { name, registers, graph: Graph::Linear, spill: Spill::Memory }
}

impl Target {
    pub fn x86(general: u32, vector: u32, mask: u32) -> Target {
        Target {
            files: vec![linear("general", general), linear("vector", vector), linear("mask", mask)],
            classes: [0, 0, 1, 1, 1, 2].map(FileId).map(Class::single).to_vec(),
            budgets: vec![general, vector, mask],
            has_fixed: false,
        }
    }

    /// The vector file has four more registers than `vector`, for the scalar file's spills.
    pub fn rdna(scalar: u32, vector: u32) -> Target {
        let class = |file, width, align| Class { file: FileId(file), width, align };
        Target {
            files: vec![
                File { graph: Graph::Logical, ..linear("vector", vector + 4) },
                File { spill: Spill::Lanes { host: FileId(0), lanes: 128 }, ..linear("scalar", scalar) },
                linear("flags", 1),
            ],
            classes: [
                (0, 1, 1),
                (0, 1, 1),
                (0, 1, 1),
                (0, 2, 1),
                (0, 3, 1),
                (1, 1, 1),
                (1, 1, 1),
                (1, 2, 2),
                (1, 4, 4),
            ]
            .into_iter()
            .chain([(2, 1, 1)])
            .map(|(file, width, align)| class(file, width, align))
            .collect(),
            budgets: vec![vector, scalar, 1],
            has_fixed: true,
        }
    }
}

/// The end of a path, with the values that reach it.
struct Arrival {
    from: BlockId,
    available: Vec<Reg>,
}

struct Generator<'a> {
    random: Random,
    target: &'a Target,
    program: Program<u32>,
    constants: Vec<Reg>,
    available: Vec<Reg>,
    /// For each construct that can be left from here, the breaks to its end.
    breaks: Vec<Vec<Arrival>>,
    loop_depth: u32,
    fuel: usize,
}

pub fn generate(seed: u64, target: &Target, size: usize) -> Program<u32> {
    let mut program = Program::default();
    let constants = target.classes.iter().cycle().take(3 * target.classes.len()).zip(0..);
    let constants = constants.map(|(&class, number)| program.add_constant(class, number)).collect();
    let (random, available, breaks) = (Random(seed), Vec::new(), Vec::new());
    let mut generator = Generator { random, target, program, constants, available, breaks, loop_depth: 0, fuel: size };
    while generator.fuel > 0 {
        generator.sequence(0);
    }
    (0..4).for_each(|_| generator.instruction(false));
    prune(&mut generator.program);
    generator.program
}

impl Generator<'_> {
    fn graph(&self, class: Class) -> Graph {
        self.target.files[class.file.index()].graph
    }

    fn value_among(&mut self, available: &[Reg], class: Class) -> Reg {
        let window = self.random.pick(&[4, 12, 40, 400]);
        let fits = |reg: &Reg| self.program.class(*reg) == class;
        let mut choices: Vec<Reg> = available.iter().rev().take(window).copied().filter(fits).collect();
        if choices.is_empty() || self.random.one_in(8) {
            choices = self.constants.iter().copied().filter(fits).collect();
        }
        self.random.pick(&choices)
    }

    fn value(&mut self, class: Class) -> Reg {
        let available = std::mem::take(&mut self.available);
        let value = self.value_among(&available, class);
        self.available = available;
        value
    }

    /// Draws a class that fits what is `left` of the budgets, and charges for it.
    fn class(&mut self, left: &mut [u32], is_linear: bool) -> Option<Class> {
        let class = self.random.pick(&self.target.classes);
        let left = &mut left[class.file.index()];
        if *left < class.width.into() || is_linear && self.graph(class) == Graph::Logical {
            return None;
        }
        *left -= u32::from(class.width);
        Some(class)
    }

    /// Now and then, a few single registers in a row, which together are like a value of a wide class.
    fn tuple(&mut self, left: &mut [u32], is_linear: bool, make: fn(&mut Self, Class) -> Reg) -> Vec<Operand> {
        let Some(whole) = self.random.one_in(4).then(|| self.class(left, is_linear)).flatten() else {
            return Vec::new();
        };
        let constraint = |part| if part == 0 { Constraint::Aligned(whole.align) } else { Constraint::Follows };
        (0..whole.width).map(|part| make(self, Class::single(whole.file)).with(constraint(part))).collect()
    }

    fn instruction(&mut self, is_linear: bool) {
        self.fuel = self.fuel.saturating_sub(1);
        let mut left = self.target.budgets.clone();
        // Fixed operands fill a file from the bottom, which leaves room for the others.
        let mut unfixed = vec![0; left.len()];
        let mut constraint = |generator: &mut Self, class: Class, usual: &[Constraint]| {
            let next: &mut u8 = &mut unfixed[class.file.index()];
            if generator.target.has_fixed && next.is_multiple_of(class.align) && generator.random.one_in(6) {
                *next += class.width;
                return Constraint::Fixed(*next - class.width);
            }
            generator.random.pick(usual)
        };
        let (mut inputs, mut results) = (Vec::<Operand>::new(), Vec::<Operand>::new());
        for _ in 0..self.random.below(5) {
            if let Some(class) = self.class(&mut left, is_linear) {
                let reg = self.value(class);
                inputs.push(reg.with(constraint(self, class, &[Constraint::Any, Constraint::Memory])));
            }
        }
        let loose = inputs.len();
        inputs.extend(self.tuple(&mut left, is_linear, Self::value));
        for (number, input) in (0..).zip(&inputs[..loose]) {
            if self.random.one_in(6) {
                results.push(self.program.add_reg(self.program.class(input.reg)).with(Constraint::Tied(number)));
            }
        }
        if results.is_empty() && !inputs.is_empty() && self.random.one_in(4) {
            // This costs nothing, since it may take the input's place.
            results.push(self.program.add_reg(self.program.class(inputs[0].reg)).any());
        }
        for _ in 0..self.random.pick(&[0, 1, 1, 1, 2]) {
            if let Some(class) = self.class(&mut left, is_linear) {
                let usual = [Constraint::Any, Constraint::Reuse, Constraint::Reuse, Constraint::EarlyClobber];
                results.push(self.program.add_reg(class).with(constraint(self, class, &usual)));
            }
        }
        results.extend(self.tuple(&mut left, is_linear, |generator, class| generator.program.add_reg(class)));
        let effect = match self.random.below(120) {
            0 if !is_linear => Effect::ClobberAll,
            0..80 => Effect::Keep,
            _ => Effect::None,
        };
        let effect = if is_linear { Effect::Keep } else { effect };
        self.program.push(self.program.last_block(), self.fuel as u32, effect, &results, &inputs);
        self.available.extend(results.iter().map(|result| result.reg));
    }

    /// Ends the block with a branch, or writes a prologue.
    fn control(&mut self) -> BlockId {
        let class = Class::single(FileId(self.random.pick(&[1, 2])));
        let (block, input) = (self.program.last_block(), self.value(class).any());
        self.program.push(block, 0, Effect::Keep, &[], &[input]);
        block
    }

    fn block(&mut self, linear: &[BlockId], logical: &[BlockId]) -> BlockId {
        let block = self.program.add_block(self.loop_depth, !logical.is_empty());
        linear.iter().for_each(|&from| self.program.add_edge(Graph::Linear, from, block));
        logical.iter().for_each(|&from| self.program.add_edge(Graph::Logical, from, block));
        if self.random.one_in(3) {
            self.instruction(true);
            self.program[block].prologue = 1;
        }
        block
    }

    fn arrival(&self) -> Arrival {
        Arrival { from: self.program.last_block(), available: self.available.clone() }
    }

    fn sequence(&mut self, depth: u32) {
        for _ in 0..self.random.below(12) {
            match self.random.below(if depth < 5 && self.fuel > 0 { 24 } else { 1 }) {
                1 => self.uniform_if(depth + 1),
                2 => self.divergent_if(depth + 1),
                3 | 4 => self.repeat(depth + 1),
                5 | 6 if !self.breaks.is_empty() => {
                    let level = self.random.below(self.breaks.len());
                    self.break_if(level, depth + 1);
                }
                _ => self.instruction(false),
            }
        }
    }

    fn break_if(&mut self, level: usize, depth: u32) {
        let (branch, kept) = (self.control(), self.available.len());
        self.block(&[branch], &[branch]);
        if self.random.one_in(2) {
            self.sequence(depth);
        }
        let arrival = self.arrival();
        self.breaks[level].push(arrival);
        self.available.truncate(kept);
        self.block(&[branch], &[branch]);
    }

    fn uniform_if(&mut self, depth: u32) {
        self.breaks.push(Vec::new());
        self.break_if(self.breaks.len() - 1, depth);
        self.sequence(depth);
        let mut arrivals = self.breaks.pop().unwrap();
        arrivals.push(self.arrival());
        self.join(&arrivals, &arrivals);
    }

    /// Runs each side unless it is skipped, through a block that only the wave follows.
    fn divergent_if(&mut self, depth: u32) {
        let (outer_breaks, before) = (std::mem::take(&mut self.breaks), self.arrival());
        let (mut logical, mut linear) = (Vec::new(), Vec::<Arrival>::new());
        for _ in 0..2 {
            if !linear.is_empty() {
                self.join(&linear, &[]);
            }
            let (branch, available) = (self.control(), self.available.clone());
            self.block(&[branch], &[before.from]);
            self.sequence(depth);
            let taken = self.arrival();
            logical.push(self.arrival());
            self.available = available;
            self.block(&[branch], &[]);
            linear = vec![self.arrival(), taken];
        }
        self.join(&linear, &logical);
        self.breaks = outer_breaks;
    }

    fn repeat(&mut self, depth: u32) {
        let before = self.arrival();
        self.breaks.push(Vec::new());
        self.loop_depth += 1;
        let header = self.join(std::slice::from_ref(&before), std::slice::from_ref(&before));
        self.sequence(depth);
        self.break_if(self.breaks.len() - 1, depth);
        self.sequence(depth);
        let latch = self.program.last_block();
        for index in 0..self.program[header].phis.len() {
            let input = self.value(self.program.class(self.program[header].phis[index].result));
            self.program[header].phis[index].inputs.push(input);
        }
        self.program[header].latch = Some(latch);
        self.program.add_edge(Graph::Linear, latch, header);
        self.program.add_edge(Graph::Logical, latch, header);
        self.loop_depth -= 1;
        let arrivals = self.breaks.pop().unwrap();
        self.join(&arrivals, &arrivals);
    }

    fn join(&mut self, linear: &[Arrival], logical: &[Arrival]) -> BlockId {
        self.available = linear[0].available.clone();
        for arrival in linear {
            let common = self.available.iter().zip(&arrival.available).take_while(|(a, b)| a == b).count();
            self.available.truncate(common);
        }
        let mut phis = Vec::new();
        for _ in 0..self.random.pick(&[0, 2, 6, 14]) {
            let class = self.random.pick(&self.target.classes);
            let arrivals = if self.graph(class) == Graph::Linear { linear } else { logical };
            let input = |arrival: &Arrival| match self.random.one_in(16) {
                true => Reg::UNDEFINED,
                false => self.value_among(&arrival.available, class),
            };
            let inputs = arrivals.iter().map(input).collect();
            if !arrivals.is_empty() {
                phis.push(Phi { result: self.program.add_reg(class), inputs });
            }
        }
        self.available.extend(phis.iter().map(|phi| phi.result));
        let sources = |arrivals: &[Arrival]| arrivals.iter().map(|arrival| arrival.from).collect::<Vec<_>>();
        let block = self.block(&sources(linear), &sources(logical));
        self.program[block].phis = phis;
        block
    }
}
