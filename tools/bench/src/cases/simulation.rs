//! Physics, geometry and finance.

use std::array;

use super::{Size, grid, length};
use crate::case::{Case, Expected, Random, Words, floats, to_words, vectors};

pub fn nbody(random: &mut Random, size: Size) -> Case {
    let n = size.pick(128, 256, 4096);
    Case::new([n / 64, 1, 1], [random.fractions(n * 4), vec![0; n * 4]], move |buffers| {
        let bodies = vectors::<4>(&buffers[0]);
        let pulls = bodies.iter().flat_map(|here| {
            let pull = bodies.iter().fold([0.0; 4], |sum, there| {
                let [x, y, z] = [there[0] - here[0], there[1] - here[1], there[2] - here[2]];
                let square = x * x + y * y + z * z + 0.01;
                let scale = there[3] / (square * square.sqrt());
                [sum[0] + f64::from(x * scale), sum[1] + f64::from(y * scale), sum[2] + f64::from(z * scale), 0.0]
            });
            pull.map(|part| part as f32)
        });
        [Expected::within(n as f32 * 2e-5, 1, pulls)]
    })
    .push([n as u32])
}

pub fn black_scholes(random: &mut Random, size: Size) -> Case {
    const RATE: f64 = 0.02;
    const VOLATILITY: f64 = 0.3;
    let n = size.pick(512, 4096, 1 << 21);
    let buffers = [random.floats(n, 5.0, 30.0), random.floats(n, 1.0, 100.0), random.floats(n, 0.25, 10.0), vec![0; n]];
    Case::new([n / 128, 1, 1], buffers, move |buffers| {
        let prices = (0..n).map(|i| {
            let [spot, strike, years] = array::from_fn(|binding| f64::from(floats(&buffers[binding])[i]));
            let spread = VOLATILITY * years.sqrt();
            let d1 = ((spot / strike).ln() + (RATE + 0.5 * VOLATILITY * VOLATILITY) * years) / spread;
            (spot * normal_cdf(d1) - strike * (-RATE * years).exp() * normal_cdf(d1 - spread)) as f32
        });
        [Expected::within(1e-4, 3, prices)]
    })
    .push([RATE as f32, VOLATILITY as f32].map(f32::to_bits))
}

fn normal_cdf(x: f64) -> f64 {
    let k = 1.0 / (1.0 + 0.2316419 * x.abs());
    let series = k * (0.31938153 + k * (-0.356563782 + k * (1.781477937 + k * (-1.821255978 + k * 1.330274429))));
    let tail = 0.39894228 * (-0.5 * x * x).exp() * series;
    if x > 0.0 { 1.0 - tail } else { tail }
}

pub fn particles(random: &mut Random, size: Size) -> Case {
    const GRAVITY: [f32; 3] = [0.0, -9.8, 0.0];
    const DT: f32 = 0.01;
    let n = size.pick(100, 4000, 500_000usize);
    let buffers = [random.floats(n * 8, -0.2, 1.0), [to_words(&GRAVITY), to_words(&[DT])].concat()];
    Case::new([n.div_ceil(64), 1, 1], buffers, |buffers| {
        let moved = vectors(&buffers[0]).iter().flat_map(|&[x, y, z, drag, u, v, w, age]| {
            let velocity = [u, if y < 0.0 { 0.5 * v.abs() } else { v }, w];
            let [u, v, w] = array::from_fn(|i| velocity[i] + (GRAVITY[i] - drag * length(velocity) * velocity[i]) * DT);
            [x + u * DT, y.abs() + v * DT, z + w * DT, drag, u, v, w, age + DT]
        });
        [Expected::within(1e-5, 0, moved)]
    })
}

