//! The ways in which images, samplers and texel buffers reach a kernel.

use ash::vk::{self, DescriptorType as Is, Format, Handle, SamplerAddressMode as Mode};

use super::features::glsl;
use super::gpu::{Gpu, Kernel, STORAGE, binding, spirv};
use super::picture::{COLOUR, GENERAL, everything, flat, volume};

const NO_SAMPLER: vk::Sampler = vk::Sampler::null();
const NO_VIEW: vk::ImageView = vk::ImageView::null();

/// A kernel that stores `expression`, a `vec4f` of `picture` and `how`, which are bindings 1 and 2.
fn reader(ty: &str, expression: &str) -> Vec<u32> {
    spirv(&format!(
        "@group(0) @binding(0) var<storage, read_write> output: vec4f;
        @group(0) @binding(1) var picture: {ty};
        @group(0) @binding(2) var how: sampler;
        @compute @workgroup_size(1) fn main() {{ output = {expression}; }}"
    ))
}

pub fn reading_kernel(gpu: &Gpu, ty: &str, expression: &str) -> Kernel {
    gpu.kernel_with(&reader(ty, expression), &[STORAGE, Is::SAMPLED_IMAGE, Is::SAMPLER], Default::default()).unwrap()
}

pub fn read(gpu: &Gpu, kernel: Kernel, view: vk::ImageView, sampler: vk::Sampler) -> Vec<f32> {
    let output = gpu.buffer(&[9; 4]);
    let set = gpu.set(kernel, &[output.whole()]);
    // Vulkan ignores the handles that a descriptor has no use for.
    gpu.write_image(set, (1, 0), Is::SAMPLED_IMAGE, (view, vk::Sampler::from_raw(1)));
    gpu.write_image(set, (2, 0), Is::SAMPLER, (vk::ImageView::from_raw(1), sampler));
    gpu.run_once(kernel, set, &[]);
    Vec::from_iter(output.read().into_iter().map(f32::from_bits))
}

#[test]
fn one_pipeline_takes_any_format_and_sampler() {
    let gpu = Gpu::new();
    let kernel = reading_kernel(&gpu, "texture_2d<f32>", "textureSampleLevel(picture, how, vec2(1.125, 0.5), 0)");
    let floats = gpu.flat_view(gpu.filled(flat(Format::R32_SFLOAT, 2, 1), &[4f32, 8.0].map(f32::to_bits)));
    let bytes = gpu.flat_view(gpu.filled(flat(Format::B8G8R8A8_UNORM, 2, 1), &[0, 0xff]));
    for (view, filter, mode, expected) in [
        (floats, vk::Filter::LINEAR, Mode::REPEAT, [5.0, 0.0, 0.0, 1.0]),
        (floats, vk::Filter::NEAREST, Mode::REPEAT, [4.0, 0.0, 0.0, 1.0]),
        (floats, vk::Filter::LINEAR, Mode::CLAMP_TO_EDGE, [8.0, 0.0, 0.0, 1.0]),
        (bytes, vk::Filter::NEAREST, Mode::MIRRORED_REPEAT, [0.0, 0.0, 1.0, 0.0]),
        (bytes, vk::Filter::NEAREST, Mode::CLAMP_TO_BORDER, [0.0; 4]),
        (NO_VIEW, vk::Filter::LINEAR, Mode::REPEAT, [0.0; 4]),
    ] {
        assert_eq!(read(&gpu, kernel, view, gpu.sampler(filter, mode)), expected);
    }
}

#[test]
fn a_view_chooses_levels_layers_a_format_and_a_swizzle() {
    let gpu = Gpu::new();
    let info = flat(Format::R32_UINT, 2, 2).flags(vk::ImageCreateFlags::MUTABLE_FORMAT);
    let picture = gpu.picture(info.mip_levels(2).array_layers(3));
    gpu.upload(picture, &gpu.buffer(&[1f32, 2.0, 3.0].map(f32::to_bits)), picture.level(1, COLOUR)).unwrap();
    let swizzle = vk::ComponentMapping::default().r(vk::ComponentSwizzle::ONE).g(vk::ComponentSwizzle::R);
    let info = picture.view_info(vk::ImageViewType::TYPE_2D_ARRAY).format(Format::R32_SFLOAT).components(swizzle);
    let view = gpu.view(info.subresource_range(everything(COLOUR).base_mip_level(1).base_array_layer(1)));
    let seen = "vec4(textureLoad(picture, vec2(0), 1, 0).rg,
        f32(textureNumLayers(picture)), f32(textureDimensions(picture).x))";
    assert_eq!(read(&gpu, reading_kernel(&gpu, "texture_2d_array<f32>", seen), view, NO_SAMPLER), [1.0, 3.0, 2.0, 1.0]);
    for wrong in [everything(COLOUR).base_mip_level(2), everything(COLOUR).base_array_layer(2).layer_count(2)] {
        let made = unsafe { gpu.device.create_image_view(&info.subresource_range(wrong), None) };
        assert_eq!(made.err(), Some(vk::Result::ERROR_UNKNOWN));
    }
}

