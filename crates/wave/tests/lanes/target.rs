//! Selection for a small machine in the shape of an AMD GPU: masked vector registers, scalar ones, and one flag.
//!
//! Every boolean is a lane mask in a scalar register, and a 64-bit value takes a pair of registers.

use wavesmith_ir::{Body, Class as Kind, Op, Ty, Value, ValueMap};
use wavesmith_opt::Lanes;
use wavesmith_wave::{
    Class, Constraint, Effect, File, FileId, Graph, Mask, MaskOp, Operand, Program, Reg, Regs, Select, Spill,
};

pub const VECTOR: FileId = FileId(0);
pub const SCALAR: FileId = FileId(1);
pub const FLAGS: FileId = FileId(2);
/// A vector register has this many lanes for spilled scalars, however few the wave has.
pub const HOST_LANES: usize = 64;

pub fn files(vector: u32, scalar: u32) -> [File; 3] {
    let lanes = Spill::Lanes { host: VECTOR, lanes: HOST_LANES as u32 };
    [
        File { name: "v", registers: vector, graph: Graph::Logical, spill: Spill::Memory },
        File { name: "s", registers: scalar, graph: Graph::Linear, spill: lanes },
        File { name: "flag", registers: 1, graph: Graph::Linear, spill: Spill::Memory },
    ]
}

#[derive(Clone, Copy, Debug)]
pub enum Operation {
    /// An instruction of the IR, with its operands in order.
    Compute(Value),
    Broadcast,
    /// Also clobbers the flag.
    Combine(MaskOp),
    Activate,
    /// Sets the flag if any lane of a mask is on.
    Test,
    Branch,
}

pub struct Target<'a> {
    body: &'a Body,
    lanes: &'a Lanes,
    regs: ValueMap<Reg>,
    pub program: Program<Operation>,
    pub constants: Vec<u64>,
}

fn one(reg: Reg) -> Regs {
    Regs::from_slice(&[reg])
}

impl<'a> Target<'a> {
    pub fn new(body: &'a Body, lanes: &'a Lanes) -> Self {
        let regs = ValueMap::new(body, Reg::UNDEFINED);
        let mut target = Target { body, lanes, regs, program: Program::default(), constants: Vec::new() };
        for (value, inst) in body.iter().filter(|(_, inst)| inst.op.class() == Kind::Floating) {
            let bits = if inst.ty == Ty::Bool { inst.bits().wrapping_neg() } else { inst.bits() };
            target.regs[value] = target.constant(target.class(value), bits);
        }
        target
    }

    fn class(&self, value: Value) -> Class {
        let width = if matches!(self.body.ty(value), Ty::I64 | Ty::F64) { 2 } else { 1 };
        if self.lanes.is_uniform(value) || self.body.ty(value) == Ty::Bool {
            Class { file: SCALAR, width, align: width }
        } else {
            Class { file: VECTOR, width, align: 1 }
        }
    }

    fn constant(&mut self, class: Class, bits: u64) -> Reg {
        self.constants.push(bits);
        self.program.add_constant(class, self.constants.len() as u32 - 1)
    }

    fn emit(&mut self, operation: Operation, effect: Effect, results: &[Operand], inputs: &[Operand]) {
        self.program.push(self.program.last_block(), operation, effect, results, inputs);
    }
}

