//! Filters and renderers.

use std::array;
use std::iter::zip;

use super::{Size, grid, length};
use crate::case::{Case, Expected, Random, Words, floats, vectors};

pub fn mandelbrot(_: &mut Random, size: Size) -> Case {
    let (side, limit) = size.pick((32, 64), (48, 256), (768, 256));
    let pitch = 3.0 / side as f32;
    Case::new([side / 16, side / 16, 1], [vec![0; side * side]], move |_| {
        let counts = grid(side, side).map(|(column, row)| {
            let (cx, cy) = (column as f32 * pitch - 2.0, row as f32 * pitch - 1.5);
            let (mut x, mut y, mut count) = (cx, cy, 0);
            while count < limit && x * x + y * y <= 4.0 {
                (x, y, count) = (x * x - y * y + cx, 2.0 * x * y + cy, count + 1);
            }
            count
        });
        [Expected::exactly(0, counts)]
    })
    .push([side as u32, limit, pitch.to_bits()])
}

pub fn convolve(random: &mut Random, size: Size) -> Case {
    let side = size.pick(32, 64, 1024);
    let buffers = [random.fractions((side + 4) * (side + 4)), random.fractions(25), vec![0; side * side]];
    Case::new([side / 32, side / 8, 1], buffers, move |buffers| {
        let (padded, weights) = (floats(&buffers[0]), floats(&buffers[1]));
        let pixel = |(x, y)| zip(grid(5, 5), weights).map(|((i, j), w)| w * padded[(y + j) * (side + 4) + x + i]).sum();
        [Expected::within_ratio(1e-5, 2, grid(side, side).map(pixel))]
    })
    .push([side as u32])
}

pub fn blend(random: &mut Random, size: Size) -> Case {
    let side = size.pick(24, 48, 1024);
    let arguments = [random.floats(16, -0.2, 0.7), vec![side as u32, 0, 0, 0]].concat();
    let buffers = [random.fractions(side * side * 4), random.fractions(side * side * 4), arguments];
    Case::new([side / 8, side / 8, 1], buffers, |buffers| {
        let tint = vectors::<4>(&buffers[2]);
        let blended = zip(vectors::<4>(&buffers[0]), vectors::<4>(&buffers[1])).flat_map(|(top, bottom)| {
            (0..4).map(move |channel| {
                let colour: f32 = zip(tint, top).map(|(column, x)| column[channel] * x).sum();
                bottom[channel] + (colour.clamp(0.0, 1.0) - bottom[channel]) * top[3]
            })
        });
        [Expected::within(1e-5, 1, blended)]
    })
}

pub fn brighten(random: &mut Random, size: Size) -> Case {
    let (width, height) = size.pick((19, 5), (100, 20), (500, 400));
    Case::new([width, height, 1], [random.fractions(width * height)], |buffers| {
        [Expected::within(0.0, 0, floats(&buffers[0]).iter().map(|x| (x * 1.25).min(1.0)))]
    })
}

pub fn blur(random: &mut Random, size: Size) -> Case {
    const RADIUS: usize = 2;
    const SIDE: usize = 2 * RADIUS + 1;
    let (width, height) = size.pick((21usize, 11usize), (60, 46), (900, 700));
    let params = vec![width as u32, height as u32, RADIUS as u32, 0];
    let buffers = [random.fractions(width * height), vec![0; width * height], params];
    Case::new([width.div_ceil(8), height.div_ceil(8), 1], buffers, move |buffers| {
        let clamped = |at: usize, end: usize| at.saturating_sub(RADIUS).min(end - 1);
        let input = |x, y| floats(&buffers[0])[clamped(y, height) * width + clamped(x, width)];
        let sum = |(x, y)| grid(SIDE, SIDE).map(|(i, j)| input(x + i, y + j)).sum::<f32>();
        [Expected::within_ratio(1e-5, 1, grid(width, height).map(|at| sum(at) / (SIDE * SIDE) as f32))]
    })
}

pub fn sobel(random: &mut Random, size: Size) -> Case {
    let (width, height) = size.pick((35usize, 18usize), (78, 46), (1000, 750));
    let buffers = [random.words(width * height), vec![0; width * height], vec![width as u32, height as u32]];
    Case::new([width.div_ceil(16), height.div_ceil(16), 1], buffers, move |buffers| {
        let mut padded = vec![vec![0.0; width + 2]; height + 2];
        for ((x, y), pixel) in zip(grid(width, height), &buffers[0]) {
            let [red, green, blue, _] = pixel.to_le_bytes().map(|channel| f32::from(channel) / 255.0);
            padded[y + 1][x + 1] = 0.299 * red + 0.587 * green + 0.114 * blue;
        }
        let edges = grid(width, height).map(|(x, y)| {
            let smooth = |[a, b, c]: [f32; 3]| a + 2.0 * b + c;
            let across = smooth(array::from_fn(|i| padded[y + i][x + 2] - padded[y + i][x]));
            let down = smooth(array::from_fn(|i| padded[y + 2][x + i] - padded[y][x + i]));
            let grey = (length([across, down]) * 255.0).round() as u8;
            u32::from_le_bytes([grey, grey, grey, 255])
        });
        [Expected::colours(1, edges)]
    })
}