#[test]
fn a_kernel_writes_a_volume_and_nothing_beyond_it() {
    let gpu = Gpu::new();
    let source = "@group(0) @binding(0) var picture: texture_storage_3d<r32uint, write>;
        @compute @workgroup_size(4, 2, 4) fn main(@builtin(local_invocation_id) at: vec3u) {
            textureStore(picture, at, vec4(1 + at.x + 10 * at.y + 100 * at.z));
        }";
    let kernel = gpu.kernel(source, &[Is::STORAGE_IMAGE]);
    let picture = gpu.picture(volume(Format::R32_UINT, [2, 1, 2]).mip_levels(2).usage(vk::ImageUsageFlags::STORAGE));
    let view = picture.view_info(vk::ImageViewType::TYPE_3D).subresource_range(everything(COLOUR).level_count(1));
    let set = gpu.empty_set(kernel.set_layout);
    gpu.write_image(set, (0, 0), Is::STORAGE_IMAGE, (gpu.view(view), NO_SAMPLER));
    gpu.run_once(kernel, set, &[]);
    assert_eq!(gpu.words(picture, 4), [1, 2, 101, 102]);
    assert_eq!(gpu.download(picture, picture.level(1, COLOUR), 1), [0]);
}

#[test]
fn a_compressed_image_is_read_afresh_when_its_blocks_change() {
    let gpu = Gpu::new();
    let kernel = reading_kernel(&gpu, "texture_2d<f32>", "textureLoad(picture, vec2(3), 0)");
    let picture = gpu.picture(flat(Format::BC1_RGB_UNORM_BLOCK, 4, 4));
    let (view, red, blue) = (gpu.flat_view(picture), [1.0, 0.0, 0.0, 1.0], [0.0, 0.0, 1.0, 1.0]);
    for (colour, expected) in [(0xf800, red), (0xf800, red), (0x001f, blue)] {
        gpu.upload(picture, &gpu.buffer(&[colour, 0]), picture.level(0, COLOUR)).unwrap();
        assert_eq!(read(&gpu, kernel, view, NO_SAMPLER), expected);
    }
}

#[test]
fn a_compressed_view_has_its_own_levels_layers_and_depth() {
    let (gpu, format) = (Gpu::new(), Format::BC4_UNORM_BLOCK);
    let (array, deep) = (flat(format, 16, 4).array_layers(3), volume(format, [16, 4, 6]));
    let pair = "vec4(textureLoad(picture, vec2(4, 0), 1, 0).g, textureLoad(picture, vec2(0), 1, 1).g, 0, 0)";
    let deep_pair = "vec4(textureLoad(picture, vec3(4, 0, 2), 0).g, textureLoad(picture, vec3(0), 1).g, 0, 0)";
    for (info, kind, first_layer, ty, seen, expected) in [
        (array, vk::ImageViewType::TYPE_2D_ARRAY, 1, "texture_2d_array<f32>", pair, [15.0, 22.0]),
        (deep, vk::ImageViewType::TYPE_3D, 0, "texture_3d<f32>", deep_pair, [15.0, 20.0]),
    ] {
        // Each block has one value: ten times its level, and its number there.
        let picture = gpu.picture(info.mip_levels(3));
        for level in [1, 2] {
            let blocks = Vec::from_iter((0..6).flat_map(|block| [10 * level + block, 0]));
            gpu.upload(picture, &gpu.buffer(&blocks), picture.level(level, COLOUR)).unwrap();
        }
        let info = picture.view_info(kind).components(vk::ComponentMapping::default().g(vk::ComponentSwizzle::R));
        let view = gpu.view(info.subresource_range(everything(COLOUR).base_mip_level(1).base_array_layer(first_layer)));
        let found = read(&gpu, reading_kernel(&gpu, ty, seen), view, NO_SAMPLER);
        assert_eq!([found[0], found[1]].map(|value| (255.0 * value).round()), expected, "{ty}");
    }
    let info = vk::BufferViewCreateInfo::default().buffer(gpu.buffer(&[0; 2]).handle).format(format).range(8);
    assert_eq!(unsafe { gpu.device.create_buffer_view(&info, None) }, Err(vk::Result::ERROR_FORMAT_NOT_SUPPORTED));
}

