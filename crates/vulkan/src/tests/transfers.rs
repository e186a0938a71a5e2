//! Images as memory: their layouts, copies, clears, blits and render passes.

use ash::vk::{self, Format, ImageAspectFlags as Aspects};

use super::gpu::Gpu;
use super::picture::{COLOUR, GENERAL, Picture, everything, flat, layers, volume};

const WORD: Format = Format::R32_UINT;

fn at(x: i32, y: i32, z: i32) -> vk::Offset3D {
    vk::Offset3D { x, y, z }
}

fn size(width: u32, height: u32, depth: u32) -> vk::Extent3D {
    vk::Extent3D { width, height, depth }
}

fn counting(count: u32) -> Vec<u32> {
    Vec::from_iter(1..=count)
}

fn blit(
    gpu: &Gpu,
    from: Picture,
    to: Picture,
    boxes: [[vk::Offset3D; 2]; 2],
    filter: vk::Filter,
) -> Option<vk::Result> {
    let blit = vk::ImageBlit::default().src_subresource(layers(0, 0, 1)).dst_subresource(layers(0, 0, 1));
    let blits = [blit.src_offsets(boxes[0]).dst_offsets(boxes[1])];
    let record = |device: &ash::Device, commands| unsafe {
        device.cmd_blit_image(commands, from.handle, GENERAL, to.handle, GENERAL, &blits, filter)
    };
    gpu.try_run(record).err()
}

fn whole(picture: Picture) -> [vk::Offset3D; 2] {
    let vk::Extent3D { width, height, depth } = picture.info.extent;
    [at(0, 0, 0), at(width as i32, height as i32, depth as i32)]
}

#[test]
fn formats_have_the_uses_that_vulkan_and_webgpu_require() {
    use vk::FormatFeatureFlags as Can;
    let gpu = Gpu::new();
    let of = |format| unsafe { gpu.instance.get_physical_device_format_properties(gpu.physical, format) };
    let filtered = Can::SAMPLED_IMAGE | Can::SAMPLED_IMAGE_FILTER_LINEAR | Can::BLIT_SRC | Can::TRANSFER_DST;
    for (format, has, lacks) in [
        (Format::R8G8B8A8_UNORM, filtered | Can::STORAGE_IMAGE | Can::BLIT_DST, Can::STORAGE_IMAGE_ATOMIC),
        (Format::B8G8R8A8_SRGB, filtered, Can::STORAGE_IMAGE),
        (WORD, Can::STORAGE_IMAGE_ATOMIC, Can::SAMPLED_IMAGE_FILTER_LINEAR),
        (Format::D24_UNORM_S8_UINT, filtered | Can::DEPTH_STENCIL_ATTACHMENT, Can::COLOR_ATTACHMENT),
        (Format::BC7_SRGB_BLOCK, filtered, Can::BLIT_DST | Can::STORAGE_IMAGE),
        (Format::ASTC_4X4_UNORM_BLOCK, Can::empty(), filtered),
    ] {
        let features = of(format).optimal_tiling_features;
        assert!(features.contains(has) && !features.intersects(lacks), "{}", format.as_raw());
    }
    assert!(of(WORD).buffer_features.contains(Can::UNIFORM_TEXEL_BUFFER | Can::STORAGE_TEXEL_BUFFER_ATOMIC));
    let refusal = |info| unsafe { gpu.device.create_image(&info, None).err() };
    let compressed_storage = flat(Format::BC1_RGB_UNORM_BLOCK, 4, 4).usage(vk::ImageUsageFlags::STORAGE);
    assert_eq!(refusal(compressed_storage), Some(vk::Result::ERROR_FORMAT_NOT_SUPPORTED));
    assert_eq!(refusal(flat(WORD, 0, 1)), Some(vk::Result::ERROR_UNKNOWN));
    assert_eq!(refusal(flat(WORD, u32::MAX, u32::MAX)), Some(vk::Result::ERROR_UNKNOWN));
    assert_eq!(refusal(volume(WORD, [2048; 3])), Some(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY));
}

