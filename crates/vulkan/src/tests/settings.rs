//! The environment variables, and what holds without them.

use ash::vk;

use super::dispatch::ADD;
use super::gpu::{Gpu, STORAGE, entry, spirv};
use super::isolated::isolated;
use crate::variables;

/// How many words a kernel writes in a buffer of which it is given only two. Its waves are full, because x86 code
/// checks the others in any case.
fn words_written(gpu: &Gpu, info: vk::ComputePipelineCreateInfo) -> u32 {
    let code = spirv(
        "@group(0) @binding(0) var<storage, read_write> output: array<u32>;
        @compute @workgroup_size(64) fn main(@builtin(local_invocation_index) at: u32) { output[at] = 1; }",
    );
    let (kernel, buffer) = (gpu.kernel_with(&code, &[STORAGE], info).unwrap(), gpu.buffer(&[0; 64]));
    gpu.run_once(kernel, gpu.set(kernel, &[buffer.part(0, 2)]), &[]);
    buffer.read().iter().sum()
}

#[test]
fn bounds_are_checked_for_a_program_that_asks_for_no_robustness() {
    let (gpu, off) = (Gpu::without_robustness(), vk::PipelineRobustnessBufferBehaviorEXT::DISABLED);
    let mut choice = vk::PipelineRobustnessCreateInfoEXT::default().storage_buffers(off).uniform_buffers(off);
    for info in [Default::default(), vk::ComputePipelineCreateInfo::default().push_next(&mut choice)] {
        assert_eq!(words_written(&gpu, info), 2);
    }
}

#[test]
fn unchecked_bounds_apply_only_where_the_program_asks_for_no_robustness() {
    let said = isolated(&[("WAVESMITH_BOUNDS", "unchecked"), ("WAVESMITH_LOG", "1")], || {
        Gpu::without_robustness().kernel(ADD, &[STORAGE; 2]);
        assert_eq!(words_written(&Gpu::new(), Default::default()), 2);
    });
    let Some(said) = said else { return };
    let modes = Vec::from_iter(said.split(' ').filter(|word| word.ends_with("checked")));
    assert_eq!(modes, ["unchecked", "checked", "checked"], "{said}");
}

#[test]
fn what_follows_memory_with_a_device_address_reads_as_zero_and_cannot_be_written() {
    isolated(&[], || unsafe {
        const SIZE: u64 = 64 << 10;
        let gpu = Gpu::new();
        let mut flags = vk::MemoryAllocateFlagsInfo::default().flags(vk::MemoryAllocateFlags::DEVICE_ADDRESS);
        let info = vk::MemoryAllocateInfo::default().allocation_size(SIZE).push_next(&mut flags);
        let memory = gpu.device.allocate_memory(&info, None).unwrap();
        let end = gpu.device.map_memory(memory, 0, SIZE, Default::default()).unwrap().cast::<u8>().add(SIZE as usize);
        end.sub(1).write_volatile(1);
        assert_eq!(end.read_volatile(), 0);
        #[cfg(unix)]
        {
            let fault = if cfg!(target_os = "macos") { libc::SIGBUS } else { libc::SIGSEGV };
            assert_eq!(super::isolated::forked(|| end.write_volatile(1)), Some(fault));
        }
        #[cfg(windows)]
        {
            use windows_sys::Win32::System::Memory::{MEMORY_BASIC_INFORMATION, PAGE_READONLY, VirtualQuery};
            let mut page = MEMORY_BASIC_INFORMATION::default();
            VirtualQuery(end.cast(), &mut page, size_of_val(&page));
            assert_eq!(page.Protect, PAGE_READONLY);
        }
    });
}

#[test]
fn the_float_mode_decides_whether_a_multiply_and_an_add_are_fused() {
    // The square of 1 + 2^-12 has a last term of 2^-24, which a rounded product loses.
    for (mode, expected) in [("strict", 0.0), ("default", 2f32.powi(-24)), ("fast", 2f32.powi(-24))] {
        // The interpreter never fuses, and the simulator runs on every machine.
        isolated(&[("WAVESMITH_FLOAT", mode), ("WAVESMITH_TARGET", "gfx1100")], || {
            let source = "@group(0) @binding(0) var<storage, read_write> data: array<f32>;
                @compute @workgroup_size(1) fn main() { data[0] = data[0] * data[0] + data[1]; }";
            let (gpu, inputs) = (Gpu::new(), [1.0 + 2f32.powi(-12), -1.0 - 2f32.powi(-11)]);
            let (kernel, buffer) = (gpu.kernel(source, &[STORAGE]), gpu.buffer(&inputs.map(f32::to_bits)));
            gpu.run_once(kernel, gpu.set(kernel, &[buffer.whole()]), &[]);
            assert_eq!(f32::from_bits(buffer.read()[0]), expected);
        });
    }
}

#[test]
#[cfg(unix)]
fn a_module_is_saved_whole_or_not_at_all() {
    use std::{env, fs};

    let said = isolated(&[], || unsafe {
        let (folder, code) = (tempfile::tempdir().unwrap(), spirv(ADD));
        env::set_var("WAVESMITH_SAVE_MODULES", folder.path());
        let gpu = Gpu::new();
        let save = || {
            gpu.device.create_shader_module(&vk::ShaderModuleCreateInfo::default().code(&code), None).unwrap();
            Vec::from_iter(fs::read_dir(&folder).unwrap().map(|entry| fs::read(entry.unwrap().path()).unwrap()))
        };
        let save_with_little_room = || {
            let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
            libc::getrlimit(libc::RLIMIT_FSIZE, &mut limit);
            libc::signal(libc::SIGXFSZ, libc::SIG_IGN);
            libc::setrlimit(libc::RLIMIT_FSIZE, &libc::rlimit { rlim_cur: 100, ..limit });
            let files = save();
            libc::setrlimit(libc::RLIMIT_FSIZE, &limit);
            files
        };
        let whole: &[u8] = bytemuck::cast_slice(&code);
        assert!(save_with_little_room().is_empty());
        assert_eq!(save(), [whole]);
        assert_eq!(save_with_little_room(), [whole]);
    });
    said.inspect(|said| assert_eq!(said.matches("can't save a module in").count(), 2, "{said}"));
}

#[test]
fn a_bad_value_is_refused_by_name() {
    for (name, value, why) in [
        ("WAVESMITH_BOUNDS", "off", "expected "),
        ("WAVESMITH_FLOAT", "exact", "expected "),
        ("WAVESMITH_TIMEOUT", "-1", "expected "),
        ("WAVESMITH_DISABLE_PASS", "fuse,taylor", "`taylor` is not an optional pass"),
    ] {
        let said = isolated(&[(name, value)], || {
            let made = unsafe { entry().create_instance(&Default::default(), None) };
            assert_eq!(made.err(), Some(vk::Result::ERROR_INITIALIZATION_FAILED));
        });
        said.inspect(|said| assert!(said.starts_with(&format!("wavesmith: {name}: {why}")), "{said}"));
    }
}

#[test]
fn the_manual_lists_the_variables_that_the_driver_reads() {
    let rows = include_str!("../../../../docs/vulkan.md").lines().filter(|line| line.starts_with("| `WAVESMITH_"));
    let listed = Vec::from_iter(rows.filter_map(|row| row.split(['`', '=']).nth(1)));
    assert_eq!(listed, Vec::from_iter(variables::ALL.iter().map(|variable| variable.name)));
}