#[test]
fn a_copy_takes_a_layouts_own_sampler_along_but_does_not_replace_one() {
    let (gpu, kind) = (Gpu::new(), Is::COMBINED_IMAGE_SAMPLER);
    let [linear, nearest] = [vk::Filter::LINEAR, vk::Filter::NEAREST].map(|it| [gpu.sampler(it, Mode::REPEAT)]);
    let source = gpu.empty_set(gpu.set_layout(&[binding(0, kind, 1).immutable_samplers(&linear)]));
    let view = gpu.flat_view(gpu.filled(flat(Format::R32_SFLOAT, 2, 1), &[4f32, 8.0].map(f32::to_bits)));
    gpu.write_image(source, (0, 0), kind, (view, NO_SAMPLER));
    let code = reader("texture_2d<f32>", "textureSampleLevel(picture, how, vec2(0.0), 0)");
    let plain = binding(2, kind, 1);
    for (how, expected) in [(plain, 6f32), (plain.immutable_samplers(&nearest), 4.0)] {
        let layout = gpu.set_layout(&[binding(0, STORAGE, 1), binding(1, kind, 1), how]);
        let (kernel, output) = (gpu.kernel_for(&code, &[layout], Default::default()).unwrap(), gpu.buffer(&[9; 4]));
        let set = gpu.set(kernel, &[output.whole()]);
        let copy = vk::CopyDescriptorSet::default().src_set(source).dst_set(set).descriptor_count(1);
        unsafe { gpu.device.update_descriptor_sets(&[], &[copy.dst_binding(1), copy.dst_binding(2)]) };
        gpu.run_once(kernel, set, &[]);
        assert_eq!(f32::from_bits(output.read()[0]), expected);
    }
}

#[test]
fn a_layouts_own_sampler_holds_whatever_is_written() {
    let gpu = Gpu::new();
    let fixed = [gpu.sampler(vk::Filter::LINEAR, Mode::REPEAT)];
    let sampler = binding(2, Is::SAMPLER, 1).immutable_samplers(&fixed);
    let layout = gpu.set_layout(&[binding(0, STORAGE, 1), binding(1, Is::SAMPLED_IMAGE, 1), sampler]);
    let code = reader("texture_2d<f32>", "textureSampleLevel(picture, how, vec2(0.0), 0)");
    let kernel = gpu.kernel_for(&code, &[layout], Default::default()).unwrap();
    let view = gpu.flat_view(gpu.filled(flat(Format::R32_SFLOAT, 2, 1), &[4f32, 8.0].map(f32::to_bits)));
    assert_eq!(read(&gpu, kernel, view, vk::Sampler::from_raw(1))[0], 6.0);
}

#[test]
fn a_descriptor_of_the_wrong_type_is_refused() {
    let gpu = Gpu::new();
    let code = reader("texture_2d<f32>", "textureLoad(picture, vec2(0), 0)");
    let (kernel, buffer) = (gpu.kernel_with(&code, &[STORAGE; 2], Default::default()).unwrap(), gpu.buffer(&[0; 4]));
    let outcome = gpu.try_run(|device, commands| unsafe {
        gpu.bind(commands, kernel, gpu.set(kernel, &[buffer.whole(); 2]), &[]);
        device.cmd_dispatch(commands, 1, 1, 1);
    });
    assert_eq!(outcome, Err(vk::Result::ERROR_UNKNOWN));
}

