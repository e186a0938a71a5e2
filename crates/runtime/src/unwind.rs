//! The tables by which Windows finds the caller of x86-64 code, for exceptions, debuggers and profilers.

use wavesmith_backend::CpuCode;

const VERSION: u8 = 1;
const PUSH_REGISTER: u8 = 0;
const ALLOCATE_WORD: u8 = 2;
/// rax, rcx, rdx and r8 to r11. No caller counts on them, so pushing one only takes room.
const VOLATILE: u16 = 0b1111_0000_0111;

/// An entry is three 32-bit addresses: the start and end of a procedure, and its description.
#[derive(Default)]
pub struct UnwindTables {
    /// `.pdata`: the entries, in the order of their code.
    pub entries: Vec<u8>,
    /// `.xdata`, which must be placed at a multiple of 4 bytes.
    pub descriptions: Vec<u8>,
}

impl UnwindTables {
    pub const ENTRY_BYTES: usize = 12;

    /// For code and descriptions that are at these addresses, counted from a base.
    pub fn new(code: &CpuCode, code_at: u32, descriptions_at: u32) -> UnwindTables {
        let mut tables = UnwindTables::default();
        let ends = code.procedures.iter().skip(1).map(|next| next.start).chain([code.text_bytes as u32]);
        for (procedure, end) in code.procedures.iter().zip(ends) {
            let description = descriptions_at + tables.descriptions.len() as u32;
            tables.add_entry([code_at + procedure.start, code_at + end, description]);
            tables.describe(procedure.saved);
        }
        tables
    }

    pub fn add_entry(&mut self, addresses: [u32; 3]) {
        self.entries.extend(addresses.map(u32::to_le_bytes).as_flattened());
    }

    /// A prologue's operations are listed last first, each with the offset at which its instruction ends.
    fn describe(&mut self, saved: &[u8]) {
        let mut prologue_bytes = 0;
        let pushes = Vec::from_iter(saved.iter().map(|&register| {
            prologue_bytes += if register < 8 { 1 } else { 2 };
            [prologue_bytes, if VOLATILE >> register & 1 == 1 { ALLOCATE_WORD } else { PUSH_REGISTER | register << 4 }]
        }));
        self.descriptions.extend([VERSION, prologue_bytes, pushes.len() as u8, 0]);
        self.descriptions.extend(pushes.iter().rev().flatten());
        self.descriptions.resize(self.descriptions.len().next_multiple_of(4), 0);
    }
}
