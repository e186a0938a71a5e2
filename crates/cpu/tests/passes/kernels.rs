//! Random kernels that are free of races, with barriers inside every kind of uniform control flow.

use wavesmith_ir::{Aliasing, Builder, Builtin, Function, Inst, Label, LoopHint, Op, Region, Space, Ty, Value, Values};

use crate::INPUT_WORDS;

#[rustfmt::skip]
const SIZES: [[u32; 3]; 20] = [
    [1, 1, 1], [2, 1, 1], [3, 1, 1], [8, 1, 1], [12, 1, 1], [16, 1, 1], [32, 1, 1], [37, 1, 1], [64, 1, 1], [4, 4, 1],
    [8, 8, 1], [16, 2, 1], [5, 3, 1], [6, 7, 1], [1, 20, 1], [1, 1, 9], [2, 2, 2], [3, 3, 3], [4, 3, 2], [24, 1, 2],
];
const PRIVATE_WORDS: u32 = 5;

/// A block that a break may leave.
#[derive(Clone)]
struct Exit {
    label: Label,
    /// For each parameter, whether it is the same across the workgroup.
    params: Vec<bool>,
    /// Whether invocations may take it at different times.
    may_diverge: bool,
}

struct Generator {
    builder: Builder,
    state: u64,
    size: [u32; 3],
    /// The i32 values in scope, each with whether it is the same across the workgroup.
    pool: Vec<(Value, bool)>,
    exits: Vec<Exit>,
    /// Whether the invocations that have not returned are all here.
    converged: bool,
    /// Where invocations have left early, the number of exits that were open. They meet again when it closes.
    parted_at: usize,
    barriers: bool,
    subgroups: bool,
    global_ids_only: bool,
}

/// A kernel that adds to one word of buffer 1 for each invocation.
pub fn kernel(seed: u64) -> Function {
    let mut generator = Generator {
        builder: Builder::default(),
        state: seed,
        size: SIZES[seed as usize % SIZES.len()],
        pool: Vec::new(),
        exits: Vec::new(),
        converged: true,
        parted_at: usize::MAX,
        barriers: false,
        subgroups: false,
        global_ids_only: false,
    };
    generator.barriers = generator.below(3) > 0;
    generator.subgroups = generator.below(5) == 0;
    generator.global_ids_only = !generator.barriers && generator.below(2) == 0;
    generator.kernel();
    let buffer = |slot| Space::Buffer { slot, aliasing: Aliasing::Apart };
    let shared = 4 * generator.invocations();
    let regions = [(buffer(0), 0), (buffer(1), 0), (Space::Workgroup, shared), (Space::Private, 4 * PRIVATE_WORDS)];
    let mut function = Function {
        regions: regions.map(|(space, size)| Region { space, size, name: 0 }).into(),
        workgroup_size: generator.size,
        subgroup_size: 8 << generator.below(2),
        ..Function::default()
    };
    generator.builder.finish(&mut function.body);
    function
}