#[test]
#[ignore = "needs glslc"]
fn texel_buffers_and_combined_samplers_come_through_a_template() {
    let code = glsl(
        "EXT_shader_image_load_formatted",
        "layout(binding = 1) uniform usamplerBuffer bytes;
        layout(binding = 2) uniform uimageBuffer halves;
        layout(binding = 3) uniform usampler2D picture;",
        "uvec4 sum = imageLoad(halves, int(at)) + texelFetch(bytes, int(at)) + textureLod(picture, vec2(1.25), 0);
        imageStore(halves, int(at), sum);
        data[at] = textureSize(bytes);",
    );
    let (gpu, kinds) =
        (Gpu::new(), [STORAGE, Is::UNIFORM_TEXEL_BUFFER, Is::STORAGE_TEXEL_BUFFER, Is::COMBINED_IMAGE_SAMPLER]);
    let kernel = gpu.kernel_with(&code, &kinds, Default::default()).unwrap();
    let [sizes, bytes, halves] = [&[0; 4][..], &[0, 0, 0, 0, 0x0403_0201], &[0x0020_0010; 2]].map(|it| gpu.buffer(it));
    let picture = gpu.flat_view(gpu.filled(flat(Format::R32_UINT, 2, 1), &[0x100, 0x200]));
    let set = gpu.set(kernel, &[sizes.whole()]);
    unsafe {
        let view = |buffer, format, offset, range| {
            let info = vk::BufferViewCreateInfo::default().buffer(buffer).format(format).offset(offset).range(range);
            gpu.device.create_buffer_view(&info, None).unwrap().as_raw()
        };
        let data = [
            view(bytes.handle, Format::R8_UINT, 16, vk::WHOLE_SIZE),
            view(halves.handle, Format::R16_UINT, 0, 6),
            gpu.sampler(vk::Filter::NEAREST, Mode::REPEAT).as_raw(),
            picture.as_raw(),
            0,
        ];
        let entries = [1, 2, 3].map(|number| {
            let entry = vk::DescriptorUpdateTemplateEntry::default().dst_binding(number as u32).descriptor_count(1);
            entry.descriptor_type(kinds[number]).offset(8 * (number - 1))
        });
        let info = vk::DescriptorUpdateTemplateCreateInfo::default().descriptor_update_entries(&entries);
        let template =
            gpu.device.create_descriptor_update_template(&info.descriptor_set_layout(kernel.set_layout), None);
        gpu.device.update_descriptor_set_with_template(set, template.unwrap(), data.as_ptr().cast());
    }
    gpu.run_once(kernel, set, &[]);
    assert_eq!((sizes.read(), halves.read()), (vec![4; 4], vec![0x0122_0111, 0x0020_0113]));
}

/// What four invocations of a GLSL kernel leave in `data`, when binding 1 is this descriptor.
fn data_after(gpu: &Gpu, code: &[u32], kind: Is, descriptor: (vk::ImageView, vk::Sampler)) -> Vec<u32> {
    let (kernel, data) = (gpu.kernel_with(code, &[STORAGE, kind], Default::default()).unwrap(), gpu.buffer(&[9; 4]));
    let set = gpu.set(kernel, &[data.whole()]);
    gpu.write_image(set, (1, 0), kind, descriptor);
    gpu.run_once(kernel, set, &[]);
    data.read()
}

#[test]
#[ignore = "needs glslc"]
fn wide_and_float_atomics_work_in_images() {
    let gpu = Gpu::new();
    for (format, declared, ty, expected) in [
        (Format::R32_SFLOAT, "r32f) uniform image2D", "float", [10f32, 4.0].map(f32::to_bits).to_vec()),
        (Format::R64_SINT, "r64i) uniform i64image2D", "int64_t", vec![10, 0, 4, 0]),
    ] {
        let code = glsl(
            "EXT_shader_atomic_float EXT_shader_atomic_float2 EXT_shader_atomic_int64 EXT_shader_image_int64",
            &format!("layout(binding = 1, {declared} cells;"),
            &format!(
                "imageAtomicAdd(cells, ivec2(0), {ty}(at + 1)); imageAtomicMax(cells, ivec2(1, 0), {ty}(at + 1));"
            ),
        );
        let picture = gpu.picture(flat(format, 2, 1).usage(vk::ImageUsageFlags::STORAGE));
        data_after(&gpu, &code, Is::STORAGE_IMAGE, (gpu.flat_view(picture), NO_SAMPLER));
        assert_eq!(gpu.words(picture, expected.len()), expected, "{ty}");
    }
}

