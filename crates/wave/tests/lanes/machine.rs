//! Runs an allocated program, lane by lane, on nothing but the registers and slots that it was given.

use wavesmith_ir::{Function, Op, Space, Ty, Value};
use wavesmith_wave::{Allocation, BlockId, Class, FileId, Graph, Inst, Location, MaskOp, Program};

use crate::meaning::{Invocation, Memory, compute};
use crate::target::{HOST_LANES, Operation, SCALAR, VECTOR};

/// What registers and slots hold at first, and what a comparison leaves in inactive lanes.
const JUNK: u32 = 0x5ca1_ab1e;
const STEP_LIMIT: u32 = 1_000_000;

pub struct Code<'a> {
    pub function: &'a Function,
    pub program: &'a Program<Operation>,
    pub constants: &'a [u64],
    /// For each value of the function.
    pub is_uniform: Vec<bool>,
    pub allocation: &'a Allocation,
}

struct Wave<'a> {
    code: &'a Code<'a>,
    invocations: Vec<Invocation>,
    active: u32,
    /// For each file. Only the vector file uses more than the first lane.
    registers: Vec<Vec<[u32; HOST_LANES]>>,
    slots: Vec<Vec<[u32; HOST_LANES]>>,
    /// The next instruction; `None` once the wave has finished.
    next: Option<(BlockId, usize)>,
}

pub fn run(code: &Code, groups: [u32; 3], memory: &mut Memory) -> Result<(), String> {
    let function = code.function;
    for number in 0..groups.iter().product() {
        let group = [number % groups[0], number / groups[0] % groups[1], number / groups[0] / groups[1]];
        let regions = |space: Space| -> Vec<Vec<u8>> {
            function.regions.iter().map(|at| vec![0xa5; if at.space == space { at.size as usize } else { 0 }]).collect()
        };
        memory.shared = regions(Space::Workgroup);
        let invocation = |index| Invocation { groups, group, index, private: regions(Space::Private) };
        let wave = |subgroup: u32| {
            let first = subgroup * function.subgroup_size;
            Wave::new(
                code,
                (first..function.invocations().min(first + function.subgroup_size)).map(invocation).collect(),
            )
        };
        let mut waves: Vec<Wave> = (0..function.subgroups()).map(wave).collect();
        let mut steps = 0;
        while waves.iter().any(|wave| wave.next.is_some()) {
            waves.iter_mut().try_for_each(|wave| wave.run_to_barrier(memory, &mut steps))?;
        }
    }
    Ok(())
}

impl<'a> Wave<'a> {
    fn new(code: &'a Code<'a>, invocations: Vec<Invocation>) -> Self {
        let junk = |count: u32| vec![[JUNK; HOST_LANES]; count as usize];
        let registers = code.allocation.usage.iter().map(|usage| junk(usage.registers)).collect();
        let slots = code.allocation.usage.iter().map(|usage| junk(usage.slots)).collect();
        let active = u32::MAX >> (32 - invocations.len());
        Wave { code, invocations, active, registers, slots, next: Some((BlockId(0), 0)) }
    }

    fn existing(&self) -> u32 {
        u32::MAX >> (32 - self.invocations.len())
    }

    fn lanes(&self) -> Vec<usize> {
        (0..self.invocations.len()).filter(|lane| self.active >> lane & 1 != 0).collect()
    }

    fn cell(&mut self, file: FileId, location: Location, part: u8, lane: usize) -> &mut u32 {
        let lane = if file == VECTOR { lane } else { 0 };
        match location {
            Location::Register(first) => &mut self.registers[file.index()][first as usize + part as usize][lane],
            Location::Slot(first) if file == SCALAR => {
                let slot = first as usize + part as usize;
                let host = self.code.allocation.usage[SCALAR.index()].first_host as usize + slot / HOST_LANES;
                &mut self.registers[VECTOR.index()][host][slot % HOST_LANES]
            }
            Location::Slot(first) => &mut self.slots[file.index()][first as usize + part as usize][lane],
            Location::Constant(_) => unreachable!("a constant is not a place"),
        }
    }

    fn get(&mut self, class: Class, location: Location, lane: usize) -> u64 {
        match location {
            Location::Constant(number) => self.code.constants[number as usize],
            _ => (0..class.width)
                .map(|part| u64::from(*self.cell(class.file, location, part, lane)) << (32 * part))
                .sum(),
        }
    }

