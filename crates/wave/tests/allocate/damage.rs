//! The checker must reject allocations that are wrong.

use wavesmith_wave::{
    Allocation, BlockId, Class, Constraint, Effect, File, FileId, Graph, Location, Move, Program, Spill, Usage, check,
};

use crate::checked;
use crate::generate::{Random, Target, generate, linear};

const ONE: Class = Class::single(FileId(0));

fn by_hand(program: &Program<()>, registers: &[u32]) -> Allocation {
    Allocation {
        locations: registers.iter().map(|&register| Location::Register(register)).collect(),
        moves: vec![Vec::new(); program.blocks.len()],
        usage: vec![Usage { registers: 4, ..Usage::default() }],
    }
}

fn fault(program: &Program<()>, files: &[File], allocation: &Allocation) -> String {
    check(program, files, allocation).unwrap_err().message
}

/// ```text
/// 0: a = ...      1: b = ...      2: (linear only)      3: ... = a
/// ```
/// The wave runs all four in turn, but a lane goes from block 0 to either block 1 or block 3.
fn divergent_branch() -> Program<()> {
    let mut program = Program::default();
    let [a, b] = [ONE; 2].map(|class| program.add_reg(class).any());
    program.push(BlockId(0), (), Effect::Keep, &[a], &[]);
    for is_logical in [true, false, true] {
        let (from, to) = (program.last_block(), program.add_block(0, is_logical));
        program.add_edge(Graph::Linear, from, to);
        if is_logical {
            program.add_edge(Graph::Logical, BlockId(0), to);
            program.push(to, (), Effect::Keep, &[], &[]);
            program[to].prologue = 1;
        }
    }
    program.push(BlockId(1), (), Effect::Keep, &[b], &[]);
    program.push(BlockId(3), (), Effect::Keep, &[], &[a]);
    program
}

#[test]
fn only_logical_values_share_a_register_across_a_divergent_branch() {
    let (program, file) = (divergent_branch(), linear("r", 4));
    let shared = by_hand(&program, &[0, 0, 0]);
    assert_eq!(check(&program, &[File { graph: Graph::Logical, ..file }], &shared), Ok(()));
    assert_eq!(
        fault(&program, &[file], &shared),
        "instruction 1 of block3 reads %0 from r0, but instruction 1 of block1 left %1 in the place of %0"
    );
}

#[test]
fn a_logical_value_moves_only_under_its_own_lanes() {
    let (program, files) = (divergent_branch(), [File { graph: Graph::Logical, ..linear("r", 4) }]);
    let moved = |block: usize, before| {
        let mut allocation = by_hand(&program, &[0, 0, 1]);
        allocation.moves[block].push(Move {
            before,
            class: ONE,
            from: Location::Register(0),
            to: Location::Register(1),
        });
        allocation
    };
    assert_eq!(check(&program, &files, &moved(3, 1)), Ok(()));
    assert!(fault(&program, &files, &moved(3, 0)).ends_with("before the lanes are set"));
    assert!(fault(&program, &files, &moved(2, 0)).ends_with("in a block that no lane follows"));
    assert!(fault(&program, &files, &moved(1, 1)).ends_with("block0 defines %0 and doesn't put it there"));
}

#[test]
fn constraints_are_enforced() {
    let pair = Class { file: FileId(0), width: 2, align: 2 };
    let cases = [
        (ONE, Constraint::Fixed(2), 1, "against its constraint Fixed(2)"),
        (ONE, Constraint::Tied(0), 1, "against its constraint Tied(0)"),
        (ONE, Constraint::EarlyClobber, 0, "where it also has %0"),
        (pair, Constraint::Any, 1, "out of alignment"),
        (ONE, Constraint::Any, 4, "past the registers in use"),
    ];
    for (class, constraint, register, expected) in cases {
        let mut program = Program::default();
        let (a, b) = (program.add_reg(ONE).any(), program.add_reg(class).with(constraint));
        program.push(BlockId(0), (), Effect::Keep, &[a], &[]);
        program.push(BlockId(0), (), Effect::Keep, &[b], &[a]);
        let fault = fault(&program, &[linear("r", 4)], &by_hand(&program, &[0, register, 0]));
        assert!(fault.ends_with(expected), "{fault}");
    }
}

#[test]
fn nothing_survives_a_clobber_or_lives_among_spilled_lanes() {
    let mut program = Program::default();
    let a = program.add_reg(ONE).any();
    program.push(BlockId(0), (), Effect::Keep, &[a], &[]);
    program.push(BlockId(0), (), Effect::ClobberAll, &[], &[]);
    program.push(BlockId(0), (), Effect::Keep, &[], &[a]);
    let mut allocation = by_hand(&program, &[0, 0]);
    assert!(fault(&program, &[linear("r", 4)], &allocation).ends_with("instruction 1 of block0 left it clobbered"));
    let guest = File { spill: Spill::Lanes { host: FileId(0), lanes: 8 }, ..linear("s", 4) };
    allocation.usage.push(Usage { slots: 1, ..Usage::default() });
    assert!(fault(&program, &[linear("r", 4), guest], &allocation).ends_with("set aside for spills"));
}

/// Some damage is harmless, such as the loss of a move whose result nothing reads; most must be caught.
#[test]
fn random_damage_is_caught() {
    let (mut tried, mut caught) = ([0; 3], [0; 3]);
    for seed in 0..40 {
        let target = if seed % 2 == 0 { Target::x86(6, 7, 4) } else { Target::rdna(12, 9) };
        let (program, mut random) = (generate(seed, &target, 40), Random(seed));
        let sound = checked(&program, &target.files, "before the damage");
        let blocks: Vec<usize> = (0..program.blocks.len()).filter(|&block| !sound.moves[block].is_empty()).collect();
        let inputs: Vec<usize> =
            program.blocks.iter().flat_map(|at| &at.insts).flat_map(|at| at.input_range()).collect();
        let shift = |location: &mut Location| {
            let (Location::Register(number) | Location::Slot(number) | Location::Constant(number)) = location;
            *number ^= 1;
        };
        for kind in [0, 1, 2].repeat(4) {
            let mut damaged = sound.clone();
            let moves = &mut damaged.moves[random.pick(&blocks)];
            let index = random.below(moves.len());
            match kind {
                0 => drop(moves.remove(index)),
                1 => shift(&mut moves[index].to),
                _ => shift(&mut damaged.locations[random.pick(&inputs)]),
            }
            tried[kind] += 1;
            caught[kind] += u32::from(check(&program, &target.files, &damaged).is_err());
        }
    }
    assert!((0..3).all(|kind| caught[kind] * 10 >= tried[kind] * 9), "caught {caught:?} of {tried:?}");
}