#[test]
fn the_host_finds_a_linear_images_texels_where_its_layout_says() {
    let gpu = Gpu::new();
    let picture = gpu.picture(flat(WORD, 7, 5).tiling(vk::ImageTiling::LINEAR).mip_levels(2).array_layers(3));
    gpu.upload(picture, &gpu.buffer(&counting(18)), picture.level(1, COLOUR)).unwrap();
    unsafe {
        let part = vk::ImageSubresource { aspect_mask: COLOUR, mip_level: 1, array_layer: 1 };
        let layout = gpu.device.get_image_subresource_layout(picture.handle, part);
        let start = gpu.device.map_memory(picture.memory, picture.offset, vk::WHOLE_SIZE, Default::default()).unwrap();
        let word = |offset: u64| start.byte_add((layout.offset + offset) as usize).cast::<u32>().read();
        assert_eq!([0, 8, layout.row_pitch, layout.array_pitch].map(word), [7, 9, 10, 13]);
    }
}

#[test]
fn copies_with_buffers_heed_offsets_row_lengths_and_image_heights() {
    let gpu = Gpu::new();
    let picture = gpu.picture(volume(WORD, [3, 3, 3]));
    let copy = picture.level(0, COLOUR).image_offset(at(1, 1, 1)).image_extent(size(2, 2, 2));
    let spaced = copy.buffer_offset(4).buffer_row_length(3).buffer_image_height(4);
    gpu.upload(picture, &gpu.buffer(&counting(18)), spaced).unwrap();
    let slices = [[0; 9], [0, 0, 0, 0, 2, 3, 0, 5, 6], [0, 0, 0, 0, 14, 15, 0, 17, 18]];
    assert_eq!(gpu.words(picture, 27), slices.concat());
    assert_eq!(gpu.download(picture, copy.buffer_row_length(3), 11), [2, 3, 0, 5, 6, 0, 14, 15, 0, 17, 18]);
}

#[test]
fn images_copy_between_layers_and_depth_and_between_blocks_and_texels() {
    let gpu = Gpu::new();
    let copy = |from: Picture, to: Picture, copy: vk::ImageCopy| {
        gpu.run(|device, commands| unsafe {
            device.cmd_copy_image(commands, from.handle, GENERAL, to.handle, GENERAL, &[copy]);
        });
    };
    let (array, deep) =
        (gpu.filled(flat(WORD, 2, 1).array_layers(3), &counting(6)), gpu.picture(volume(WORD, [1, 1, 3])));
    let region = vk::ImageCopy::default().dst_subresource(layers(0, 0, 1));
    copy(array, deep, region.src_subresource(layers(0, 1, 2)).src_offset(at(1, 0, 0)).extent(size(1, 1, 2)));
    assert_eq!(gpu.words(deep, 3), [4, 6, 0]);

    // The last block of each row is cut short.
    let blocks = gpu.filled(flat(Format::BC1_RGBA_UNORM_BLOCK, 6, 8), &counting(8));
    let texels = gpu.picture(flat(Format::R32G32_UINT, 1, 2));
    copy(blocks, texels, region.src_subresource(layers(0, 0, 1)).src_offset(at(4, 0, 0)).extent(size(2, 8, 1)));
    assert_eq!(gpu.words(texels, 4), [3, 4, 7, 8]);
}

#[test]
fn clears_convert_their_value_and_keep_to_their_range_and_aspect() {
    let gpu = Gpu::new();
    let colours = gpu.picture(flat(Format::B8G8R8A8_SRGB, 2, 1).mip_levels(2).array_layers(2));
    let depths = gpu.picture(flat(Format::D24_UNORM_S8_UINT, 4, 1));
    gpu.run(|device, commands| unsafe {
        let colour = vk::ClearColorValue { float32: [0.5, 0.0, 1.0, 0.5] };
        device.cmd_clear_color_image(
            commands,
            colours.handle,
            GENERAL,
            &colour,
            &[everything(COLOUR).base_array_layer(1)],
        );
        for (aspects, depth, stencil) in [(Aspects::DEPTH | Aspects::STENCIL, 1.0, 3), (Aspects::STENCIL, 0.0, 0x107)] {
            let value = vk::ClearDepthStencilValue { depth, stencil };
            device.cmd_clear_depth_stencil_image(commands, depths.handle, GENERAL, &value, &[everything(aspects)]);
        }
    });
    assert_eq!(gpu.words(colours, 4), [0, 0, 0x80bc_00ff, 0x80bc_00ff]);
    assert_eq!(gpu.download(colours, colours.level(1, COLOUR), 2), [0, 0x80bc_00ff]);
    assert_eq!(gpu.download(depths, depths.level(0, Aspects::DEPTH), 4), [0xff_ffff; 4]);
    assert_eq!(gpu.download(depths, depths.level(0, Aspects::STENCIL), 1), [0x0707_0707]);
}

