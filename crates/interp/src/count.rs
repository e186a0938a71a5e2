//! Counts how often each instruction runs, and with how many lanes.

use wavesmith_ir::{Flags, Function, Op, ValueMap};

use crate::{Dispatch, Interpreter, Memory, Stopped};

/// The workgroups that run together. Lowered code may put several in one wave.
const CHUNK: u64 = 8;

#[derive(Clone, Copy, Debug, Default)]
pub struct Count {
    /// How many times a wave came to the instruction.
    pub waves: u64,
    /// The active lanes of all those times.
    pub lanes: u64,
}

#[derive(Clone, Debug)]
pub struct Counts {
    pub instructions: ValueMap<Count>,
    /// How many workgroups ran, and how many the dispatch has.
    pub groups_run: u64,
    pub groups: u64,
}

/// Runs workgroups until all have run, or they have executed `budget` instructions. They are taken from all over the
/// dispatch, unless one could wait for another.
pub fn count(
    function: &Function,
    dispatch: Dispatch,
    memory: &mut impl Memory,
    budget: u64,
) -> Result<Counts, Stopped> {
    let mut interpreter = Interpreter::new(function, dispatch);
    interpreter.group.counts = Some(ValueMap::new(&function.body, Count::default()));
    let [width, height, depth] = dispatch.groups.map(u64::from);
    let (across, groups) = (width.div_ceil(CHUNK), width * height * depth);
    let chunks = across * height * depth;
    let step = if may_wait(function) { 1 } else { spreading_step(chunks) };
    let (mut chunk, mut groups_run) = (0, 0);
    while groups_run < groups && interpreter.group.counted < budget {
        let (x, row) = (chunk % across * CHUNK, chunk / across);
        let end = width.min(x + CHUNK);
        interpreter.run_row(memory, x as u32..end as u32, (row % height) as u32, (row / height) as u32)?;
        groups_run += end - x;
        chunk = ((u128::from(chunk) + u128::from(step)) % u128::from(chunks)) as u64;
    }
    Ok(Counts { instructions: interpreter.group.counts.expect("it was set"), groups_run, groups })
}

fn may_wait(function: &Function) -> bool {
    let mut insts = function.body.insts.iter();
    insts.any(|inst| matches!(inst.op, Op::Atomic | Op::CompareExchange) || inst.flags.has(Flags::VOLATILE))
}

/// A step that visits each of `count` places once. Near the golden section, its first visits are evenly spread too.
fn spreading_step(count: u64) -> u64 {
    let is_coprime = |&step: &u64| {
        let (mut a, mut b) = (step, count);
        while b != 0 {
            (a, b) = (b, a % b);
        }
        a == 1
    };
    ((count as f64 * 0.618) as u64..count).find(is_coprime).unwrap_or(1)
}

#[test]
fn a_budget_leaves_workgroups_from_all_over_the_dispatch() {
    let text = "workgroup 1\nregion @out = buffer 0\n%x = builtin group_x\n%at = shl %x, 2\nstore @out[%at], 1";
    let function: Function = text.parse().unwrap();
    let ran = |budget| {
        let mut memory = vec![vec![0u8; 4 * 803]];
        let counts = count(&function, Dispatch::new([803, 1, 1]), &mut memory, budget).unwrap();
        assert_eq!(counts.instructions.0.last().unwrap().waves, counts.groups_run);
        Vec::from_iter(memory[0].chunks(4 * 201).map(|quarter| quarter.iter().filter(|&&byte| byte == 1).count()))
    };
    assert_eq!(ran(u64::MAX), [201, 201, 201, 200]);
    assert!(ran(600).iter().all(|count| (8..100).contains(count)), "{:?}", ran(600));
}
