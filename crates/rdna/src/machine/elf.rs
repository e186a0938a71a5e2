//! The code object: a shared library with one kernel, in version 5 of AMD's HSA ABI.

use object::write::elf::{FileHeader, ProgramHeader, SectionHeader, Sym, Writer};
use object::{Endianness, elf};
use rmp::encode::ByteBuf;

use super::Kernel;
use super::descriptor::Descriptor;
use super::metadata::Value;

/// `s_code_end`, which fills the cache lines that are fetched past the last instruction.
pub(super) const CODE_END: u32 = 0xbf9f_0000;
pub(super) const LINE_WORDS: usize = 32;
pub(super) const PREFETCHED_LINES: usize = 3;

const OS_ABI_HSA: elf::OsAbi = elf::OsAbi(64);
const ABI_VERSION_5: u8 = 3;
const NT_AMDGPU_METADATA: u32 = 32;
const PAGE: u64 = 0x1000;
const SYMBOL_BYTES: u64 = 24;
const DYNAMIC_ENTRIES: usize = 6;
const NAMES: &str = "the symbol was checked";

/// The length of code with its padding.
pub(super) fn text_words(code_words: usize) -> usize {
    code_words.next_multiple_of(LINE_WORDS) + PREFETCHED_LINES * LINE_WORDS
}

fn extend(bytes: &mut Vec<u8>, words: &[u32]) {
    bytes.extend(words.iter().flat_map(|word| word.to_le_bytes()));
}

fn note(metadata: &Value) -> Vec<u8> {
    const OWNER: &[u8] = b"AMDGPU\0\0";
    let mut bytes = Vec::with_capacity(1024);
    extend(&mut bytes, &[OWNER.len() as u32 - 1, 0, NT_AMDGPU_METADATA]);
    bytes.extend_from_slice(OWNER);
    let header = bytes.len();
    let mut buffer = ByteBuf::from_vec(bytes);
    metadata.write_msgpack(&mut buffer);
    let mut bytes = buffer.into_vec();
    let length = (bytes.len() - header) as u32;
    bytes[4..8].copy_from_slice(&length.to_le_bytes());
    bytes.resize(bytes.len().next_multiple_of(4), 0);
    bytes
}

/// Where a part is in the file and in memory.
#[derive(Clone, Copy)]
struct Extent {
    offset: u64,
    address: u64,
    size: u64,
}

impl Extent {
    /// Moving a part up by whole pages gives it pages of its own, without padding in the file.
    fn new(offset: u64, size: usize, pages_up: u64) -> Extent {
        Extent { offset, address: offset + pages_up * PAGE, size: size as u64 }
    }

    fn segment(self, p_type: elf::ProgramType, p_flags: elf::ProgramFlags, p_align: u64) -> ProgramHeader {
        let Extent { offset: p_offset, address: p_vaddr, size } = self;
        ProgramHeader { p_type, p_flags, p_offset, p_vaddr, p_paddr: p_vaddr, p_filesz: size, p_memsz: size, p_align }
    }
}

