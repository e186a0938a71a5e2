//! Kernels whose lanes stay in order, for which a CPU has fast forms.

use wavesmith::{Dimension, Format, ImageLayout, Sampler};

use crate::guarded::Guarded;
use crate::reference::{Lookup, Texture};
use crate::{Random, compile, engines};

/// Not a multiple of any workgroup's size.
const SIZE: [usize; 2] = [45, 7];

fn source(workgroup: &str, colour: &str) -> String {
    format!(
        "@group(0) @binding(0) var image: texture_2d<f32>;
         @group(0) @binding(1) var state: sampler;
         @group(0) @binding(2) var results: texture_storage_2d<rgba32float, write>;
         @compute @workgroup_size({workgroup}) fn main(@builtin(global_invocation_id) id: vec3u) {{
             if any(id.xy >= textureDimensions(results)) {{ return; }}
             let last = vec2i(textureDimensions(image)) - 1;
             textureStore(results, id.xy, {colour});
         }}"
    )
}

fn run(kernel: &wavesmith::Kernel, layout: ImageLayout, bytes: &[u8], sampler: Sampler) -> Vec<[f32; 4]> {
    let (mut image, mut results) = (Guarded::new(bytes), vec![[9f32; 4]; SIZE[0] * SIZE[1]]);
    (kernel.dispatch([6, 7, 1]).bind_image(0, layout, image.bytes()).bind_sampler(1, sampler))
        .bind_image_mut(2, ImageLayout::new(Format::Rgba32Float, [SIZE[0] as u32, SIZE[1] as u32, 1]), &mut results)
        .run()
        .unwrap();
    results
}

#[test]
fn every_scale_matches_the_reference() {
    let colour = "textureSampleLevel(image, state, (vec2f(id.xy) + 0.37) / vec2f(textureDimensions(results)), 0)";
    let kinds = [
        ("8, 8", Format::Rgba8Unorm, Sampler::LINEAR),
        ("16, 2", Format::Rgba16Float, Sampler::LINEAR),
        ("64", Format::R32Float, Sampler::LINEAR),
        ("8, 4", Format::Rgba8Unorm, Sampler::NEAREST),
    ];
    for ((workgroup, format, sampler), options) in
        kinds.iter().flat_map(|&kind| engines().into_iter().map(move |on| (kind, on)))
    {
        let kernel = compile(&source(workgroup, colour), &options.image(0, format).sampler(1, sampler));
        for width in [1, 13, 45, 51, 90, 97, 200] {
            let layout = ImageLayout::new(format, [width, 5, 1]);
            let bytes = Random(4).image(layout);
            let texture = Texture { layout, bytes: &bytes, dimension: Dimension::D2, sampler };
            for (index, result) in run(&kernel, layout, &bytes, sampler).into_iter().enumerate() {
                let [x, y] = [(index % SIZE[0], SIZE[0]), (index / SIZE[0], SIZE[1])]
                    .map(|(at, size)| (at as f64 + 0.37) / size as f64);
                let expected = texture
                    .sample(&Lookup { coordinates: [x, y, 0.0], layer: 0, offset: [0; 3], reference: None }, 0.0);
                let is_near = result.into_iter().zip(expected).all(|(a, b)| (f64::from(a) - b).abs() < 1e-4);
                assert!(is_near, "{} {format} {width} {index}: {result:?} {expected:?}", kernel.target());
            }
        }
    }
}

#[test]
fn only_a_clamp_to_the_image_spares_a_check() {
    type Clamp = fn(i32, i32) -> i32;
    let clamps: [(&str, Clamp); 6] = [
        ("clamp(AT, vec2(0), last)", |at, last| at.clamp(0, last)),
        ("max(min(AT, last), vec2(0))", |at, last| at.clamp(0, last)),
        ("min(vec2u(AT), vec2u(last))", |at, last| (at as u32).min(last as u32) as i32),
        ("min(AT, last)", |at, last| at.min(last)),
        ("clamp(AT, vec2(0), last + 1)", |at, last| at.clamp(0, last + 1)),
        ("clamp(AT, vec2(0), vec2i(textureDimensions(results)) - 1)", |at, _| at.max(0)),
    ];
    let (layout, texels) = (ImageLayout::new(Format::R32Float, [20, 3, 1]), Vec::from_iter((1..=60u8).map(f32::from)));
    for ((text, clamp), options) in clamps.iter().flat_map(|&clamp| engines().into_iter().map(move |on| (clamp, on))) {
        let colour = format!("textureLoad(image, {}, 0)", text.replace("AT", "vec2i(id.xy) - 2"));
        let kernel = compile(&source("8, 8", &colour), &options.image(0, layout.format));
        for (index, result) in
            run(&kernel, layout, bytemuck::cast_slice(&texels), Sampler::LINEAR).into_iter().enumerate()
        {
            let (x, y) = (clamp((index % SIZE[0]) as i32 - 2, 19), clamp((index / SIZE[0]) as i32 - 2, 2));
            let expected = if (0..20).contains(&x) && (0..3).contains(&y) { y * 20 + x + 1 } else { 0 };
            assert_eq!(result[0], expected as f32, "{text} {} {index}", kernel.target());
        }
    }
}
