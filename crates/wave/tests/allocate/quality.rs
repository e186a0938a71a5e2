//! The moves that loops are left with.

use std::ops::RangeInclusive;

use wavesmith_wave::{
    Allocation, BlockId, Class, Constraint, Effect, FileId, Graph, Location, Operand, Phi, Program, Reg,
};

use crate::checked;
use crate::generate::linear;

const ONE: Class = Class::single(FileId(0));

#[derive(Default)]
struct Builder {
    program: Program<()>,
    depth: u32,
}

impl Builder {
    fn op(&mut self, constraint: Constraint, inputs: &[Operand]) -> Reg {
        let result = self.program.add_reg(ONE);
        self.program.push(self.program.last_block(), (), Effect::None, &[result.with(constraint)], inputs);
        result
    }

    fn values(&mut self, count: usize) -> Vec<Reg> {
        (0..count).map(|_| self.op(Constraint::Any, &[])).collect()
    }

    fn read(&mut self, values: &[Reg]) {
        for value in values {
            self.program.push(self.program.last_block(), (), Effect::Keep, &[], &[value.any()]);
        }
    }

    fn block(&mut self, predecessors: &[BlockId]) -> BlockId {
        let block = self.program.add_block(self.depth, true);
        predecessors.iter().for_each(|&from| self.program.add_edge(Graph::Linear, from, block));
        block
    }

    fn branch(&mut self) -> BlockId {
        self.program.push(self.program.last_block(), (), Effect::Keep, &[], &[]);
        self.program.last_block()
    }

    fn phi(&mut self, inputs: &[Reg]) -> Reg {
        let (result, block) = (self.program.add_reg(ONE), self.program.last_block());
        self.program[block].phis.push(Phi { result, inputs: inputs.into() });
        result
    }

    /// A loop that tests at the top. Returns its phis, which are still there after it, and its blocks.
    fn repeat(
        &mut self,
        first: &[Reg],
        body: impl FnOnce(&mut Self, &[Reg]) -> Vec<Reg>,
    ) -> (Vec<Reg>, RangeInclusive<usize>) {
        self.depth += 1;
        let header = self.block(&[self.program.last_block()]);
        let phis: Vec<Reg> = first.iter().map(|&input| self.phi(&[input])).collect();
        self.branch();
        self.block(&[header]);
        let (next, latch) = (body(self, &phis), self.program.last_block());
        self.program[header].phis.iter_mut().zip(next).for_each(|(phi, input)| phi.inputs.push(input));
        self.program[header].latch = Some(latch);
        self.program.add_edge(Graph::Linear, latch, header);
        self.depth -= 1;
        self.block(&[header]);
        (phis, header.index()..=latch.index())
    }

    /// Two rounds of multiply-adds into each of `sums`.
    fn accumulate(&mut self, sums: &[Reg], constraint: Constraint) -> Vec<Reg> {
        let factor = self.op(Constraint::Any, &[]);
        let mut update = |sum: Reg| self.op(constraint, &[sum.any(), factor.any()]);
        sums.iter().map(|&sum| [(); 2].iter().fold(sum, |sum, _| update(sum))).collect()
    }

    fn allocate(&self, registers: u32) -> Allocation {
        checked(&self.program, &[linear("r", registers)], "a loop")
    }
}

/// The copies, loads and stores in some blocks. Making a constant counts as a load.
fn traffic(allocation: &Allocation, blocks: RangeInclusive<usize>) -> [usize; 3] {
    let mut counts = [0; 3];
    for step in allocation.moves[blocks].iter().flatten() {
        counts[match (step.from, step.to) {
            (Location::Register(_), Location::Register(_)) => 0,
            (_, Location::Register(_)) => 1,
            _ => 2,
        }] += 1;
    }
    counts
}

#[test]
fn accumulators_that_fit_never_move() {
    for constraint in [Constraint::Tied(0), Constraint::Reuse, Constraint::Any] {
        let (mut b, mut nest) = (Builder::default(), 0..=0);
        let zero = b.program.add_constant(ONE, 0);
        let (sums, _) = b.repeat(&[zero; 15], |b, sums| {
            let (sums, blocks) = b.repeat(sums, |b, sums| b.accumulate(sums, constraint));
            nest = blocks.start() - 2..=blocks.end() + 1;
            sums
        });
        b.read(&sums);
        assert_eq!(traffic(&b.allocate(16), nest), [0, 0, 0], "{constraint:?}");
    }
}

#[test]
fn an_accumulator_that_does_not_fit_costs_one_load_and_one_store() {
    let mut b = Builder::default();
    let first = b.values(40);
    let (sums, blocks) = b.repeat(&first, |b, sums| b.accumulate(sums, Constraint::Tied(0)));
    b.read(&sums);
    // One register is the factor's, and one is for passing through.
    let allocation = b.allocate(16);
    assert_eq!(traffic(&allocation, blocks), [0, 26, 26]);
    assert!(allocation.usage[0].slots <= 40);
}

#[test]
fn an_update_on_one_side_of_a_branch_is_made_in_place() {
    let mut b = Builder::default();
    let first = b.values(4);
    let (sums, blocks) = b.repeat(&first, |b, sums| {
        let branch = b.branch();
        let taken = b.block(&[branch]);
        let updated = b.accumulate(sums, Constraint::Tied(0));
        let skipped = b.block(&[branch]);
        b.block(&[taken, skipped]);
        updated.iter().zip(sums).map(|(&new, &old)| b.phi(&[new, old])).collect()
    });
    b.read(&sums);
    assert_eq!(traffic(&b.allocate(8), blocks), [0, 0, 0]);
}