    fn set(&mut self, class: Class, location: Location, lane: usize, bits: u64) {
        (0..class.width).for_each(|part| *self.cell(class.file, location, part, lane) = (bits >> (32 * part)) as u32);
    }

    /// A vector move changes the active lanes; a scalar one runs whatever they are.
    fn copy(&mut self, class: Class, from: (Class, Location), to: Location) {
        for lane in if class.file == VECTOR { self.lanes() } else { vec![0] } {
            let bits = self.get(from.0, from.1, lane);
            self.set(class, to, lane, bits);
        }
    }

    fn operand(&self, index: usize) -> (Class, Location) {
        (self.code.program.class(self.code.program.operands[index].reg), self.code.allocation.locations[index])
    }

    fn input(&mut self, inst: &Inst<Operation>, number: usize, lane: usize) -> u64 {
        let (class, location) = self.operand(inst.input_range().start + number);
        self.get(class, location, lane)
    }

    fn output(&mut self, inst: &Inst<Operation>, number: usize, lane: usize, bits: u64) {
        let (class, location) = self.operand(inst.result_range().start + number);
        self.set(class, location, lane, bits);
    }

    fn run_to_barrier(&mut self, memory: &mut Memory, steps: &mut u32) -> Result<(), String> {
        while let Some((id, index)) = self.next {
            *steps += 1;
            if *steps > STEP_LIMIT {
                return Err("the program doesn't end".into());
            }
            let (block, moves) = (&self.code.program[id], &self.code.allocation.moves[id.index()]);
            let first = moves.partition_point(|step| (step.before as usize) < index);
            for step in moves[first..].iter().take_while(|step| step.before as usize == index) {
                self.copy(step.class, (step.class, step.from), step.to);
            }
            let successors = &block.successors[Graph::Linear as usize];
            let Some(inst) = block.insts.get(index) else {
                self.next = successors.first().map(|&next| (next, 0));
                continue;
            };
            self.next = Some((id, index + 1));
            match inst.op {
                Operation::Compute(at) if self.code.function.body[at].op == Op::Barrier => break,
                Operation::Compute(at) => self.compute(inst, at, memory),
                Operation::Broadcast => {
                    let (class, to) = self.operand(inst.result_range().start);
                    self.copy(class, self.operand(inst.input_range().start), to);
                }
                Operation::Combine(op) => {
                    let [a, b] = [0, 1].map(|number| self.input(inst, number, 0));
                    let bits = match op {
                        MaskOp::And => a & b,
                        MaskOp::Or => a | b,
                        MaskOp::AndNot => a & !b,
                        MaskOp::OrNot => a | !b,
                    };
                    self.output(inst, 0, 0, bits);
                    self.output(inst, 1, 0, JUNK.into());
                }
                Operation::Activate => self.active = self.input(inst, 0, 0) as u32 & self.existing(),
                Operation::Test => {
                    let any = self.input(inst, 0, 0) as u32 & self.existing() != 0;
                    self.output(inst, 0, 0, any.into());
                }
                Operation::Branch => self.next = Some((successors[usize::from(self.input(inst, 0, 0) != 1)], 0)),
            }
        }
        Ok(())
    }

    fn compute(&mut self, inst: &Inst<Operation>, at: Value, memory: &mut Memory) {
        let (function, source) = (self.code.function, &self.code.function.body[at]);
        let is_uniform = inst.results == 1 && self.code.is_uniform[at.index()];
        let mut operands = vec![[0; 4]; self.invocations.len()];
        for (lane, operands) in operands.iter_mut().enumerate() {
            for (number, &value) in source.operands().iter().enumerate() {
                let (bits, ty) = (self.input(inst, number, lane), function.body.ty(value));
                operands[number] = if ty == Ty::Bool { bits >> lane & 1 } else { bits & ty.mask() };
            }
        }
        let lanes = self.lanes();
        // A scalar instruction runs even if no lane is on.
        let running = if is_uniform { vec![lanes.first().copied().unwrap_or(0)] } else { lanes.clone() };
        let mut mask = u64::from(JUNK.rotate_left(at.0));
        for lane in running {
            let bits = compute(function, source, &operands, &lanes, lane, &mut self.invocations[lane], memory);
            match source.ty {
                Ty::Void => {}
                Ty::Bool if is_uniform => mask = bits.wrapping_neg(),
                Ty::Bool => mask = mask & !(1 << lane) | bits << lane,
                _ => self.output(inst, 0, lane, bits),
            }
        }
        if source.ty == Ty::Bool {
            self.output(inst, 0, 0, mask);
        }
    }
}