#[test]
fn a_clear_keeps_the_low_bits_of_unsigned_integers() {
    let gpu = Gpu::new();
    let picture = gpu.picture(flat(Format::R8G8B8A8_UINT, 1, 1));
    gpu.run(|device, commands| unsafe {
        let colour = vk::ClearColorValue { uint32: [0x101, 2, 0xffff_ff03, 0x100] };
        device.cmd_clear_color_image(commands, picture.handle, GENERAL, &colour, &[everything(COLOUR)]);
    });
    assert_eq!(gpu.words(picture, 1), [0x0003_0201]);
}

#[test]
fn blits_scale_flip_convert_and_decompress() {
    let gpu = Gpu::new();
    let floats = |from: Picture, info: vk::ImageCreateInfo<'static>, flip: bool, filter| {
        let (to, vk::Extent3D { width, height, depth }) = (gpu.picture(info), info.extent);
        let mut target = whole(to);
        if flip {
            target = [at(width as i32, 0, 0), at(0, height as i32, depth as i32)];
        }
        assert_eq!(blit(&gpu, from, to, [whole(from), target], filter), None);
        Vec::from_iter(gpu.words(to, (width * height * depth) as usize).into_iter().map(f32::from_bits))
    };
    let (float, linear, nearest) = (Format::R32_SFLOAT, vk::Filter::LINEAR, vk::Filter::NEAREST);
    let square = gpu.filled(flat(float, 2, 2), &[0.0, 4.0, 16.0, 20.0].map(f32::to_bits));
    assert_eq!(floats(square, flat(float, 4, 1), false, linear), [8.0, 9.0, 11.0, 12.0]);
    assert_eq!(floats(square, flat(float, 1, 4), false, linear), [2.0, 6.0, 14.0, 18.0]);
    assert_eq!(floats(square, flat(float, 4, 2), true, nearest), [4.0, 4.0, 0.0, 0.0, 20.0, 20.0, 16.0, 16.0]);
    let bytes = gpu.filled(volume(Format::R8_UNORM, [2, 1, 2]), &[0xff_ff_ff_00]);
    assert_eq!(floats(bytes, volume(float, [1; 3]), false, linear), [0.75]);
    let red_then_black = gpu.filled(flat(Format::BC1_RGB_UNORM_BLOCK, 8, 4), &[0xf800, 0, 0, 0]);
    assert_eq!(floats(red_then_black, flat(float, 3, 1), false, linear), [1.0, 0.5, 0.0]);
}

