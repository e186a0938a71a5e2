//! Wraps machine code in an ELF object.

use anyhow::Result;
use object::write::{Object, StandardSection, Symbol, SymbolSection};
use object::{Architecture, BinaryFormat, Endianness, SectionKind, SymbolFlags, SymbolKind, SymbolScope};

/// The code's constants need this alignment.
const ALIGNMENT: usize = 64;

/// The compiled code runs at least one workgroup, so the function starts by returning if its range is empty.
#[rustfmt::skip]
const ENTRY: [u8; 5] = [
    0x39, 0xca,                // cmp edx, ecx
    0x72, ALIGNMENT as u8 - 4, // jb to the code
    0xc3,                      // ret
];

/// The code is position-independent and holds its own constants, so there is nothing to relocate.
pub fn elf(names: [&str; 2], code: &[u8]) -> Result<Vec<u8>> {
    let mut object = Object::new(BinaryFormat::Elf, Architecture::X86_64, Endianness::Little);
    let text = object.section_id(StandardSection::Text);
    let value = object.append_section_data(text, &ENTRY, ALIGNMENT as u64);
    let size = object.append_section_data(text, code, ALIGNMENT as u64) + code.len() as u64;
    for name in names {
        object.add_symbol(Symbol {
            name: name.into(),
            value,
            size,
            kind: SymbolKind::Text,
            scope: SymbolScope::Dynamic,
            weak: false,
            section: SymbolSection::Section(text),
            flags: SymbolFlags::None,
        });
    }
    // Without this section, linkers make the program's stack executable.
    object.add_section(Vec::new(), b".note.GNU-stack".into(), SectionKind::Other);
    Ok(object.write()?)
}
