//! The passes for CPUs, checked against the interpreter.

mod guesses;
mod halves;
mod kernels;
mod motion;
mod products;
mod workgroups;

use wavesmith_cpu::{VectorFile, WorkgroupPolicy, lower_workgroups};
use wavesmith_interp::{Dispatch, Interpreter};
use wavesmith_ir::{Builder, Function, Op, verify};
use wavesmith_opt::Analysed;

const INPUT_WORDS: u32 = 512;
const OUTPUT_WORDS: usize = 8192;

/// Runs on a fixed input in buffer 0, `chunk` workgroups in each call, and returns buffer 1.
#[track_caller]
fn run(function: &Function, groups: [u32; 3], chunk: u32) -> Vec<u32> {
    if let Err(error) = verify(function) {
        panic!("{error}\n{function}");
    }
    let input = (1..=INPUT_WORDS).flat_map(|word| word.wrapping_mul(0x9e37_79b9).to_le_bytes()).collect();
    let mut memory = vec![input, vec![0; 4 * OUTPUT_WORDS]];
    let dispatch = Dispatch { step_limit: 1_000_000, ..Dispatch::new(groups) };
    if let Err(stopped) = Interpreter::new(function, dispatch).run_all(&mut memory, chunk) {
        panic!("{stopped}\n{function}");
    }
    memory[1].as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect()
}

#[track_caller]
fn parse(text: &str) -> Function {
    let text = format!("subgroup 8\nregion @in = buffer 0\nregion @out = buffer 1\n{text}");
    text.parse().unwrap_or_else(|error| panic!("{error}"))
}

fn after(function: &Function, passes: impl FnOnce(&mut Analysed, &mut Builder) -> bool) -> Function {
    let mut function = Analysed::new(function.clone());
    passes(&mut function, &mut Builder::default());
    function.into_function()
}

fn lowered(function: &Function, max_parts: u32) -> Function {
    let policy = WorkgroupPolicy { file: VectorFile { registers: 32, lanes: 8 }, max_parts, may_regroup: true };
    after(function, |f, b| lower_workgroups(f, b, &policy))
}

/// The loop depth of each instruction with this operation.
fn depths(function: &Function, op: Op) -> Vec<u32> {
    let mut depth = 0;
    let mut found = Vec::new();
    for inst in &function.body.insts {
        found.extend((inst.op == op).then_some(depth));
        depth = depth + u32::from(inst.op == Op::Loop) - u32::from(inst.op == Op::Continue);
    }
    found
}

fn count(function: &Function, op: Op) -> usize {
    depths(function, op).len()
}
