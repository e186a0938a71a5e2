//! Sampling and gathering under random samplers, at ordinary coordinates and at wild ones.

use wavesmith::{AddressMode, Border, Compare, Dimension, Filter, Format, ImageLayout, Sampler};

use crate::guarded::Guarded;
use crate::reference::{Lookup, Texture};
use crate::{Random, compile, engines};

const LOOKUPS: usize = 64;
const OFFSET: [i32; 3] = [-8, 3, 1];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Call {
    Level,
    FirstLevel,
    Gradients,
    Gather,
    Compare,
    GatherCompare,
}

#[derive(Clone, Copy, Debug)]
struct Trial {
    call: Call,
    dimension: Dimension,
    layout: ImageLayout,
    sampler: Sampler,
    has_offset: bool,
}

/// The coordinates and the level, a gradient and the layer, and a gradient and the reference.
type Input = [[f32; 4]; 3];

impl Trial {
    fn new(call: Call, dimension: Dimension, random: &mut Random) -> Trial {
        use {AddressMode::*, Compare::*, Format::*};
        let compares = matches!(call, Call::Compare | Call::GatherCompare);
        let colours =
            [Rgba8Unorm, Bgra8UnormSrgb, R8Unorm, Rg8Snorm, Rgba16Float, Rgba32Float, Rgb8Unorm, Rgb10a2Unorm];
        let format = random.pick(if compares { &[Depth16Unorm, Depth32Float] } else { &colours });
        let [width, height, depth] = [(); 3].map(|()| random.pick(&[1, 2, 5, 8, 11]));
        let layers = random.pick(&[1, 3]);
        let layout = match dimension {
            Dimension::D2 => ImageLayout::new(format, [width, height, 1]).layers(layers),
            Dimension::D3 => ImageLayout::new(format, [width, height, depth]),
            _ => ImageLayout::new(format, [width, width, 1]).layers(6 * layers),
        };
        let mut sampler = Sampler::LINEAR;
        if random.pick(&[false, true]) {
            sampler = sampler.level_of_detail(random.between(-1.0, 1.0), random.pick(&[0.0, 0.7]), 1.8);
        }
        [sampler.magnify, sampler.minify, sampler.mipmap] =
            [(); 3].map(|()| random.pick(&[Filter::Nearest, Filter::Linear]));
        sampler.address = [(); 3].map(|()| random.pick(&[Repeat, Mirror, Clamp, Clamp, Border, MirrorOnce]));
        sampler.border = random.pick(&[self::Border::Transparent, self::Border::Black, self::Border::White]);
        sampler.compare = random.pick(&[Never, Less, Equal, LessOrEqual, Greater, NotEqual, GreaterOrEqual, Always]);
        sampler.unnormalised = dimension == Dimension::D2 && random.word().is_multiple_of(6);
        let has_offset = dimension != Dimension::Cube && random.word().is_multiple_of(3);
        Trial { call, dimension, layout: layout.levels(random.pick(&[1, 3, 4])), sampler, has_offset }
    }

    fn source(&self) -> String {
        let (shape, axes, offset) = match self.dimension {
            Dimension::D2 => ("2d", "xy", format!(", vec2({}, {})", OFFSET[0], OFFSET[1])),
            Dimension::D3 => ("3d", "xyz", format!(", vec3({}, {}, {})", OFFSET[0], OFFSET[1], OFFSET[2])),
            _ => ("cube", "xyz", String::new()),
        };
        let (array, layer) = if self.layout.layers.is_multiple_of(3) && self.layout.layers != 6 {
            ("_array", ", i32(b.w)")
        } else {
            ("", "")
        };
        let (at, offset) = (format!("image, state, a.{axes}{layer}"), if self.has_offset { &offset } else { "" });
        let call = match self.call {
            Call::Level => format!("textureSampleLevel({at}, a.w{offset})"),
            Call::FirstLevel => format!("textureSampleLevel({at}, 0.0{offset})"),
            Call::Gradients => format!("textureSampleGrad({at}, b.{axes}, c.{axes}{offset})"),
            Call::Gather => format!("textureGather(0, {at}{offset})"),
            Call::Compare => format!("vec4(textureSampleCompareLevel({at}, c.w{offset}))"),
            Call::GatherCompare => format!("textureGatherCompare({at}, c.w{offset})"),
        };
        let (image, state) = match self.layout.format.is_depth() {
            true => (format!("texture_depth_{shape}{array}"), "sampler_comparison"),
            false => (format!("texture_{shape}{array}<f32>"), "sampler"),
        };
        format!(
            "@group(0) @binding(0) var image: {image};
             @group(0) @binding(1) var state: {state};
             @group(0) @binding(2) var<storage> inputs: array<array<vec4f, 3>>;
             @group(0) @binding(3) var<storage, read_write> results: array<vec4f>;
             @compute @workgroup_size({LOOKUPS}) fn main(@builtin(local_invocation_index) i: u32) {{
                 let a = inputs[i][0]; let b = inputs[i][1]; let c = inputs[i][2];
                 results[i] = {call};
             }}"
        )
    }