impl Select for Target<'_> {
    type Op = Operation;

    const HAS_LOGICAL_VALUES: bool = true;

    fn program(&mut self) -> &mut Program<Operation> {
        &mut self.program
    }

    fn is_uniform(&self, value: Value) -> bool {
        self.lanes.is_uniform(value)
    }

    fn is_logical(&self, class: Class) -> bool {
        class.file == VECTOR
    }

    fn select(&mut self, at: Value, _: &Mask) {
        let (inst, class) = (&self.body[at], self.class(at));
        let input = |&value: &Value| match self.class(value).file {
            VECTOR => self.regs[value].or_memory(),
            _ => self.regs[value].any(),
        };
        let inputs: Vec<Operand> = inst.operands().iter().map(input).collect();
        let mut results = Vec::new();
        if inst.ty != Ty::Void {
            let twin = inputs.iter().position(|input| self.program.class(input.reg) == class);
            let constraint = match (at.0 % 4, twin) {
                (0, Some(twin)) => Constraint::Tied(twin as u8),
                (1, _) => Constraint::EarlyClobber,
                (2, _) if inst.op.is_comparison() => Constraint::Fixed(0),
                _ => Constraint::Reuse,
            };
            self.regs[at] = self.program.add_reg(class);
            results.push(self.regs[at].with(constraint));
        }
        let effect = if inst.has_effect() { Effect::Keep } else { Effect::None };
        self.emit(Operation::Compute(at), effect, &results, &inputs);
    }

    fn needs_active_lane(&self, at: Value) -> bool {
        let inst = &self.body[at];
        let reads_a_lane = self.is_uniform(at) && !inst.operands().iter().all(|&value| self.is_uniform(value));
        inst.op == Op::Barrier || inst.ty != Ty::Void && reads_a_lane
    }

    fn cost(&self, at: Value) -> f32 {
        if matches!(self.body[at].op.class(), Kind::Floating | Kind::Control) { 0.0 } else { 0.25 }
    }

    fn open(&mut self, _: Value) {}

    fn close(&mut self) {}

    fn argument(&mut self, value: Value, param: Value) -> Regs {
        let class = self.class(param);
        if class == self.class(value) {
            return one(self.regs[value]);
        }
        assert_eq!(class.file, VECTOR, "a varying value is passed to a uniform parameter");
        if let Some(bits) = self.body.constant(value) {
            return one(self.constant(class, bits));
        }
        let result = self.program.add_reg(class);
        self.emit(Operation::Broadcast, Effect::None, &[result.any()], &[self.regs[value].any()]);
        one(result)
    }

    fn placeholder(&mut self, param: Value) -> Regs {
        one(self.program.add_reg(self.class(param)))
    }

    fn bind(&mut self, param: Value, regs: Regs) {
        self.regs[param] = regs[0];
    }

    fn narrow(&mut self, active: &Mask, condition: Value, wanted: bool) -> Regs {
        let active = active.clone().unwrap_or_else(|| self.constant_mask(true));
        one(self.combine(if wanted { MaskOp::And } else { MaskOp::AndNot }, active[0], self.regs[condition]))
    }

    fn constant_mask(&mut self, on: bool) -> Regs {
        one(self.constant(Class::single(SCALAR), u64::from(on).wrapping_neg()))
    }

    fn combine(&mut self, op: MaskOp, a: Reg, b: Reg) -> Reg {
        let [result, flag] = [SCALAR, FLAGS].map(|file| self.program.add_reg(Class::single(file)));
        self.emit(Operation::Combine(op), Effect::None, &[result.any(), flag.any()], &[a.any(), b.any()]);
        result
    }

    fn blend(&mut self, _: Value, _: &Regs, _: &Regs, _: &Regs) -> Regs {
        unreachable!("every varying number is logical")
    }

    fn activate(&mut self, active: &Mask) {
        let active = active.clone().unwrap_or_else(|| self.constant_mask(true));
        self.emit(Operation::Activate, Effect::Keep, &[], &[active[0].any()]);
    }

    fn branch_on(&mut self, condition: Value) {
        self.branch_on_any(&one(self.regs[condition]));
    }

    fn branch_on_any(&mut self, mask: &Regs) {
        let flag = self.program.add_reg(Class::single(FLAGS));
        self.emit(Operation::Test, Effect::None, &[flag.any()], &[mask[0].any()]);
        self.emit(Operation::Branch, Effect::Keep, &[], &[flag.any()]);
    }
}
