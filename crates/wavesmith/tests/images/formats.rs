//! Reads and writes by integer coordinates, in every format.

use wavesmith::{Component, Format, ImageLayout, ImageView};

use crate::guarded::Guarded;
use crate::{Random, compile, engines, scalar};

/// Larger than the images along both axes.
const SIDE: usize = 16;

fn plain_formats() -> impl Iterator<Item = Format> {
    Format::ALL.iter().copied().filter(|format| !format.is_compressed())
}

/// Each invocation is at `at`, which starts one texel outside the image.
fn over_a_grid(declarations: &str, statement: &str) -> String {
    format!(
        "{declarations}
        @compute @workgroup_size(8, 8) fn main(@builtin(global_invocation_id) id: vec3u) {{
            let at = vec2i(id.xy) - 1;
            let index = id.y * {SIDE} + id.x;
            {statement};
        }}"
    )
}

/// The offset of the texel that an invocation is at, if that is in the image.
fn offset(layout: &ImageLayout, index: usize) -> Option<usize> {
    let [x, y] = [index % SIDE, index / SIDE].map(|place| (place as u32).wrapping_sub(1));
    (x < layout.extent[0] && y < layout.extent[1]).then(|| layout.offset_of(0, 0, [x, y, 0]) as usize)
}

fn reader(format: Format) -> String {
    let ty = scalar(format);
    let declarations = format!(
        "@group(0) @binding(0) var image: texture_2d<{ty}>;
         @group(0) @binding(1) var<storage, read_write> texels: array<vec4<{ty}>>;"
    );
    over_a_grid(&declarations, "texels[index] = textureLoad(image, at, 0)")
}

#[test]
fn every_format_is_read_exactly() {
    let is_nan = |bits: u32| f32::from_bits(bits).is_nan();
    for (format, options) in plain_formats().flat_map(|format| engines().into_iter().map(move |on| (format, on))) {
        let kernel = compile(&reader(format), &options.image("image", format));
        let layout = ImageLayout::new(format, [13, 14, 1]).row_pitch(15 * format.bytes());
        let bytes = Random(1).bytes(layout.bytes());
        let (mut image, mut texels) = (Guarded::new(&bytes), [[9u32; 4]; SIDE * SIDE]);
        kernel.dispatch([2, 2, 1]).bind_image(0, layout, image.bytes()).bind_mut(1, &mut texels).run().unwrap();
        for (index, texel) in texels.into_iter().enumerate() {
            let expected = format.decode(offset(&layout, index).map_or(&[0; 16], |offset| &bytes[offset..]));
            let is_same = |(a, b): (u32, u32)| a == b || !format.is_integer() && is_nan(a) && is_nan(b);
            let target = kernel.target();
            assert!(
                texel.into_iter().zip(expected).all(is_same),
                "{format} {target} {index}: {texel:x?} {expected:x?}"
            );
        }
    }
}

#[test]
fn every_format_is_written_to_the_nearest_value_and_only_inside() {
    let special = [0.0, -0.0, 1.0, -1.0, 0.5, f32::INFINITY, f32::NEG_INFINITY, f32::NAN, 1e-6, 65500.0, 1e30, 0.9995];
    for (format, options) in plain_formats().flat_map(|format| engines().into_iter().map(move |on| (format, on))) {
        let (ty, declared) = (scalar(format), ["float", "sint", "uint"][format.sample_type() as usize]);
        let declarations = format!(
            "@group(0) @binding(0) var image: texture_storage_2d<rgba32{declared}, write>;
             @group(0) @binding(1) var<storage> texels: array<vec4<{ty}>>;"
        );
        let source = over_a_grid(&declarations, "textureStore(image, at, texels[index])");
        let kernel = compile(&source, &options.image("image", format));
        let mut random = Random(2);
        let texels = [[(); 4]; SIDE * SIDE].map(|texel| {
            texel.map(|()| match random.word() % 4 {
                _ if format.is_integer() => (random.word() as i32 >> (random.word() % 32)) as u32,
                0 => random.pick(&special).to_bits(),
                1 => random.between(-20.0, 18.0).exp2().to_bits(),
                _ => random.between(-1.1, 1.1).to_bits(),
            })
        });
        let layout = ImageLayout::new(format, [13, 14, 1]).row_pitch(15 * format.bytes());
        let mut expected = random.bytes(layout.bytes());
        let mut image = Guarded::new(&expected);
        kernel.dispatch([2, 2, 1]).bind_image_mut(0, layout, image.bytes()).bind(1, &texels).run().unwrap();
        for (index, texel) in texels.into_iter().enumerate() {
            offset(&layout, index).into_iter().for_each(|offset| format.encode(texel, &mut expected[offset..]));
        }
        let (written, size) = (image.finish(), format.bytes() as usize);
        for (index, (texel, expected)) in written.chunks(size).zip(expected.chunks(size)).enumerate() {
            assert_eq!(texel, expected, "{format} {} {index}", kernel.target());
        }
    }
}

