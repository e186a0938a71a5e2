//! The whole code object as source for LLVM's assembler.

use std::fmt::{Display, from_fn};

use super::descriptor::Descriptor;
use super::elf::{CODE_END, LINE_WORDS, PREFETCHED_LINES};
use super::encode::issues;
use super::layout::branches;
use super::metadata::{TRIPLE, Value};
use super::{Block, Inst, Isa, Kernel, Wave, print};

/// The labels and the instructions, each with what it is the text of. A block's exit is the text of nothing.
pub fn code_lines(blocks: &[Block], isa: Isa, wave: Wave) -> impl Iterator<Item = (String, &[Inst])> {
    blocks.iter().enumerate().flat_map(move |(index, block)| {
        let insts = issues(&block.insts).map(move |issue| (format!("\t{}", print::issue(issue, isa, wave)), issue));
        let exit = branches(block.exit, index).map(|(op, target)| match target {
            Some(target) => format!("\t{} .L{target}", op.name()),
            None => format!("\t{}", op.name()),
        });
        [(format!(".L{index}:"), &[][..])].into_iter().chain(insts).chain(exit.map(|text| (text, &[][..])))
    })
}

pub fn code_text(blocks: &[Block], isa: Isa, wave: Wave) -> String {
    code_lines(blocks, isa, wave).map(|(line, _)| line + "\n").collect()
}

pub(super) fn listing(kernel: &Kernel, blocks: &[Block], descriptor: &Descriptor, metadata: &Value) -> impl Display {
    from_fn(move |f| {
        let symbol = format!("\"{}\"", kernel.symbol);
        writeln!(f, "\t.amdgcn_target \"{TRIPLE}{}\"\n\t.amdhsa_code_object_version 5", kernel.chip.name())?;
        writeln!(f, "\t.text\n\t.globl {symbol}\n\t.protected {symbol}\n\t.type {symbol},@function")?;
        writeln!(f, "\t.p2align 8\n{symbol}:")?;
        code_lines(blocks, kernel.chip.isa(), kernel.wave).try_for_each(|(line, _)| writeln!(f, "{line}"))?;
        writeln!(f, "\t.size {symbol}, .-.L0")?;
        writeln!(f, "\t.balignl {}, {CODE_END:#x}", LINE_WORDS * 4)?;
        writeln!(f, "\t.fill {}, 4, {CODE_END:#x}", PREFETCHED_LINES * LINE_WORDS)?;
        for line in kernel.data.chunks(16) {
            writeln!(f, "\t.byte {}", Vec::from_iter(line.iter().map(u8::to_string)).join(", "))?;
        }

        writeln!(f, "\n\t.rodata\n\t.p2align 6\n\t.amdhsa_kernel {symbol}")?;
        for (name, value, ..) in &descriptor.settings {
            writeln!(f, "\t\t.amdhsa_{name} {value}")?;
        }
        writeln!(f, "\t\t.amdhsa_next_free_vgpr {}", descriptor.registers.vgprs)?;
        writeln!(f, "\t\t.amdhsa_next_free_sgpr {}", descriptor.registers.sgprs)?;
        writeln!(f, "\t.end_amdhsa_kernel\n\n\t.amdgpu_metadata\n{metadata}\n\t.end_amdgpu_metadata")
    })
}
