//! Mask lowering, phi lowering and allocation on both graphs: random kernels are compiled for a small machine with
//! masked vector registers, run there lane by lane, and compared with the interpreter.

mod machine;
mod meaning;
mod target;

use std::ops::Range;

use machine::Code;
use meaning::Memory;
use target::{Target, files};
use wavesmith_generate::{Buffers, Kernel};
use wavesmith_opt::Lanes;
use wavesmith_wave::{File, Refinements, allocate, check, dump, lower, prune};

fn compile_and_run(kernel: &Kernel, files: &[File]) -> Result<Buffers, String> {
    let (function, lanes) = (&kernel.function, Lanes::of(&kernel.function));
    let mut target = Target::new(&function.body, &lanes);
    lower(&function.body, &lanes.flow, &mut target, Refinements::ALL);
    let Target { mut program, constants, .. } = target;
    prune(&mut program);
    let allocation = allocate(&program, files, Refinements::ALL)
        .map_err(|error| format!("{error}\n{}", dump(&program, files, None)))?;
    let explain = |error: String| format!("{error}\n{}", dump(&program, files, Some(&allocation)));
    check(&program, files, &allocation).map_err(|error| explain(error.to_string()))?;
    let is_uniform = function.body.values().map(|value| lanes.is_uniform(value)).collect();
    let code = Code { function, program: &program, constants: &constants, is_uniform, allocation: &allocation };
    let mut memory = Memory { buffers: kernel.buffers.clone(), push: &kernel.push, shared: Vec::new() };
    machine::run(&code, kernel.groups, &mut memory).map_err(explain)?;
    Ok(memory.buffers)
}

fn agrees_with_the_interpreter(seeds: Range<u64>, subgroup_size: u32, files: [File; 3]) {
    wavesmith_generate::check(seeds, subgroup_size, |kernel| compile_and_run(kernel, &files));
}

fn two_groups_of(text: &str, output_bytes: usize) -> Kernel {
    Kernel {
        kind: wavesmith_generate::Kind::Defined,
        seed: 0,
        function: text.parse().unwrap_or_else(|error| panic!("{error}\n{text}")),
        groups: [2, 1, 1],
        push: Vec::new(),
        buffers: vec![vec![0; output_bytes]],
        views: Vec::new(),
        notes: Default::default(),
    }
}

#[test]
fn with_registers_to_spare() {
    agrees_with_the_interpreter(0..25, 32, files(256, 104));
}

/// The kernel shuffles a uniform value from a lane that its wave doesn't have.
#[test]
fn with_a_partial_wave() {
    let text = "workgroup 3
        region @out = buffer 0
        %lane = builtin lane
        %group = builtin group_x
        %source = xor %lane, 1
        %shuffled = shuffle %group, %source
        %exists = ult %source, 3
        %word = select %exists, %shuffled, 99
        %start = mul %group, 3
        %index = add %start, %lane
        %at = shl %index, 2
        store @out[%at], %word";
    let expected = [0u32, 0, 99, 1, 1, 99].map(u32::to_le_bytes).concat();
    assert_eq!(compile_and_run(&two_groups_of(text, 24), &files(24, 24)), Ok(vec![expected]));
}

#[test]
fn with_a_handful_of_registers() {
    agrees_with_the_interpreter(100..150, 8, files(12, 10));
}

/// Three breaks pass a boolean each, in every combination of kinds, and so reach every row of the merge table.
#[test]
fn booleans_merge_from_every_kind_of_argument() {
    const ARGUMENTS: [&str; 4] = ["false", "true", "%varying", "%uniform"];
    for (case, is_loop) in (0..64).flat_map(|case| [(case, false), (case, true)]) {
        let [first, second, third] = [case % 4, case / 4 % 4, case / 16].map(|kind| ARGUMENTS[kind]);
        let (open, last, close) = match is_loop {
            true => ("loop %round = 0", "if %done", "%next = add %round, 1\n continue %next"),
            false => ("%round = const 0", "", ""),
        };
        let text = format!(
            "workgroup 32
            region @out = buffer 0
            %lane = builtin lane
            %group = builtin group_x
            %uniform = eq %group, 0
            block ^merge
                {open}
                %key = add %lane, %round
                %odd = and %key, 1
                %varying = eq %odd, 1
                %digit = and %key, 14
                %leaves = eq %digit, 4
                break ^merge {first} if %leaves
                %follows = eq %digit, 10
                break ^merge {second} if %follows
                %done = eq %round, 2
                break ^merge {third} {last}
                {close}
            end %merged
            %row = shl %group, 5
            %index = add %row, %lane
            %at = shl %index, 2
            %word = select %merged, %index, 99
            store @out[%at], %word"
        );
        let kernel = two_groups_of(&text, 256);
        let expected = kernel.interpret(&kernel.function).unwrap();
        assert_eq!(compile_and_run(&kernel, &files(8, 6)), Ok(expected), "{text}");
    }
}
