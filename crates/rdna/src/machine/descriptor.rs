//! The 64 bytes from which the hardware starts a kernel.

use super::check::Registers;
use super::{Isa, Kernel, Wave};

const RESOURCES_3: usize = 11;
const RESOURCES_1: usize = 12;
const RESOURCES_2: usize = 13;
const PROPERTIES: usize = 14;

/// The assembler's name after `.amdhsa_`, the value, and the word and bit where it goes.
type Setting = (&'static str, u32, usize, u32);

pub(super) struct Descriptor {
    pub settings: Vec<Setting>,
    pub registers: Registers,
    wave: Wave,
}

impl Descriptor {
    pub const BYTES: usize = 64;

    pub fn new(kernel: &Kernel, registers: Registers, code_bytes: u32) -> Descriptor {
        let ids = kernel.ids;
        let mut settings = vec![
            ("group_segment_fixed_size", kernel.lds_bytes, 0, 0),
            ("private_segment_fixed_size", kernel.scratch_bytes, 1, 0),
            ("kernarg_size", kernel.argument_bytes, 2, 0),
            ("inst_pref_size", code_bytes.div_ceil(128).min(kernel.chip.generation().prefetched_lines), RESOURCES_3, 4),
            ("float_denorm_mode_32", 3, RESOURCES_1, 16),
            ("float_denorm_mode_16_64", 3, RESOURCES_1, 18),
        ];
        // Gfx12 always clamps a NaN to 0, and has other uses for these bits.
        if kernel.chip.isa() == Isa::Gfx11 {
            settings.extend([("dx10_clamp", 1, RESOURCES_1, 21), ("ieee_mode", 1, RESOURCES_1, 23)]);
        }
        settings.extend([
            ("workgroup_processor_mode", 1, RESOURCES_1, 29),
            ("memory_ordered", 1, RESOURCES_1, 30),
            ("forward_progress", 1, RESOURCES_1, 31),
            ("enable_private_segment", (kernel.scratch_bytes > 0).into(), RESOURCES_2, 0),
            ("user_sgpr_count", ids.user_sgprs(kernel.chip, kernel.wave), RESOURCES_2, 1),
            ("system_sgpr_workgroup_id_x", ids.workgroup[0].into(), RESOURCES_2, 7),
            ("system_sgpr_workgroup_id_y", ids.workgroup[1].into(), RESOURCES_2, 8),
            ("system_sgpr_workgroup_id_z", ids.workgroup[2].into(), RESOURCES_2, 9),
            ("system_sgpr_workgroup_info", 0, RESOURCES_2, 10),
            ("system_vgpr_workitem_id", ids.last_local_axis.into(), RESOURCES_2, 11),
            ("user_sgpr_kernarg_segment_ptr", 1, PROPERTIES, 3),
            ("wavefront_size32", (kernel.wave == Wave::W32).into(), PROPERTIES, 10),
        ]);
        Descriptor { settings, registers, wave: kernel.wave }
    }

    /// The code starts `entry` bytes after the descriptor.
    pub fn words(&self, entry: u32) -> [u32; Descriptor::BYTES / 4] {
        let mut words = [0; _];
        for &(_, value, word, bit) in &self.settings {
            words[word] |= value << bit;
        }
        words[4] = entry;
        words[RESOURCES_1] |= self.registers.vgprs.div_ceil(256 / self.wave.lanes()) - 1;
        words
    }
}
