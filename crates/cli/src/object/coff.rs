//! What Windows needs beyond the kernel: an entry with its calling convention, and tables for unwinding.

use std::ops::Range;

use anyhow::Result;
use object::write::{Object, Relocation, SectionId};
use object::{RelocationFlags, SectionKind, pe};
use wavesmith_backend::CpuCode;
use wavesmith_runtime::UnwindTables;

use super::KERNEL_AT;

/// A caller on Windows counts on these, and on rsi and rdi. The kernel, which follows System V, keeps none of them.
const KEPT_VECTORS: Range<u8> = 6..16;
const RSI: u8 = 6;
const RDI: u8 = 7;
/// Room for those vectors, and a word that aligns the stack.
const FRAME_BYTES: u8 = 168;
/// Above the frame are the two saved registers, the return address, and room for the first four arguments.
const FIFTH_ARGUMENT: u8 = FRAME_BYTES + 8 * (2 + 1 + 4);

/// The operations of a description, in the low half of a byte whose high half is a register.
const PUSH_REGISTER: u8 = 0;
const ALLOCATE_LARGE: u8 = 1;
const SAVE_VECTOR: u8 = 8;

/// Adds them to an object whose `text` has the kernel. Returns where the entry is.
pub fn add_entry_and_tables(object: &mut Object, text: SectionId, code: &CpuCode) -> Result<Range<u64>> {
    let start = (KERNEL_AT + code.bytes.len()).next_multiple_of(16);
    let (entry, description) = entry(start);
    let function = start as u64..object.append_section_data(text, &entry, 16) + entry.len() as u64;

    let mut tables = UnwindTables::new(code, KERNEL_AT as u32, 0);
    tables.add_entry([function.start as u32, function.end as u32, tables.descriptions.len() as u32]);
    tables.descriptions.extend(description);
    let [pdata, xdata] = [(".pdata", &tables.entries), (".xdata", &tables.descriptions)].map(|(name, bytes)| {
        let section = object.add_section(Vec::new(), name.into(), SectionKind::ReadOnlyData);
        object.append_section_data(section, bytes, 4);
        section
    });
    // Each address in an entry is an offset into a section, to which the linker adds that section's place.
    let sections = [text, text, xdata].map(|section| object.section_symbol(section));
    for (offset, symbol) in (0..tables.entries.len() as u64).step_by(4).zip(sections.into_iter().cycle()) {
        let flags = RelocationFlags::Coff { typ: pe::IMAGE_REL_AMD64_ADDR32NB };
        object.add_relocation(pdata, Relocation { offset, symbol, addend: 0, flags })?;
    }
    Ok(function)
}

/// A function to place at `start`, which calls the start of the section; and its description for unwinding.
fn entry(start: usize) -> (Vec<u8>, Vec<u8>) {
    let (mut code, mut steps) = (Vec::new(), Vec::new());
    let mut prologue = |instruction: &[u8], operation: u8, operand: &[u8]| {
        code.extend(instruction);
        steps.push([&[code.len() as u8, operation], operand].concat());
    };
    for register in [RSI, RDI] {
        prologue(&[0x50 | register], PUSH_REGISTER | register << 4, &[]); // push
    }
    prologue(&[0x48, 0x81, 0xec, FRAME_BYTES, 0, 0, 0], ALLOCATE_LARGE, &[FRAME_BYTES / 8, 0]); // sub rsp
    for register in KEPT_VECTORS {
        let slot = register - KEPT_VECTORS.start;
        prologue(&movaps(Direction::Save, register), SAVE_VECTOR | register << 4, &[slot, 0]);
    }
    let operations = Vec::from_iter(steps.into_iter().rev().flatten());
    let description = [vec![1, code.len() as u8, operations.len() as u8 / 2, 0], operations].concat();
    debug_assert!(description.len().is_multiple_of(4));

    #[rustfmt::skip]
    code.extend([
        0x48, 0x89, 0xcf,                                    // mov rdi, rcx
        0x48, 0x89, 0xd6,                                    // mov rsi, rdx
        0x44, 0x89, 0xc2,                                    // mov edx, r8d
        0x44, 0x89, 0xc9,                                    // mov ecx, r9d
        0x44, 0x8b, 0x84, 0x24, FIFTH_ARGUMENT, 0, 0, 0,     // mov r8d, [rsp + ...]
        0x44, 0x8b, 0x8c, 0x24, FIFTH_ARGUMENT + 8, 0, 0, 0, // mov r9d, [rsp + ...]
        0xe8,                                                // call
    ]);
    code.extend((-((start + code.len() + 4) as i32)).to_le_bytes());
    code.extend(KEPT_VECTORS.flat_map(|register| movaps(Direction::Restore, register)));
    #[rustfmt::skip]
    code.extend([
        0x48, 0x81, 0xc4, FRAME_BYTES, 0, 0, 0, // add rsp
        0x58 | RDI, 0x58 | RSI,                 // pop
        0xc3,                                   // ret
    ]);
    (code, description)
}

/// The values are opcodes.
enum Direction {
    Restore = 0x28,
    Save = 0x29,
}

/// Moves a vector register to or from its place in the frame.
fn movaps(direction: Direction, register: u8) -> Vec<u8> {
    let offset = 16 * (register - KEPT_VECTORS.start);
    let bytes = [0x44, 0x0f, direction as u8, 0x84 | (register & 7) << 3, 0x24, offset, 0, 0, 0];
    bytes[usize::from(register < 8)..].to_vec()
}