#[test]
fn what_a_loop_reads_displaces_what_only_passes_through() {
    let mut b = Builder::default();
    let mut read = b.values(3);
    read.extend([0, 1, 2].map(|number| b.program.add_constant(ONE, number)));
    let passing = b.values(20);
    let first = b.values(1);
    let (sums, blocks) = b.repeat(&first, |b, sums| {
        vec![read.iter().fold(sums[0], |sum, term| b.op(Constraint::Tied(0), &[sum.any(), term.or_memory()]))]
    });
    b.read(&[sums, passing].concat());
    let allocation = b.allocate(7);
    let mut operands = b.program.blocks[blocks.clone()].iter().flat_map(|at| &at.insts).flat_map(|at| at.input_range());
    assert!(operands.all(|index| matches!(allocation.locations[index], Location::Register(_))));
    assert_eq!(traffic(&allocation, blocks), [0, 0, 0]);
}

#[test]
fn constants_that_do_not_fit_are_read_in_place() {
    let mut b = Builder::default();
    let constants: Vec<Reg> = (0..30).map(|number| b.program.add_constant(ONE, number)).collect();
    let (sums, blocks) = b.repeat(&constants[..1], |b, sums| {
        vec![constants.iter().fold(sums[0], |sum, term| b.op(Constraint::Reuse, &[sum.any(), term.or_memory()]))]
    });
    b.read(&sums);
    assert_eq!(traffic(&b.allocate(8), blocks), [0, 0, 0]);
}

#[test]
fn an_input_that_the_result_can_overwrite_is_loaded() {
    let mut b = Builder::default();
    let (lasting, constant) = (b.values(1)[0], b.program.add_constant(ONE, 0));
    let sum = b.op(Constraint::Reuse, &[lasting.or_memory(), constant.or_memory()]);
    b.read(&[sum, lasting]);
    let [result, _, loaded] = b.allocate(4).locations[1..4] else { unreachable!() };
    assert_eq!(result, loaded);
}

#[test]
fn a_value_that_is_spilled_after_its_loop_is_stored_outside_it() {
    let mut b = Builder::default();
    let first = b.values(3);
    let (sums, blocks) = b.repeat(&first, |b, sums| b.accumulate(sums, Constraint::Reuse));
    let (_, crowded) = b.repeat(&[], |b, _| {
        let crowd = b.values(4);
        b.read(&crowd);
        Vec::new()
    });
    b.read(&sums);
    let allocation = b.allocate(4);
    assert_eq!(allocation.usage[0].spills, 3);
    assert_eq!([blocks, crowded].map(|blocks| traffic(&allocation, blocks)), [[0, 0, 0]; 2]);
}

/// Two values that have three registers to share with two others, so that one of them is evicted before a branch.
fn crowded_branch(b: &mut Builder) -> (Vec<Reg>, BlockId) {
    let (values, crowd) = (b.values(2), b.values(2));
    b.read(&crowd);
    (values, b.branch())
}

#[test]
fn a_use_at_the_start_of_an_else_is_nearer_than_one_late_in_the_other_side() {
    let mut b = Builder::default();
    let (values, branch) = crowded_branch(&mut b);
    b.block(&[branch]);
    b.values(20);
    b.read(&values[..1]);
    b.block(&[branch]);
    b.read(&values[1..]);
    let allocation = b.allocate(3);
    assert_eq!([1, 2].map(|side| traffic(&allocation, side..=side)), [[0, 1, 0], [0, 0, 0]]);
}

#[test]
fn a_use_behind_a_loop_is_farther_than_one_that_no_loop_precedes() {
    let mut b = Builder::default();
    let (values, branch) = crowded_branch(&mut b);
    b.block(&[branch]);
    b.repeat(&[], |_, _| Vec::new());
    b.read(&values[..1]);
    let other = b.block(&[branch]).index();
    b.values(20);
    b.read(&values[1..]);
    let allocation = b.allocate(3);
    assert_eq!([1..=other - 1, other..=other].map(|side| traffic(&allocation, side)), [[0, 1, 0], [0, 0, 0]]);
}

/// Anything that kept a set of live values for each block would take minutes here.
#[test]
fn thousands_of_values_live_through_thousands_of_blocks() {
    let mut b = Builder::default();
    let first = b.values(10_000);
    let (sums, _) = b.repeat(&first, |b, sums| {
        let update = |&sum: &Reg| {
            let branch = b.branch();
            let taken = b.block(&[branch]);
            let updated = b.op(Constraint::Tied(0), &[sum.any()]);
            let skipped = b.block(&[branch]);
            b.block(&[taken, skipped]);
            b.phi(&[updated, sum])
        };
        sums.iter().map(update).collect()
    });
    b.read(&sums);
    let allocation =
        wavesmith_wave::allocate(&b.program, &[linear("r", 16)], wavesmith_wave::Refinements::ALL).unwrap();
    assert!(allocation.usage[0].slots < 10_100, "{} slots", allocation.usage[0].slots);
    let [copies, loads, stores] = traffic(&allocation, 1..=b.program.blocks.len() - 2);
    assert!(copies == 0 && loads <= 20_000 && stores <= 10_000, "{copies} copies, {loads} loads, {stores} stores");
}

#[test]
fn copies_between_slots_borrow_one_register_between_them() {
    let mut b = Builder::default();
    let first = b.values(12);
    let rotate = |b: &mut Builder, values: &[Reg]| {
        b.read(values);
        [&values[1..], &values[..1]].concat()
    };
    let (_, blocks) = b.repeat(&first, rotate);
    let [_, loads, stores] = traffic(&b.allocate(1), blocks);
    // Each is read, and each is copied, as is one more to break the cycle.
    assert!(loads <= 12 + 13 + 1 && stores <= 13 + 1, "{loads} loads and {stores} stores");
}