#[test]
fn a_region_outside_its_image_or_its_buffer_is_refused_and_nothing_is_written() {
    let gpu = Gpu::new();
    let (picture, buffer) = (gpu.picture(flat(WORD, 4, 4).array_layers(2)), gpu.buffer(&counting(32)));
    let (right, refused) = (picture.level(0, COLOUR), Some(vk::Result::ERROR_UNKNOWN));
    for wrong in [
        right.image_offset(at(1, 0, 0)),
        right.image_offset(at(0, -1, 0)),
        right.image_offset(at(i32::MAX, i32::MIN, 0)),
        right.image_extent(size(u32::MAX, u32::MAX, 1)),
        right.image_subresource(layers(0, 1, 2)),
        right.image_subresource(layers(0, u32::MAX, 2)),
        right.image_subresource(layers(1, 0, 1)),
        right.image_subresource(layers(u32::MAX, 0, 1)),
        picture.level(0, Aspects::DEPTH),
        right.buffer_offset(4),
        right.buffer_offset(u64::MAX),
        right.buffer_row_length(5),
        right.buffer_row_length(u32::MAX).buffer_image_height(u32::MAX),
    ] {
        assert_eq!(gpu.upload(picture, &buffer, wrong).err(), refused);
    }
    let source = gpu.filled(flat(WORD, 1, 1), &[9]);
    for corner in [at(5, 4, 1), at(-1, 4, 1), at(i32::MIN, i32::MAX, 1)] {
        assert_eq!(blit(&gpu, source, picture, [whole(source), [at(0, 0, 0), corner]], vk::Filter::NEAREST), refused);
    }
    assert_eq!(gpu.words(picture, 32), [0; 32]);
    // A source's box that is too large finds only the texels at the edge.
    let wild = [at(i32::MIN, i32::MAX, 0), at(i32::MAX, i32::MIN, 1)];
    assert_eq!(blit(&gpu, source, picture, [wild, whole(picture)], vk::Filter::NEAREST), None);
    assert_eq!(gpu.words(picture, 32), [[9; 16], [0; 16]].concat());
}

#[test]
fn a_render_pass_clears_its_area_and_resolves_it() {
    let gpu = Gpu::new();
    let info = flat(Format::R8G8B8A8_UNORM, 3, 1).usage(vk::ImageUsageFlags::COLOR_ATTACHMENT);
    let pictures = [
        gpu.picture(info.samples(vk::SampleCountFlags::TYPE_4)),
        gpu.filled(info, &[1, 2, 3]),
        gpu.picture(flat(Format::D32_SFLOAT_S8_UINT, 3, 1)),
    ];
    let depth_view = pictures[2].view_info(vk::ImageViewType::TYPE_2D).subresource_range(everything(Aspects::DEPTH));
    let views = [gpu.flat_view(pictures[0]), gpu.flat_view(pictures[1]), gpu.view(depth_view)];
    let (load, clear) = (vk::AttachmentLoadOp::LOAD, vk::AttachmentLoadOp::CLEAR);
    let attachments = [(clear, load), (load, load), (load, clear)]
        .map(|(main, stencil)| vk::AttachmentDescription::default().load_op(main).stencil_load_op(stencil));
    let [colour, resolved, depth] =
        [0, 1, 2].map(|attachment| [vk::AttachmentReference { attachment, layout: GENERAL }]);
    let subpass = vk::SubpassDescription::default().color_attachments(&colour).resolve_attachments(&resolved);
    let subpasses = [subpass.depth_stencil_attachment(&depth[0])];
    gpu.run(|device, commands| unsafe {
        let info = vk::RenderPassCreateInfo::default().attachments(&attachments).subpasses(&subpasses);
        let pass = device.create_render_pass(&info, None).unwrap();
        let info = vk::FramebufferCreateInfo::default().render_pass(pass).attachments(&views);
        let framebuffer = device.create_framebuffer(&info.width(3).height(1).layers(1), None).unwrap();
        let orange = vk::ClearValue { color: vk::ClearColorValue { float32: [1.0, 0.2, 0.0, 1.0] } };
        let values =
            [orange, orange, vk::ClearValue { depth_stencil: vk::ClearDepthStencilValue { depth: 1.0, stencil: 5 } }];
        let area = vk::Rect2D { offset: vk::Offset2D { x: 1, y: 0 }, extent: vk::Extent2D { width: 2, height: 1 } };
        let info = vk::RenderPassBeginInfo::default().render_pass(pass).framebuffer(framebuffer).render_area(area);
        device.cmd_begin_render_pass(commands, &info.clear_values(&values), vk::SubpassContents::INLINE);
        device.cmd_set_scissor(commands, 0, &[area]);
        device.cmd_end_render_pass(commands);
    });
    assert_eq!(gpu.words(pictures[1], 3), [1, 0xff00_33ff, 0xff00_33ff]);
    assert_eq!(gpu.download(pictures[2], pictures[2].level(0, Aspects::DEPTH), 3), [0; 3]);
    assert_eq!(gpu.download(pictures[2], pictures[2].level(0, Aspects::STENCIL), 1), [0x05_0500]);
}
