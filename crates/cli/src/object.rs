//! Wraps machine code in an ELF object.

use anyhow::{Result, bail};
use object::write::{Object, StandardSection, Symbol, SymbolSection};
use object::{Architecture, BinaryFormat, Endianness, SectionKind, SymbolFlags, SymbolKind, SymbolScope};
use wavesmith_backend::CpuCode;

/// The code is position-independent and holds its own constants, so there is nothing to relocate.
pub fn elf(names: [&str; 2], code: &CpuCode) -> Result<Vec<u8>> {
    let architecture = match code.architecture {
        "aarch64" => Architecture::Aarch64,
        "x86_64" => Architecture::X86_64,
        other => bail!("can't write an ELF object for {other}"),
    };
    let mut object = Object::new(BinaryFormat::Elf, architecture, Endianness::Little);
    let text = object.section_id(StandardSection::Text);
    let value = object.append_section_data(text, code.range_guard, CpuCode::ALIGNMENT as u64);
    let size = object.append_section_data(text, &code.bytes, CpuCode::ALIGNMENT as u64) + code.bytes.len() as u64;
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
