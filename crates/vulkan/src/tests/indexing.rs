//! Descriptor indexing: arrays with no length, and bindings that change or lapse after they are bound.

use ash::vk::{self, DescriptorBindingFlags as Flags, DescriptorType as Is};

use super::dispatch::ADD;
use super::features::glsl;
use super::gpu::{Gpu, Kernel, STORAGE, binding, spirv};
use super::picture::flat;
use crate::limits::INDEXED_DESCRIPTORS;

/// Binding 0 is a storage buffer, and binding 1 has these flags.
fn kernel(gpu: &Gpu, code: &[u32], kind: Is, count: u32, flags: Flags) -> Kernel {
    let (bindings, flags) = ([binding(1, kind, count), binding(0, STORAGE, 1)], [flags, Flags::empty()]);
    let mut flags = vk::DescriptorSetLayoutBindingFlagsCreateInfo::default().binding_flags(&flags);
    let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings).push_next(&mut flags);
    let layout = unsafe { gpu.device.create_descriptor_set_layout(&info, None).unwrap() };
    gpu.kernel_for(code, &[layout], Default::default()).unwrap()
}

#[test]
fn an_update_after_binding_reaches_a_recorded_dispatch() {
    let gpu = Gpu::new();
    let kernel = kernel(&gpu, &spirv(ADD), STORAGE, 1, Flags::UPDATE_AFTER_BIND);
    let [input, first, second] = [7, 0, 0].map(|word| gpu.buffer(&[word]));
    let set = gpu.set(kernel, &[input.whole(), first.whole()]);
    let commands = gpu.record(|device, commands| {
        gpu.bind(commands, kernel, set, &[]);
        unsafe { device.cmd_dispatch(commands, 1, 1, 1) };
    });
    gpu.write(set, (1, 0), STORAGE, &[second.whole()]);
    gpu.finish(commands).unwrap();
    assert_eq!([first.read(), second.read()], [[0], [7]]);
}

#[test]
fn an_array_with_no_length_may_be_short_and_have_gaps_and_stale_elements() {
    let code = spirv(
        "enable wgpu_binding_array;
        struct Cell { word: u32 }
        @group(0) @binding(0) var<storage, read_write> data: array<u32>;
        @group(0) @binding(1) var<storage> cells: binding_array<Cell>;
        @compute @workgroup_size(6) fn main(@builtin(local_invocation_index) at: u32) {
            data[at] = cells[data[at]].word;
        }",
    );
    let gpu = Gpu::new();
    let kernel =
        kernel(&gpu, &code, STORAGE, INDEXED_DESCRIPTORS, Flags::PARTIALLY_BOUND | Flags::VARIABLE_DESCRIPTOR_COUNT);
    let (layouts, mut count) = (
        [kernel.set_layout],
        vk::DescriptorSetVariableDescriptorCountAllocateInfo::default().descriptor_counts(&[3000]),
    );
    let info = vk::DescriptorSetAllocateInfo::default().descriptor_pool(gpu.sets).set_layouts(&layouts);
    let set = unsafe { gpu.device.allocate_descriptor_sets(&info.push_next(&mut count)).unwrap()[0] };
    let (data, cells) = (gpu.buffer(&[2999, 0, 1, 5, 3000, u32::MAX]), [11, 22, 33].map(|word| gpu.buffer(&[word])));
    gpu.write(set, (0, 0), STORAGE, &[data.whole(), cells[0].whole(), cells[1].whole()]);
    gpu.write(set, (1, 2999), STORAGE, &[cells[2].whole(); 2]);
    unsafe { gpu.device.free_memory(cells[1].memory, None) };
    gpu.run_once(kernel, set, &[]);
    assert_eq!(data.read(), [33, 11, 0, 0, 0, 0]);
}

#[test]
fn a_destroyed_view_in_a_partly_bound_set_is_null() {
    let code = spirv(
        "@group(0) @binding(0) var<storage, read_write> width: u32;
        @group(0) @binding(1) var picture: texture_2d<f32>;
        @compute @workgroup_size(1) fn main() { width = textureDimensions(picture).x; }",
    );
    let (gpu, kind) = (Gpu::new(), Is::SAMPLED_IMAGE);
    let (kernel, width) = (kernel(&gpu, &code, kind, 1, Flags::PARTIALLY_BOUND), gpu.buffer(&[9]));
    let set = gpu.set(kernel, &[width.whole()]);
    let view = gpu.flat_view(gpu.picture(flat(vk::Format::BC1_RGB_UNORM_BLOCK, 4, 4)));
    gpu.write_image(set, (1, 0), kind, (view, vk::Sampler::null()));
    gpu.run_once(kernel, set, &[]);
    assert_eq!(width.read(), [4]);
    unsafe { gpu.device.destroy_image_view(view, None) };
    gpu.run_once(kernel, set, &[]);
    assert_eq!(width.read(), [0]);
}

#[test]
#[ignore = "needs glslc"]
fn each_invocation_may_pick_an_image_of_its_own_format_and_sampler() {
    let code = glsl(
        "EXT_nonuniform_qualifier",
        "layout(binding = 1) uniform sampler2D pictures[];",
        "data[at] = uint(textureLod(pictures[nonuniformEXT(100 * at)], vec2(0.5), 0).r);",
    );
    let (gpu, kind) = (Gpu::new(), Is::COMBINED_IMAGE_SAMPLER);
    let (kernel, data) = (kernel(&gpu, &code, kind, 400, Flags::PARTIALLY_BOUND), gpu.buffer(&[9; 4]));
    let set = gpu.set(kernel, &[data.whole()]);
    let floats = gpu.flat_view(gpu.filled(flat(vk::Format::R32_SFLOAT, 2, 1), &[4f32, 8.0].map(f32::to_bits)));
    let halves = gpu.flat_view(gpu.filled(flat(vk::Format::R16_SFLOAT, 2, 1), &[0x4500_4200]));
    let [linear, nearest] = [vk::Filter::LINEAR, vk::Filter::NEAREST].map(|it| gpu.sampler(it, Default::default()));
    for (element, pair) in [(0, (floats, linear)), (100, (halves, linear)), (300, (floats, nearest))] {
        gpu.write_image(set, (1, element), kind, pair);
    }
    gpu.run_once(kernel, set, &[]);
    assert_eq!(data.read(), [6, 4, 0, 8]);
}