pub(super) fn write(kernel: &Kernel, code: &[u32], descriptor: &Descriptor, metadata: &Value) -> Vec<u8> {
    let note_bytes = note(metadata);
    let text_words = text_words(code.len());
    let text_bytes = text_words * 4 + kernel.data.len();
    let descriptor_name = [&kernel.symbol, ".kd"].concat();
    let names = [kernel.symbol.as_bytes(), descriptor_name.as_bytes()];
    let mut file = Vec::new();
    let mut writer = Writer::new(Endianness::Little, true, &mut file);

    writer.reserve_null_section_index();
    let note_name = writer.add_section_name(b".note");
    writer.reserve_section_index();
    writer.reserve_dynsym_section_index();
    writer.reserve_hash_section_index();
    writer.reserve_dynstr_section_index();
    let (rodata_name, rodata_index) = (writer.add_section_name(b".rodata"), writer.reserve_section_index());
    let (text_name, text_index) = (writer.add_section_name(b".text"), writer.reserve_section_index());
    writer.reserve_dynamic_section_index();
    writer.reserve_symtab_section_index();
    writer.reserve_strtab_section_index();
    writer.reserve_shstrtab_section_index();
    let dynamic_names = names.map(|name| writer.add_dynamic_string(name));
    let static_names = names.map(|name| writer.add_string(name));
    for section in [text_index, rodata_index] {
        writer.reserve_dynamic_symbol_index();
        writer.reserve_symbol_index(Some(section));
    }

    writer.reserve_file_header();
    writer.reserve_program_headers(5);
    let note = Extent::new(writer.reserve(note_bytes.len() as u64, 4), note_bytes.len(), 0);
    let dynsym = writer.reserve_dynsym();
    let hash = writer.reserve_hash(1, 3);
    let dynstr = writer.reserve_dynstr().expect(NAMES);
    let rodata = Extent::new(writer.reserve(Descriptor::BYTES as u64, 64), Descriptor::BYTES, 0);
    let read_only = Extent::new(0, writer.reserved_len() as usize, 0);
    let text = Extent::new(writer.reserve(text_bytes as u64, 256), text_bytes, 1);
    let dynamic = Extent::new(writer.reserve_dynamic(DYNAMIC_ENTRIES), DYNAMIC_ENTRIES * 16, 2);
    writer.reserve_symtab();
    writer.reserve_strtab().expect(NAMES);
    writer.reserve_shstrtab().expect(NAMES);
    writer.reserve_section_headers();

    let header = FileHeader {
        os_abi: OS_ABI_HSA,
        abi_version: ABI_VERSION_5,
        e_type: elf::ET_DYN,
        e_machine: elf::EM_AMDGPU,
        e_entry: 0,
        e_flags: elf::FileFlags(kernel.chip.facts().elf_flags),
    };
    writer.write_file_header(&header).expect("a vector can grow");
    writer.write_align_program_headers();
    for segment in [
        read_only.segment(elf::PT_LOAD, elf::PF_R, PAGE),
        text.segment(elf::PT_LOAD, elf::PF_R | elf::PF_X, PAGE),
        dynamic.segment(elf::PT_LOAD, elf::PF_R | elf::PF_W, PAGE),
        dynamic.segment(elf::PT_DYNAMIC, elf::PF_R | elf::PF_W, 8),
        note.segment(elf::PT_NOTE, elf::PF_R, 4),
    ] {
        writer.write_program_header(&segment);
    }
    writer.pad_until(note.offset);
    writer.write(&note_bytes);

    let symbols = [(text_index, elf::STT_FUNC, text, code.len() * 4), (rodata_index, elf::STT_OBJECT, rodata, 64)];
    let symbol = |index: usize, st_name| {
        let (section, kind, extent, size) = symbols[index];
        Sym {
            st_name,
            section: Some(section.0),
            st_info: elf::SymbolInfo::new(elf::STB_GLOBAL, kind),
            st_other: elf::STV_PROTECTED.into(),
            st_shndx: elf::SHN_UNDEF,
            st_value: extent.address,
            st_size: size as u64,
        }
    };
    let dynamic_names = dynamic_names.map(|name| writer.dynamic_string_offset(Some(name)));
    let static_names = static_names.map(|name| writer.string_offset(Some(name)));
    writer.write_null_dynamic_symbol();
    for (index, name) in dynamic_names.into_iter().enumerate() {
        writer.write_dynamic_symbol(&symbol(index, name));
    }
    writer.write_hash(1, 3, |index| Some(elf::hash(names[index.checked_sub(1)? as usize])));
    writer.write_dynstr();

    let mut loaded = Vec::with_capacity((text.offset + text.size - rodata.offset) as usize);
    extend(&mut loaded, &descriptor.words((text.address - rodata.address) as u32));
    loaded.resize((text.offset - rodata.offset) as usize, 0);
    extend(&mut loaded, code);
    (code.len()..text_words).for_each(|_| extend(&mut loaded, &[CODE_END]));
    loaded.extend_from_slice(&kernel.data);
    writer.pad_until(rodata.offset);
    writer.write(&loaded);

    writer.write_align_dynamic();
    let entries: [_; DYNAMIC_ENTRIES] = [
        (elf::DT_SYMTAB, dynsym),
        (elf::DT_SYMENT, SYMBOL_BYTES),
        (elf::DT_STRTAB, dynstr),
        (elf::DT_STRSZ, writer.dynstr_len() as u64),
        (elf::DT_HASH, hash),
        (elf::DT_NULL, 0),
    ];
    for (tag, value) in entries {
        writer.write_dynamic(tag, value).expect("any value fits in a 64-bit file");
    }
    writer.write_null_symbol();
    for (index, name) in static_names.into_iter().enumerate() {
        writer.write_symbol(&symbol(index, name));
    }
    writer.write_strtab();
    writer.write_shstrtab();

    let [note_name, rodata_name, text_name] =
        [note_name, rodata_name, text_name].map(|name| writer.section_name_offset(Some(name)));
    let section = |sh_name, sh_type, sh_flags, extent: Extent, sh_addralign| SectionHeader {
        sh_name,
        sh_type,
        sh_flags,
        sh_addr: extent.address,
        sh_offset: extent.offset,
        sh_size: extent.size,
        sh_link: 0,
        sh_info: 0,
        sh_addralign,
        sh_entsize: 0,
    };
    writer.write_null_section_header();
    writer.write_section_header(&section(note_name, elf::SHT_NOTE, elf::SHF_ALLOC, note, 4));
    writer.write_dynsym_section_header(dynsym, 1);
    writer.write_hash_section_header(hash);
    writer.write_dynstr_section_header(dynstr);
    writer.write_section_header(&section(rodata_name, elf::SHT_PROGBITS, elf::SHF_ALLOC, rodata, 64));
    writer.write_section_header(&section(text_name, elf::SHT_PROGBITS, elf::SHF_ALLOC | elf::SHF_EXECINSTR, text, 256));
    writer.write_dynamic_section_header(dynamic.address);
    writer.write_symtab_section_header(1);
    writer.write_strtab_section_header();
    writer.write_shstrtab_section_header();
    file
}
