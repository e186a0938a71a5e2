//! Lists machine code in Intel syntax.

use std::collections::BTreeSet;
use std::fmt::Write;

use iced_x86::{Decoder, DecoderOptions, Formatter, Instruction, IntelFormatter, SymbolResolver, SymbolResult};
use wavesmith_backend::Line;

use crate::notes::Part;

/// The first `text_bytes` are instructions, and the rest are constants.
pub fn listing(symbol: &str, bytes: &[u8], text_bytes: usize) -> String {
    let (lines, labels) = disassemble(&bytes[..text_bytes]);
    let mut text = lines.iter().fold(format!("{symbol}:\n"), |text, (_, line)| text + line + "\n");
    let starts = BTreeSet::from_iter(labels.iter().map(|&at| at as usize).chain([text_bytes, bytes.len()]));
    let starts = Vec::from_iter(starts.range(text_bytes..=bytes.len()).copied());
    for (&start, &end) in starts.iter().zip(&starts[1..]) {
        let _ = writeln!(text, "{}:", label(start as u64));
        list_data(&bytes[start..end], &mut text);
    }
    text
}

/// The instructions and their labels, under a heading for each of the `parts` of the code.
pub fn report_lines(parts: &[(u32, Part)], code: &[u8]) -> Vec<Line> {
    let (mut lines, mut heading) = (Vec::new(), "");
    for (offset, text) in disassemble(code).0 {
        let part = parts[parts.partition_point(|&(start, _)| start as usize <= offset) - 1].1;
        let (title, step, is_aside) = match part {
            Part::Prologue => ("entry", None, false),
            Part::Step(step) => ("kernel", Some(step), false),
            Part::Epilogue => ("exit", None, false),
            Part::SlowPath(step) => ("slow paths, for failed bounds checks and guesses", Some(step), true),
            Part::Routines => ("routines for the slow paths", None, true),
        };
        if std::mem::replace(&mut heading, title) != title {
            lines.push(Line { text: format!("; {title}"), steps: Vec::new(), is_aside, offset: None });
        }
        let mut line = Line { text, steps: Vec::new(), is_aside, offset: None };
        if !line.is_label() {
            line.text = line.text.replacen("    ", "  ", 1);
            line.steps.extend(step);
            line.offset = Some(offset);
        }
        lines.push(line);
    }
    lines
}

/// The lines, and the offsets that they refer to.
fn disassemble(code: &[u8]) -> (Vec<(usize, String)>, BTreeSet<u64>) {
    let instructions = Vec::from_iter(Decoder::new(64, code, DecoderOptions::NONE));
    let labels = BTreeSet::from_iter(instructions.iter().filter_map(referred_to));
    let mut formatter = IntelFormatter::with_options(Some(Box::new(Labels)), None);
    let options = formatter.options_mut();
    options.set_hex_prefix("0x");
    options.set_hex_suffix("");
    options.set_uppercase_hex(false);
    options.set_space_after_operand_separator(true);
    options.set_first_operand_char_index(12);
    options.set_show_branch_size(false);

    let mut lines = Vec::with_capacity(instructions.len());
    for instruction in &instructions {
        let (offset, mut text) = (instruction.ip(), "    ".to_owned());
        lines.extend(labels.contains(&offset).then(|| (offset as usize, label(offset) + ":")));
        formatter.format(instruction, &mut text);
        lines.push((offset as usize, text));
    }
    (lines, labels)
}

fn list_data(bytes: &[u8], text: &mut String) {
    let (words, rest) = bytes.as_chunks::<4>();
    for line in words.chunks(8) {
        let words = Vec::from_iter(line.iter().map(|&word| format!("{:#010x}", u32::from_le_bytes(word))));
        let _ = writeln!(text, "    .long       {}", words.join(", "));
    }
    for byte in rest {
        let _ = writeln!(text, "    .byte       {byte:#04x}");
    }
}

/// The offset that an instruction jumps to or takes the address of.
fn referred_to(instruction: &Instruction) -> Option<u64> {
    if instruction.op0_kind() == iced_x86::OpKind::NearBranch64 {
        return Some(instruction.near_branch_target());
    }
    instruction.is_ip_rel_memory_operand().then(|| instruction.ip_rel_memory_address())
}

fn label(offset: u64) -> String {
    format!(".L{offset:x}")
}

struct Labels;

impl SymbolResolver for Labels {
    fn symbol(
        &mut self,
        instruction: &Instruction,
        _: u32,
        operand: Option<u32>,
        address: u64,
        _: u32,
    ) -> Option<SymbolResult<'_>> {
        let kind = instruction.op_kind(operand?);
        let is_place = matches!(kind, iced_x86::OpKind::NearBranch64 | iced_x86::OpKind::Memory);
        (is_place && referred_to(instruction) == Some(address))
            .then(|| SymbolResult::with_string(address, label(address)))
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn branches_and_constants_get_labels() {
        let code = b"\x8b\x05\x06\0\0\0\xff\xc8\x75\xfc\xc3\xcc\x2a\0\0\0";
        let want = "\
f:
    mov         eax, [.Lc]
.L6:
    dec         eax
    jne         .L6
    ret
.Lb:
    .byte       0xcc
.Lc:
    .long       0x0000002a
";
        assert_eq!(super::listing("f", code, 11), want);
    }
}