#[test]
fn a_view_reinterprets_swizzles_and_decompresses() {
    let swizzle = [Component::Alpha, Component::One, Component::Red, Component::Zero];
    let layout = |format| ImageLayout::new(format, [9, 8, 1]).layers(2).levels(2);
    for options in engines() {
        let kernel = compile(&reader(Format::Rgba8Unorm), &options);
        let second_texel = |view: ImageView, bytes: &[u8]| {
            let mut texels = [[9f32; 4]; SIDE * SIDE];
            let view = view.levels(1..2).layers(1..2);
            kernel.dispatch([1, 1, 1]).bind_image(0, view, bytes).bind_mut(1, &mut texels).run().unwrap();
            texels[SIDE + 2]
        };
        let mut words = [0; 176 * 4];
        words[161 * 4..][..4].copy_from_slice(&[255, 0, 51, 102]);
        let view = ImageView::from(layout(Format::R32Uint)).format(Format::Bgra8Unorm);
        assert_eq!(second_texel(view.clone(), &words), [0.2, 0.0, 1.0, 0.4]);
        assert_eq!(second_texel(view.swizzle(swizzle), &words), [0.4, 1.0, 0.2, 0.0]);

        // The last block has red and blue, and takes blue for its second texel.
        let mut blocks = [0; 14 * 8];
        blocks[13 * 8..][..5].copy_from_slice(&[0x00, 0xf8, 0x1f, 0x00, 0b0100]);
        assert_eq!(second_texel(layout(Format::Bc1RgbaUnorm).into(), &blocks), [0.0, 0.0, 1.0, 1.0]);
    }
}

#[test]
fn levels_layers_and_samples_are_counted_and_fetched() {
    let source = "
        @group(0) @binding(0) var layered: texture_2d_array<u32>;
        @group(0) @binding(1) var deep: texture_3d<u32>;
        @group(0) @binding(2) var sampled: texture_multisampled_2d<u32>;
        @group(0) @binding(3) var cubes: texture_cube_array<u32>;
        @group(0) @binding(4) var<storage, read_write> found: array<array<u32, 12>>;
        @compute @workgroup_size(4) fn main(@builtin(local_invocation_index) i: u32) {
            let flat = textureDimensions(layered, min(i, 2));
            found[i] = array(
                flat.x, flat.y, textureDimensions(deep, min(i, 2)).z,
                textureNumLevels(layered), textureNumLayers(layered), textureNumSamples(sampled), textureNumLayers(cubes),
                textureLoad(layered, vec2(1, 0), 1, i).r, textureLoad(layered, vec2(1, 0), i, 1).r,
                textureLoad(deep, vec3(0, 0, 1), i).r, textureLoad(sampled, vec2(1, 1), i + 1).r, 0);
        }";
    let (numbers, sized) = (Vec::from_iter(0..=255u8), |extent| ImageLayout::new(Format::R8Uint, extent));
    for options in engines() {
        let mut found = [[9u32; 12]; 4];
        compile(source, &options)
            .dispatch([1, 1, 1])
            .bind_image("layered", sized([9, 2, 1]).layers(3).levels(3), &numbers)
            .bind_image("deep", sized([2, 3, 5]).levels(3), &numbers)
            .bind_image("sampled", sized([2, 2, 1]).samples(4), &numbers)
            .bind_image("cubes", sized([2, 2, 1]).layers(12), &numbers)
            .bind_mut("found", &mut found)
            .run()
            .unwrap();
        let expected = [
            [9, 2, 5, 3, 3, 4, 2, 19, 55, 6, 7, 0],
            [4, 1, 2, 3, 3, 4, 2, 59, 59, 31, 11, 0],
            [2, 1, 1, 3, 3, 4, 2, 69, 63, 0, 15, 0],
            [2, 1, 1, 3, 3, 4, 2, 0, 0, 0, 0, 0],
        ];
        assert_eq!(found, expected);
    }
}