    fn expected(&self, bytes: &[u8], input: Input) -> [f64; 4] {
        let Trial { layout, dimension, sampler, .. } = *self;
        let [[x, y, z, level], [dx @ .., layer], [dy @ .., reference]] = input.map(|vector| vector.map(f64::from));
        let lookup = Lookup {
            coordinates: [x, y, z],
            layer: layer as i32,
            offset: if self.has_offset { OFFSET } else { [0; 3] },
            reference: layout.format.is_depth().then_some(reference),
        };
        let texture = Texture { layout, bytes, dimension, sampler };
        match self.call {
            Call::Level => texture.sample(&lookup, level),
            Call::FirstLevel | Call::Compare => texture.sample(&lookup, 0.0),
            Call::Gradients => texture.sample(&lookup, texture.level_for(&lookup, [dx, dy])),
            Call::Gather | Call::GatherCompare => {
                [2, 3, 1, 0].map(|at| texture.footprint(&lookup, 0, Filter::Linear)[at].1[0])
            }
        }
    }

    fn check(&self, random: &mut Random) {
        let bytes = random.image(self.layout);
        let reach = if self.sampler.unnormalised { 12.0 } else { 2.5 };
        let inputs = [(); LOOKUPS].map(|()| {
            let [x, y, z] = [(); 3].map(|()| random.between(-reach, reach));
            let [[a, b, c], [d, e, f]] = [[(); 3]; 2].map(|gradient| gradient.map(|()| random.between(-0.5, 0.5)));
            [
                [x, y, z, random.between(-1.0, 4.0)],
                [a, b, c, random.between(-2.0, 5.0)],
                [d, e, f, random.between(0.0, 1.0)],
            ]
        });
        let extremes = [f32::NAN, f32::INFINITY, f32::NEG_INFINITY, f32::MAX, -3e9, 2e9, 1.0, 0.0, -0.0, -1e-30, 1e7];
        let wild = inputs.map(|input| input.map(|vector| vector.map(|_| random.pick(&extremes))));
        for options in engines() {
            let kernel = compile(&self.source(), &options.image(0, self.layout.format).sampler(1, self.sampler));
            let mut image = Guarded::new(&bytes);
            let [results, _] = [inputs, wild].map(|inputs| {
                let mut results = [[9f32; 4]; LOOKUPS];
                let mut dispatch = kernel.dispatch([1, 1, 1]);
                dispatch.bind_image(0, self.layout, image.bytes()).bind_sampler(1, self.sampler);
                dispatch.bind(2, &inputs).bind_mut(3, &mut results).run().unwrap();
                drop(dispatch);
                results
            });
            for (input, result) in inputs.into_iter().zip(results) {
                let expected = self.expected(&bytes, input);
                let is_near = result.into_iter().zip(expected).all(|(a, b)| (f64::from(a) - b).abs() < 2e-5);
                assert!(is_near, "{} gives {result:?}, not {expected:?}, at {input:?} in {self:?}", kernel.target());
            }
        }
    }
}

/// Set `IMAGE_ROUNDS` for more.
fn check(calls: &[Call], dimension: Dimension, usual_rounds: u64) {
    let rounds = std::env::var("IMAGE_ROUNDS").map_or(usual_rounds, |rounds| rounds.parse().unwrap());
    for (round, &call) in (0..rounds).flat_map(|round| calls.iter().map(move |call| (round, call))) {
        let mut random = Random(round << 8 | (call as u64) << 4 | dimension as u64);
        Trial::new(call, dimension, &mut random).check(&mut random);
    }
}

const ALL_CALLS: [Call; 6] =
    [Call::Level, Call::FirstLevel, Call::Gradients, Call::Gather, Call::Compare, Call::GatherCompare];

#[test]
fn flat_images_match_the_reference() {
    check(&ALL_CALLS, Dimension::D2, 6);
}

#[test]
fn deep_images_match_the_reference() {
    check(&ALL_CALLS[..3], Dimension::D3, 3);
}

#[test]
fn cubes_match_the_reference() {
    check(&ALL_CALLS, Dimension::Cube, 2);
}
