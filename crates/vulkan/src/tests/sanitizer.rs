//! `WAVESMITH_SANITIZE`. Each test runs again in a process that has it set.

use ash::vk;

use super::dispatch::ADD;
use super::features::glsl;
use super::gpu::{Gpu, STORAGE};
use super::isolated::isolated;

/// Calls `test` in a process with this setting, and `check` here on what the driver said there.
fn sanitized(setting: &str, test: impl FnOnce(), check: impl FnOnce(&str)) {
    isolated(&[("WAVESMITH_SANITIZE", setting)], test).inspect(|said| check(said));
}

/// Adds 10 to four words with this many workgroups of four.
fn add(gpu: &Gpu, groups: u32) -> (ash::prelude::VkResult<()>, Vec<u32>) {
    let (kernel, input, output) = (gpu.kernel(ADD, &[STORAGE; 2]), gpu.buffer(&[1, 2, 3, 4]), gpu.buffer(&[0; 8]));
    let commands = gpu.record(|device, commands| unsafe {
        gpu.bind(commands, kernel, gpu.set(kernel, &[input.whole(), output.whole()]), &[]);
        gpu.push(commands, kernel, 0, &[0, 10]);
        device.cmd_dispatch(commands, groups, 1, 1);
    });
    (gpu.finish(commands), output.read())
}

#[test]
fn a_finding_loses_the_device() {
    let test = || {
        let gpu = Gpu::new();
        assert_eq!(add(&gpu, 1), (Ok(()), vec![11, 12, 13, 14, 0, 0, 0, 0]));
        assert_eq!(add(&gpu, 2).0, Err(vk::Result::ERROR_DEVICE_LOST));
    };
    sanitized("1", test, |said| {
        assert!(
            said.starts_with("wavesmith: out-of-bounds in ") && said.contains("of workgroup (1, 0, 0) reads"),
            "{said}"
        );
    });
}

#[test]
fn a_suppressed_finding_is_not_told_and_keeps_the_device() {
    let test = || assert_eq!(add(&Gpu::new(), 2), (Ok(()), vec![11, 12, 13, 14, 10, 10, 10, 10]));
    let Some(said) = isolated(&[("WAVESMITH_SANITIZE", "warn")], test) else { return };
    let module = said.split(' ').find_map(|word| word.strip_suffix(".spv:")).unwrap();
    let place = said.lines().find_map(|line| line.split_once(": invocation")).unwrap().0;
    let rules = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&rules, format!("out-of-bounds {place} in {module}.spv")).unwrap();
    let variables = [("WAVESMITH_SANITIZE", "1"), ("WAVESMITH_SUPPRESS", rules.path().to_str().unwrap())];
    isolated(&variables, test).inspect(|said| assert!(!said.contains("wavesmith: "), "{said}"));
}

#[test]
fn a_warning_is_given_once_and_the_program_goes_on() {
    let test = || {
        let gpu = Gpu::new();
        (0..2).for_each(|_| assert_eq!(add(&gpu, 2), (Ok(()), vec![11, 12, 13, 14, 10, 10, 10, 10])));
    };
    sanitized("warn", test, |said| assert_eq!(said.matches("wavesmith: ").count(), 1, "{said}"));
}

#[test]
fn a_kernel_that_runs_out_of_time_still_has_its_findings_printed() {
    let said = isolated(&[("WAVESMITH_SANITIZE", "1"), ("WAVESMITH_TIMEOUT", "0.5")], || {
        let source = "@group(0) @binding(0) var<storage, read_write> data: array<u32>;
            @compute @workgroup_size(1) fn main() { while data[1] == 0 {} }";
        let gpu = Gpu::new();
        let (kernel, buffer) = (gpu.kernel(source, &[STORAGE]), gpu.buffer(&[0]));
        let commands = gpu.record(|device, commands| unsafe {
            gpu.bind(commands, kernel, gpu.set(kernel, &[buffer.whole()]), &[]);
            device.cmd_dispatch(commands, 1, 1, 1);
        });
        assert_eq!(gpu.finish(commands), Err(vk::Result::ERROR_DEVICE_LOST));
    });
    let Some(said) = said else { return };
    assert!(said.starts_with("wavesmith: out-of-bounds in ") && said.contains("ran past WAVESMITH_TIMEOUT"), "{said}");
}

#[test]
#[ignore = "needs glslc"]
fn a_device_address_reaches_a_buffer_while_that_lives() {
    let test = || {
        let code = glsl(
            "EXT_buffer_reference",
            "layout(buffer_reference) buffer Far { uint words[]; };
            layout(push_constant) uniform Push { Far far; };",
            "far.words[at] += 1;",
        );
        let gpu = Gpu::new();
        let (kernel, buffer) = (gpu.kernel_with(&code, &[STORAGE], Default::default()).unwrap(), gpu.buffer(&[7; 4]));
        let (set, address) = (gpu.empty_set(kernel.set_layout), gpu.address(&buffer));
        gpu.run_once(kernel, set, bytemuck::cast_slice(&[address]));
        assert_eq!(buffer.read(), [8; 4]);
        unsafe { gpu.device.destroy_buffer(buffer.handle, None) };
        gpu.run_once(kernel, set, bytemuck::cast_slice(&[address]));
        assert_eq!(buffer.read(), [8; 4]);
    };
    sanitized("warn", test, |said| assert!(said.contains("no buffer is at"), "{said}"));
}