impl Generator {
    fn below(&mut self, limit: usize) -> usize {
        self.state = self.state.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.state ^ self.state >> 31).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        (mixed >> 33) as usize % limit
    }

    fn invocations(&self) -> u32 {
        self.size.iter().product()
    }

    /// A value in scope, more often a recent one.
    fn pick(&mut self, uniform: bool) -> Value {
        let fit: Vec<_> = self.pool.iter().filter(|entry| entry.1 || !uniform).map(|entry| entry.0).collect();
        let reach = [3, 8, fit.len()][self.below(3)].min(fit.len());
        fit[fit.len() - 1 - self.below(reach)]
    }

    fn global_id(&mut self, axis: usize) -> Value {
        let group = self.builder.builtin([Builtin::GroupX, Builtin::GroupY, Builtin::GroupZ][axis]);
        let local = self.builder.builtin([Builtin::LocalX, Builtin::LocalY, Builtin::LocalZ][axis]);
        let start = self.builder.op_imm(Op::Mul, group, self.size[axis].into());
        self.builder.add(start, local)
    }

    fn word(&mut self, region: usize, index: Value) -> (Value, Value) {
        (self.builder.region(region), self.builder.op_imm(Op::Shl, index, 2))
    }

    fn load(&mut self, region: usize, index: Value) -> Value {
        let (base, offset) = self.word(region, index);
        self.builder.load(Ty::I32, base, offset, 0)
    }

    fn store(&mut self, region: usize, index: Value, value: Value) {
        let (base, offset) = self.word(region, index);
        self.builder.store(base, offset, 0, value);
    }

    fn index(&mut self, uniform: bool, limit: u32) -> Value {
        let value = self.pick(uniform);
        self.builder.op_imm(Op::URem, value, limit.into())
    }

    fn barrier(&mut self) {
        self.builder.push(Inst::new(Op::Barrier, Ty::Void, &[]));
    }

    fn kernel(&mut self) {
        let mut builtins = vec![(Builtin::GroupY, true), (Builtin::GroupCountX, true), (Builtin::LocalY, false)];
        if !self.global_ids_only {
            builtins.extend([(Builtin::GroupX, true), (Builtin::LocalX, false), (Builtin::LocalIndex, false)]);
        }
        if self.subgroups {
            builtins.extend([(Builtin::Subgroup, false), (Builtin::Lane, false)]);
        }
        self.pool = builtins.into_iter().map(|(builtin, uniform)| (self.builder.builtin(builtin), uniform)).collect();
        let x = self.global_id(0);
        self.pool.push((x, false));
        for word in 0..PRIVATE_WORDS {
            let (index, value) = (self.builder.i32(word), self.pick(false));
            self.store(3, index, value);
        }
        if self.barriers {
            self.publish();
        }
        let label = self.builder.begin_block();
        self.exits.push(Exit { label, params: Vec::new(), may_diverge: true });
        self.sequence(3, 12);
        self.output();
        self.builder.end_block();
        // With work still to do after it, an early exit is no return, and the waves must run as coroutines.
        if self.below(2) == 0 {
            let (output, last_word) = (self.builder.region(1), self.builder.i32(4 * (crate::OUTPUT_WORDS as u32 - 1)));
            self.builder.store(output, last_word, 0, last_word);
        }
    }

    fn output(&mut self) {
        let [x, y, z] = [0, 1, 2].map(|axis| self.global_id(axis));
        let mut index = z;
        for (id, side) in [(y, 2 * self.size[1]), (x, 5 * self.size[0])] {
            index = self.builder.op_imm(Op::Mul, index, side.into());
            index = self.builder.add(index, id);
        }
        let mut sum = self.load(1, index);
        for _ in 0..4 {
            let value = self.pick(false);
            sum = self.builder.op_imm(Op::Mul, sum, 31);
            sum = self.builder.add(sum, value);
        }
        let sum = self.builder.op_imm(Op::Add, sum, 1);
        self.store(1, index, sum);
    }

    /// Each invocation, or each of the first few, puts a value in workgroup memory.
    fn publish(&mut self) {
        let (me, value) = (self.builder.builtin(Builtin::LocalIndex), self.pick(false));
        let bound = self.index(true, self.invocations() + 2);
        let guard = match self.below(8) {
            _ if self.exits.is_empty() => self.builder.bool(true),
            0 => self.builder.op(Op::ULt, &[me, bound]),
            1 => self.builder.op(Op::SLe, &[me, bound]),
            2 => self.builder.op(Op::Eq, &[me, bound]),
            3 => self.builder.op(Op::ULt, &[bound, me]),
            _ => self.builder.bool(true),
        };
        self.barrier();
        let after = self.builder.begin_block();
        let skips = self.below(2) == 0;
        if skips {
            let skipped = self.builder.not(guard);
            self.builder.break_if(skipped, after, &[]);
            self.store(2, me, value);
        } else {
            self.builder.begin_if(guard);
            self.store(2, me, value);
            self.builder.break_to(after, &[]);
            self.builder.end_if();
        }
        self.builder.end_block();
        self.barrier();
    }

    fn condition(&mut self, uniform: bool) -> Value {
        let value = self.pick(uniform);
        let hashed = self.builder.op_imm(Op::Mul, value, 0x2545_f491);
        let threshold = [0x3000_0000, 0x8000_0000][self.below(2)];
        self.builder.op_imm(Op::ULt, hashed, threshold)
    }

    fn sequence(&mut self, depth: u32, most: usize) {
        for _ in 0..=self.below(most) {
            let uniform = self.below(3) == 0;
            let together = self.converged && self.parted_at == usize::MAX;
            match self.below(16) {
                0 | 1 if depth > 0 => self.choice(depth - 1, together),
                2 | 3 if depth > 0 => self.repetition(depth - 1, together),
                4 => self.early_exit(together),
                5 | 6 if self.barriers && together => self.publish(),
                7 => self.output(),
                8 => {
                    let (index, value) = (self.index(uniform, PRIVATE_WORDS), self.pick(false));
                    self.store(3, index, value);
                }
                _ => {
                    let entry = self.value(uniform);
                    self.pool.push(entry);
                }
            }
        }
    }

    fn value(&mut self, uniform: bool) -> (Value, bool) {
        let (a, b) = (self.pick(uniform), self.pick(uniform));
        let value = match self.below(12) {
            0 => {
                let index = self.index(uniform, PRIVATE_WORDS);
                return (self.load(3, index), false);
            }
            1 | 2 if self.barriers => {
                let index = self.index(uniform, self.invocations());
                self.load(2, index)
            }
            3 if self.subgroups => {
                let sum = Inst::new(Op::Reduce, Ty::I32, &[a]).with_aux(Op::Add as u8).with_imm(8);
                let inst = [sum, Inst::new(Op::ReadFirst, Ty::I32, &[a])][self.below(2)];
                return (self.builder.push(inst), false);
            }
            4 => {
                let index = self.index(uniform, INPUT_WORDS);
                self.load(0, index)
            }
            // An address that wraps, and is sometimes out of bounds.
            5 | 6 => {
                let index = self.polynomial(uniform, 3);
                self.load(0, index)
            }
            7 => self.builder.xor(a, b),
            8 => self.builder.op_imm(Op::LShr, a, 3),
            _ => self.polynomial(uniform, 2),
        };
        (value, uniform)
    }

    fn polynomial(&mut self, uniform: bool, depth: u32) -> Value {
        if depth == 0 {
            let value = self.pick(uniform);
            return if self.below(2) == 0 { value } else { self.builder.op_imm(Op::And, value, 7) };
        }
        let a = self.polynomial(uniform, depth - 1);
        let constant = [1, 2, 3, 6, 30, 0xffff_fffe, 0x4000_0001][self.below(7)];
        match [Op::Add, Op::Add, Op::Add, Op::Sub, Op::Mul, Op::Mul, Op::Shl][self.below(7)] {
            op if op == Op::Shl || self.below(3) == 0 => self.builder.op_imm(op, a, constant),
            op => {
                let b = self.polynomial(uniform, depth - 1);
                self.builder.op(op, &[a, b])
            }
        }
    }

    fn open_exit(&mut self, may_diverge: bool) {
        let params = (0..self.below(3)).map(|_| !may_diverge && self.below(2) == 0).collect();
        let label = self.builder.begin_block();
        self.exits.push(Exit { label, params, may_diverge });
    }

    fn leave(&mut self, exit: usize) {
        let Exit { label, params, .. } = self.exits[exit].clone();
        let arguments: Values = params.iter().map(|&uniform| self.pick(uniform)).collect();
        self.builder.break_to(label, &arguments);
    }

    fn close_exit(&mut self, scope: usize) {
        let exit = self.exits.pop().unwrap();
        if self.parted_at > self.exits.len() {
            self.parted_at = usize::MAX;
        }
        self.pool.truncate(scope);
        self.pool.extend(self.builder.end_block().into_iter().zip(exit.params));
    }

    /// Leaves some block. Invocations that return need not wait for the others, and those that leave by themselves
    /// must not skip a loop's later rounds of barriers.
    fn early_exit(&mut self, together: bool) {
        let innermost = self.exits.len() - 1;
        let exit = if together { self.below(innermost + 1) } else { innermost };
        let diverges = self.exits[exit].may_diverge && (exit == innermost || exit == 0) && self.below(2) == 0;
        if !together && !self.exits[exit].may_diverge {
            return;
        }
        let condition = self.condition(!diverges);
        self.builder.begin_if(condition);
        self.leave(exit);
        self.builder.end_if();
        if diverges && exit > 0 {
            self.parted_at = self.parted_at.min(exit + 1);
        }
    }

    fn choice(&mut self, depth: u32, together: bool) {
        let (scope, converged, uniform) = (self.pool.len(), self.converged, self.below(3) > 0);
        let may_diverge = !uniform || !together || self.below(2) == 0;
        let condition = self.condition(uniform);
        self.open_exit(may_diverge);
        self.converged &= uniform;
        self.builder.begin_if(condition);
        for is_first in [true, false] {
            self.sequence(depth, 5);
            self.leave(self.exits.len() - 1);
            self.pool.truncate(scope);
            if is_first {
                self.builder.end_if();
            }
        }
        self.converged = converged;
        self.close_exit(scope);
    }

    fn repetition(&mut self, depth: u32, together: bool) {
        let (scope, converged, uniform) = (self.pool.len(), self.converged, self.below(4) > 0);
        let trips = self.index(uniform, 4);
        self.open_exit(!uniform || !together);
        self.converged &= uniform;
        let kinds: Vec<bool> = (0..self.below(4)).map(|_| self.below(3) == 0).collect();
        let mut first: Values = kinds.iter().map(|&uniform| self.pick(uniform)).collect();
        first.push(self.builder.i32(0));
        let step = self.pick(true);
        let params = self.builder.begin_loop(LoopHint::None, &first);
        let counter = params[kinds.len()];
        self.pool.push((counter, true));
        self.pool.extend(params.iter().copied().zip(kinds.iter().copied()));
        let is_done = self.builder.op(Op::ULe, &[trips, counter]);
        self.builder.begin_if(is_done);
        self.leave(self.exits.len() - 1);
        self.builder.end_if();
        if self.below(2) == 0 {
            self.sequence(depth, 6);
        } else {
            let inner = self.pool.len();
            self.open_exit(true);
            self.sequence(depth, 6);
            self.leave(self.exits.len() - 1);
            self.close_exit(inner);
        }
        let mut next = Values::new();
        for (&param, &uniform) in params.iter().zip(&kinds) {
            next.push(if self.below(3) == 0 { self.builder.add(param, step) } else { self.pick(uniform) });
        }
        next.push(self.builder.op_imm(Op::Add, counter, 1));
        self.builder.end_loop(&next);
        self.converged = converged;
        self.close_exit(scope);
    }
}