const SPHERE: u32 = 0;
const CUBE: u32 = 1;
const UNION: u32 = 2;
const DIFFERENCE: u32 = 3;

pub fn ray_march(random: &mut Random, size: Size) -> Case {
    const FAR: f32 = 8.0;
    let side = size.pick(16, 16, 192);
    let node = |kind, [x, y, z]: [f32; 3], size: f32| [[x, y, z, size].map(f32::to_bits), [kind, 0, 0, 0]].concat();
    let mut scene = Words::new();
    for shape in 0..4 {
        let centre = [random.float(-1.5, 1.5), random.float(-1.5, 1.5), random.float(3.0, 5.0)];
        scene.extend([node(CUBE, centre, 0.6), node(SPHERE, centre, 0.75), node(DIFFERENCE, centre, 0.0)].concat());
        if shape > 0 {
            scene.extend(node(UNION, centre, 0.0));
        }
    }
    Case::new([side / 8, side / 8, 1], [scene, vec![0; side * side], vec![side as u32]], move |buffers| {
        let depths = grid(side, side).map(|(x, y)| {
            let [x, y] = [x, y].map(|at| (at as f32 + 0.5) / side as f32 - 0.5);
            let direction = [x, y, 1.0].map(|part| part / length([x, y, 1.0]));
            let mut depth = 0.0;
            for _ in 0..64 {
                let gap = distance_to_scene(&buffers[0], direction.map(|part| part * depth));
                if depth >= FAR || gap < 0.001 {
                    break;
                }
                depth += gap;
            }
            depth.min(FAR)
        });
        // A ray that grazes a surface may hit it or pass.
        [Expected::within(2e-3, 1, depths).but_for(side * side / 1000)]
    })
}

fn distance_to_scene(scene: &[u32], point: [f32; 3]) -> f32 {
    let mut stack: Vec<f32> = Vec::new();
    for node in scene.chunks(8) {
        let (offset, size) = (array::from_fn(|i| point[i] - floats(node)[i]), floats(node)[3]);
        let mut pop = || stack.pop().expect("the scene is a whole expression");
        let distance = match node[4] {
            SPHERE => length(offset) - size,
            CUBE => {
                let [x, y, z] = offset.map(|part: f32| part.abs() - size);
                length([x, y, z].map(|part| part.max(0.0))) + x.max(y).max(z).min(0.0)
            }
            UNION => pop().min(pop()),
            _ => (-pop()).max(pop()),
        };
        stack.push(distance);
    }
    stack[0]
}

/// The weighted sum of some RGBA8 texels, whose coordinates are clamped to a square image.
fn mix_texels(image: &[u32], side: usize, taps: impl Iterator<Item = ([isize; 2], f32)> + Clone) -> u32 {
    let texel = |at: [isize; 2]| {
        let [x, y] = at.map(|index| index.clamp(0, side as isize - 1) as usize);
        image[y * side + x].to_le_bytes()
    };
    let channel = |channel| taps.clone().map(|(at, weight)| weight * f32::from(texel(at)[channel])).sum::<f32>();
    u32::from_le_bytes(array::from_fn(|index| channel(index).round() as u8))
}

pub fn image_blur(random: &mut Random, size: Size) -> Case {
    const WEIGHTS: [f32; 5] = [0.0625, 0.25, 0.375, 0.25, 0.0625];
    let side = size.pick(16, 64, 1024);
    Case::new([side / 8, side / 8, 1], [random.words(side * side), vec![0; side * side]], move |buffers| {
        let blurred = grid(side, side).map(|(x, y)| {
            let tap = |(i, j)| ([x + i, y + j].map(|index: usize| index as isize - 2), WEIGHTS[i] * WEIGHTS[j]);
            mix_texels(&buffers[0], side, grid(5, 5).map(tap))
        });
        [Expected::colours(1, blurred)]
    })
}

pub fn image_rescale(random: &mut Random, size: Size) -> Case {
    let (from, to) = size.pick((16, 32), (48, 80), (1024, 1600));
    Case::new([to / 8, to / 8, 1], [random.words(from * from), vec![0; to * to], Vec::new()], move |buffers| {
        let tap = |index: usize, step: usize| {
            let place = (index as f32 + 0.5) * from as f32 / to as f32 - 0.5;
            let nearby = place.floor() + step as f32;
            (nearby as isize, 1.0 - (place - nearby).abs())
        };
        let rescaled = grid(to, to).map(|(x, y)| {
            let taps = grid(2, 2).map(|(i, j)| [tap(x, i), tap(y, j)]);
            mix_texels(&buffers[0], from, taps.map(|[(x, across), (y, down)]| ([x, y], across * down)))
        });
        // Vulkan lets a filter round its weights to a few bits.
        [Expected::colours(1, rescaled).but_for(to * to / 50)]
    })
}
