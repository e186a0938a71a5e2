//! The one rule for whether two accesses may touch the same bytes.
//!
//! All that a kernel can reach is divided into *memories*, which never overlap:
//!
//! - The *common* memory holds what device addresses reach, and the aliased buffers. In a kernel that uses device
//!   addresses it holds every buffer that is not `restrict`, since no dispatch can tell where an address leads.
//! - Each other buffer slot is a memory, however many regions view it.
//! - So is each other region.

use wavesmith_ir::{Aliasing, Body, Function, Inst, Space};

/// Accesses to different memories never overlap.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Memory(u32);

impl Memory {
    /// What device addresses reach, and the buffers that may overlap others.
    pub const COMMON: Memory = Memory(0);

    /// A number below [`Aliases::memory_count`].
    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// The memory of each region.
pub struct Aliases {
    memories: Vec<Memory>,
}

impl Aliases {
    pub fn of(function: &Function) -> Aliases {
        let uses_addresses = uses_addresses(function);
        let is_common = |aliasing| aliasing == Aliasing::Aliased || aliasing == Aliasing::Apart && uses_addresses;
        let buffers = function.regions.iter().enumerate().filter_map(|(region, declared)| match declared.space {
            Space::Buffer { slot, aliasing } => Some((slot, region, aliasing)),
            _ => None,
        });
        let mut buffers = Vec::from_iter(buffers);
        buffers.sort_unstable_by_key(|&(slot, region, _)| (slot, region));

        let mut memories = Vec::from_iter((1..=function.regions.len() as u32).map(Memory));
        for views in buffers.chunk_by(|a, b| a.0 == b.0) {
            let has_common_view = views.iter().any(|&(.., aliasing)| is_common(aliasing));
            let memory = if has_common_view { Memory::COMMON } else { memories[views[0].1] };
            for &(_, region, _) in views {
                memories[region] = memory;
            }
        }
        Aliases { memories }
    }

    /// The length of a table that has an entry for each memory.
    pub fn memory_count(&self) -> usize {
        self.memories.len() + 1
    }

    /// The memory that an access of `body` touches.
    #[inline]
    pub fn memory(&self, body: &Body, access: &Inst) -> Memory {
        body.region_of(access).map_or(Memory::COMMON, |region| self.memories[region])
    }

    pub(crate) fn region_memory(&self, region: usize) -> Memory {
        self.memories[region]
    }

    /// Whether two accesses of `body` may touch the same bytes, whatever their offsets.
    #[inline]
    pub fn may_overlap(&self, body: &Body, a: &Inst, b: &Inst) -> bool {
        self.memory(body, a) == self.memory(body, b)
    }
}

/// Whether an access is through a device address.
pub fn uses_addresses(function: &Function) -> bool {
    let body = &function.body;
    body.insts.iter().any(|inst| inst.op.is_access() && body.region_of(inst).is_none())
}

/// Lets every buffer that is not `restrict` overlap the others.
pub fn allow_overlap(function: &mut Function) {
    for region in &mut function.regions {
        if let Space::Buffer { aliasing: aliasing @ Aliasing::Apart, .. } = &mut region.space {
            *aliasing = Aliasing::Aliased;
        }
    }
}

/// Whether code for `function` may be wrong for buffers that overlap, where [`allow_overlap`] would make it right.
pub fn relies_on_buffers_apart(function: &Function) -> bool {
    let aliases = Aliases::of(function);
    let mut unrestricted = function.regions.iter().zip(&aliases.memories).filter_map(|(region, memory)| {
        matches!(region.space, Space::Buffer { aliasing: Aliasing::Apart | Aliasing::Aliased, .. }).then_some(memory)
    });
    unrestricted.next().is_some_and(|first| unrestricted.any(|other| other != first))
}