pub fn boids(random: &mut Random, size: Size) -> Case {
    let (sight, crowding, dt) = (0.1, 0.025, 0.04);
    let n = size.pick(70, 250, 2000usize);
    // Positions are on a lattice with no distance near a threshold, so rounding decides no branch.
    let cells = size.pick(64, 128, 512);
    let mut flock = Vec::new();
    for _ in 0..n {
        flock.extend([(); 2].map(|()| random.below(cells) as f32 / 256.0));
        flock.extend([(); 2].map(|()| random.float(-0.1, 0.1)));
    }
    let buffers = [to_words(&flock), vec![0; n * 4], to_words(&[sight, crowding, dt, 0.0])];
    Case::new([n.div_ceil(64), 1, 1], buffers, move |buffers| {
        let flock = vectors::<4>(&buffers[0]);
        let moved = flock.iter().enumerate().flat_map(|(i, me)| {
            let others = flock[..i].iter().chain(&flock[i + 1..]);
            let gap = |other: &[f32; 4]| length([other[0] - me[0], other[1] - me[1]]);
            let seen = Vec::from_iter(others.filter(|other| gap(other) < sight));
            let [u, v] = array::from_fn(|axis| {
                let steering = seen.iter().map(|other| {
                    let toward = other[axis] - me[axis];
                    let away = if gap(other) < crowding { -0.05 * toward } else { 0.0 };
                    away + (0.02 * toward + 0.005 * other[2 + axis]) / seen.len() as f32
                });
                me[2 + axis] + steering.sum::<f32>()
            });
            [me[0] + u * dt, me[1] + v * dt, u, v]
        });
        [Expected::within(1e-5, 1, moved)]
    })
}

pub fn life(random: &mut Random, size: Size) -> Case {
    let (width, height) = size.pick((24, 16), (64, 64), (1000, 800));
    let board: Words = (0..width * height).map(|_| random.below(2)).collect();
    let buffers = [board, vec![0; width * height], vec![width as u32, height as u32]];
    Case::new([width / 8, height / 8, 1], buffers, move |buffers| {
        let cell = |x, y| buffers[0][(y + height - 1) % height * width + (x + width - 1) % width];
        let next = grid(width, height).map(|(x, y)| {
            let block: u32 = grid(3, 3).map(|(i, j)| cell(x + i, y + j)).sum();
            u32::from(block == 3 || block == 4 && cell(x + 1, y + 1) == 1)
        });
        [Expected::exactly(1, next)]
    })
}

pub fn heat(random: &mut Random, size: Size) -> Case {
    let side = size.pick(8, 20, 100usize);
    let cells = side.pow(3);
    let groups = [5, 5, 3].map(|size| side.div_ceil(size));
    Case::new(groups, [random.fractions(cells), vec![0; cells], vec![side as u32]], move |buffers| {
        let (before, strides) = (floats(&buffers[0]), [1, side, side * side]);
        let after = (0..cells).map(|i| {
            if strides.iter().any(|stride| [0, side - 1].contains(&(i / stride % side))) {
                return 0.0;
            }
            let around: f32 = strides.iter().map(|stride| before[i - stride] + before[i + stride]).sum();
            before[i] + 0.1 * (around - 6.0 * before[i])
        });
        [Expected::within(1e-5, 1, after)]
    })
}

pub fn tree_walk(random: &mut Random, size: Size) -> Case {
    let (levels, points) = size.pick((2, 128), (4, 1024), (5, 1 << 16));
    let (side, leaves) = (1usize << levels, 1usize << (2 * levels));
    // A heap, whose leaves are boxes near the cells of a grid, in Morton order.
    let mut nodes = vec![[0.0f32; 4]; 2 * leaves];
    for leaf in 0..leaves {
        let cell = |axis: usize| (0..levels).map(|bit| (leaf >> (2 * bit + axis) & 1) << bit).sum::<usize>() as f32;
        let [x, y] = [0, 1].map(|axis| cell(axis) + random.float(0.0, 1.0));
        let reach = random.float(0.3, 1.0);
        nodes[leaves + leaf] = [x - reach, y - reach, x + reach, y + reach];
    }
    for node in (1..leaves).rev() {
        let (a, b) = (nodes[2 * node], nodes[2 * node + 1]);
        nodes[node] = [a[0].min(b[0]), a[1].min(b[1]), a[2].max(b[2]), a[3].max(b[3])];
    }
    let buffers = [to_words(&nodes), random.floats(points * 2, 0.0, side as f32), vec![0; points]];
    Case::new([points / 64, 1, 1], buffers, move |buffers| {
        let counts = vectors(&buffers[1]).iter().map(|&[x, y]| {
            nodes[leaves..].iter().filter(|leaf| leaf[0] <= x && x <= leaf[2] && leaf[1] <= y && y <= leaf[3]).count()
        });
        [Expected::exactly(2, counts.map(|count| count as u32))]
    })
}
