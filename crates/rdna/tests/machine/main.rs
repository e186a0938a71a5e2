//! From instructions on physical registers to a code object.

mod encodings;
mod generations;
mod hazards;
mod layout;
mod rules;
mod schedule;
mod simulated;
mod waits;

use wavesmith_opt::pipeline::{Failure as Error, Probes, Trace};
use wavesmith_rdna::machine::Operand::{Sgpr, Vgpr};
use wavesmith_rdna::machine::*;

/// One of each generation.
const CHIPS: [Chip; 3] = [Chip::Gfx1100, Chip::Gfx1151, Chip::Gfx1201];

fn kernel(wave: Wave) -> Kernel {
    kernel_for(Chip::Gfx1100, wave)
}

fn kernel_for(chip: Chip, wave: Wave) -> Kernel {
    Kernel {
        symbol: "main".into(),
        chip,
        wave,
        workgroup_size: [64, 1, 1],
        lds_bytes: 0,
        scratch_bytes: 0,
        ids: Ids::default(),
        arguments: Vec::new(),
        data: Vec::new(),
        argument_bytes: 0,
    }
}

fn block(insts: &[Inst], exit: Exit) -> Block {
    Block { insts: insts.to_vec(), exit }
}

fn finish(blocks: Vec<Block>, kernel: &Kernel, options: &Options) -> Result<Output, Error> {
    wavesmith_rdna::machine::finish(blocks, kernel, options, &mut Trace::new(&Probes::default()))
}

fn build(blocks: Vec<Block>, kernel: &Kernel) -> Result<Output, Error> {
    finish(blocks, kernel, &Options { listing: true, ..Options::default() })
}

/// The listing's instructions, but for hints of delays.
fn lines(blocks: Vec<Block>, wave: Wave, omit: Fixes) -> Vec<String> {
    lines_of(blocks, &kernel(wave), omit)
}

fn lines_of(blocks: Vec<Block>, kernel: &Kernel, omit: Fixes) -> Vec<String> {
    let listing = finish(blocks, kernel, &Options { listing: true, omit }).unwrap().listing.unwrap();
    listing
        .lines()
        .filter(|line| line.starts_with("\t") && !line.contains("s_delay_alu"))
        .map(str::trim)
        .skip_while(|line| line.starts_with('.'))
        .take_while(|line| !line.starts_with('.'))
        .map(Into::into)
        .collect()
}

fn straight(insts: &[Inst], wave: Wave) -> Vec<String> {
    let mut lines = lines(vec![block(insts, Exit::End)], wave, Fixes::empty());
    assert_eq!(lines.pop().unwrap(), "s_endpgm");
    lines
}

/// Each wait, and the name of the instruction after it.
fn waits_in(lines: &[String]) -> Vec<String> {
    let waits = lines.windows(2).filter(|pair| pair[0].starts_with("s_wait"));
    waits.map(|pair| format!("{}; {}", pair[0], pair[1].split(' ').next().unwrap())).collect()
}

fn vector(op: Op, result: u8, inputs: &[u8]) -> Inst {
    Inst::new(op, &[Vgpr(result)], &inputs.iter().copied().map(Vgpr).collect::<Vec<_>>())
}

/// Reads a register, and pairs with nothing.
fn read(register: u8) -> Inst {
    vector(Op::VNotB32, 40, &[register])
}

fn load(result: u8, address: u8) -> Inst {
    Inst::new(Op::GlobalLoadB32, &[Vgpr(result)], &[Vgpr(address), Sgpr(0)])
}

fn store(data: u8) -> Inst {
    Inst::new(Op::GlobalStoreB32, &[], &[Vgpr(0), Sgpr(0), Vgpr(data)])
}

fn bare(op: Op) -> Inst {
    Inst::new(op, &[], &[])
}