#[test]
#[ignore = "needs glslc"]
fn samples_that_a_kernel_writes_are_fetched_and_resolved() {
    let gpu = Gpu::new();
    let info = flat(Format::R32_SFLOAT, 1, 1).array_layers(2).usage(vk::ImageUsageFlags::STORAGE);
    let (samples, means) = (gpu.picture(info.samples(vk::SampleCountFlags::TYPE_4)), gpu.picture(info));
    let view = (gpu.view(samples.view_info(vk::ImageViewType::TYPE_2D_ARRAY)), NO_SAMPLER);
    let store = "imageStore(picture, ivec3(0, 0, 1), int(at), vec4(2 * at));";
    data_after(
        &gpu,
        &glsl("", "layout(binding = 1, r32f) uniform image2DMSArray picture;", store),
        Is::STORAGE_IMAGE,
        view,
    );
    let fetch = "data[at] = uint(texelFetch(picture, ivec3(0, 0, 1), int(3 - at)).r) + 10 * textureSamples(picture);";
    let code =
        glsl("EXT_samplerless_texture_functions", "layout(binding = 1) uniform texture2DMSArray picture;", fetch);
    assert_eq!(data_after(&gpu, &code, Is::SAMPLED_IMAGE, view), [46, 44, 42, 40]);
    let vk::BufferImageCopy { image_subresource: part, image_extent, .. } = means.level(0, COLOUR);
    let regions = [vk::ImageResolve::default().src_subresource(part).dst_subresource(part).extent(image_extent)];
    gpu.run(|device, commands| unsafe {
        device.cmd_resolve_image(commands, samples.handle, GENERAL, means.handle, GENERAL, &regions);
    });
    assert_eq!(gpu.words(means, 2), [0f32, 3.0].map(f32::to_bits));
}

#[test]
#[ignore = "needs glslc"]
fn depth_is_compared_and_stencil_is_fetched_from_one_image() {
    use vk::ImageAspectFlags as Aspects;
    let gpu = Gpu::new();
    let picture = gpu.picture(flat(Format::D32_SFLOAT_S8_UINT, 4, 1));
    let view = |aspect, words: &[u32]| {
        gpu.upload(picture, &gpu.buffer(words), picture.level(0, aspect)).unwrap();
        gpu.view(picture.view_info(vk::ImageViewType::TYPE_2D).subresource_range(everything(aspect)))
    };
    let depth = view(Aspects::DEPTH, &[0.25, 0.5, 0.75, 0.0].map(f32::to_bits));
    let stencil = view(Aspects::STENCIL, &[0x0807_0605]);
    let info = vk::SamplerCreateInfo::default().compare_enable(true).compare_op(vk::CompareOp::GREATER);
    let greater = unsafe { gpu.device.create_sampler(&info, None).unwrap() };
    let compare = "data[at] = uint(textureLod(picture, vec3((at + 0.5) / 4, 0.5, 0.5), 0));";
    let code = glsl("", "layout(binding = 1) uniform sampler2DShadow picture;", compare);
    assert_eq!(data_after(&gpu, &code, Is::COMBINED_IMAGE_SAMPLER, (depth, greater)), [1, 0, 0, 1]);
    let fetch = "data[at] = texelFetch(picture, ivec2(at, 0), 0).r;";
    let code = glsl("EXT_samplerless_texture_functions", "layout(binding = 1) uniform utexture2D picture;", fetch);
    assert_eq!(data_after(&gpu, &code, Is::SAMPLED_IMAGE, (stencil, NO_SAMPLER)), [5, 6, 7, 8]);
}

#[test]
#[ignore = "needs glslc"]
fn cube_arrays_and_gathers_with_any_offset_work() {
    let (gpu, kind) = (Gpu::new(), Is::COMBINED_IMAGE_SAMPLER);
    let (sampler, numbers) = (gpu.sampler(vk::Filter::NEAREST, Mode::REPEAT), Vec::from_iter(0..12));
    let faces = flat(Format::R32_UINT, 1, 1).array_layers(12).flags(vk::ImageCreateFlags::CUBE_COMPATIBLE);
    let cubes = gpu.view(gpu.filled(faces, &numbers).view_info(vk::ImageViewType::CUBE_ARRAY));
    let sample = "data[at] = textureLod(picture, vec4(0, 1.0 - 2 * (at & 1), 0, at / 2), 0).r;";
    let code = glsl("", "layout(binding = 1) uniform usamplerCubeArray picture;", sample);
    assert_eq!(data_after(&gpu, &code, kind, (cubes, sampler)), [2, 3, 8, 9]);

    let row = gpu.flat_view(gpu.filled(flat(Format::R32_UINT, 12, 1), &numbers));
    let gather = "const vec2 corner = vec2(1.0 / 12, 0.5);
        const ivec2 offsets[4] = {ivec2(1, 0), ivec2(3, 0), ivec2(31, 0), ivec2(-32, 0)};
        data[at] = textureGatherOffset(picture, corner, ivec2(at, 0)).x
            + 100 * textureGatherOffsets(picture, corner, offsets)[at];";
    let code = glsl("", "layout(binding = 1) uniform usampler2D picture;", gather);
    assert_eq!(data_after(&gpu, &code, kind, (row, sampler)), [100, 301, 702, 403]);
}
