//! Wraps a few lines of assembly into a kernel.
//!
//! The lines start with a zeroed buffer of 1,024 bytes in `s[2:3]`, a raw descriptor of its first 16 bytes in `s[4:7]`,
//! the packed invocation id in `v0` and 0 in `v15`. They have 256 bytes of LDS and 16 of scratch.

use crate::{link, tool};
use wavesmith_rdna_sim::{Buffers, CodeObject, Dispatch, Error};

#[derive(Clone, Copy)]
pub struct Setup {
    pub processor: u32,
    pub wave_size: u32,
    /// More `.amdhsa_` directives, without that prefix and separated by semicolons.
    pub directives: &'static str,
    pub groups: [u32; 3],
    pub workgroup_size: [u32; 3],
    pub seed: u64,
    pub buffer_bytes: usize,
}

pub const WAVE32: Setup = Setup {
    processor: 1101,
    wave_size: 32,
    directives: "",
    groups: [1; 3],
    workgroup_size: [64, 1, 1],
    seed: 0,
    buffer_bytes: 1024,
};
pub const WAVE64: Setup = Setup { wave_size: 64, ..WAVE32 };
pub const RDNA35: Setup = Setup { processor: 1151, ..WAVE32 };
pub const RDNA4: Setup = Setup { processor: 1201, ..WAVE32 };

impl Setup {
    /// Waits for every load.
    pub fn drain(self) -> &'static str {
        if self.processor < 1200 { "s_waitcnt 0" } else { "s_wait_kmcnt 0; s_wait_loadcnt_dscnt 0" }
    }

    /// Semicolons separate the lines.
    pub fn assemble(self, lines: &str) -> Vec<u8> {
        let Self { processor, wave_size, .. } = self;
        let [drain, lines] = [self.drain(), lines].map(|lines| lines.replace(';', "\n"));
        let directives =
            self.directives.split_terminator(';').map(|directive| format!(".amdhsa_{}\n", directive.trim()));
        let (directives, is_wave32) = (directives.collect::<String>(), u32::from(wave_size == 32));
        let source = format!(
            "
.amdhsa_code_object_version 5
.text
.globl test
.protected test
.p2align 8
test:
s_load_b64 s[2:3], s[0:1], 0
{drain}
s_mov_b64 s[4:5], s[2:3]
s_mov_b32 s6, 16
s_mov_b32 s7, 0x31016fac
v_mov_b32 v15, 0
{lines}
s_endpgm
.rodata
.p2align 6
.amdhsa_kernel test
.amdhsa_user_sgpr_kernarg_segment_ptr 1
.amdhsa_user_sgpr_count 12
.amdhsa_kernarg_size 8
.amdhsa_group_segment_fixed_size 256
.amdhsa_private_segment_fixed_size 16
.amdhsa_enable_private_segment 1
.amdhsa_next_free_vgpr 16
.amdhsa_next_free_sgpr 16
.amdhsa_wavefront_size32 {is_wave32}
{directives}
.end_amdhsa_kernel
.amdgpu_metadata
amdhsa.version: [1, 2]
amdhsa.kernels:
- {{ .name: test, .symbol: test.kd, .kernarg_segment_size: 8, .kernarg_segment_align: 8, .group_segment_fixed_size: 256,
    .private_segment_fixed_size: 16, .wavefront_size: {wave_size}, .sgpr_count: 16, .vgpr_count: 16,
    .max_flat_workgroup_size: 128, .args: [{{ .offset: 0, .size: 8, .value_kind: global_buffer }}] }}
.end_amdgpu_metadata
"
        );
        let directory = tempfile::tempdir().unwrap();
        std::fs::write(directory.path().join("kernel.s"), source).unwrap();
        let target = format!("-triple=amdgcn-amd-amdhsa -mcpu=gfx{processor} -mattr=+wavefrontsize{wave_size}");
        tool(directory.path(), &format!("llvm-mc-22 {target} -filetype=obj kernel.s -o kernel.o"));
        link(directory.path())
    }

    /// The words of the buffer after a dispatch.
    pub fn launch(self, bytes: &[u8]) -> Result<Vec<u32>, Error> {
        let mut memory = Buffers::default();
        let address = memory.add(vec![0; self.buffer_bytes]);
        let kernarg = address.to_le_bytes();
        let mut dispatch = Dispatch::new(self.groups, self.workgroup_size, &kernarg);
        (dispatch.seed, dispatch.step_limit) = (self.seed, 10_000);
        CodeObject::load(bytes)?.kernels()[0].dispatch(&dispatch, &mut memory)?;
        Ok(memory.bytes(address).as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect())
    }

    pub fn run(self, lines: &str) -> Result<Vec<u32>, Error> {
        self.launch(&self.assemble(lines))
    }
}
