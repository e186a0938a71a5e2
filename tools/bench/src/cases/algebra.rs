//! Vectors and matrices.

use std::f64::consts::TAU;
use std::iter::zip;

use bytemuck::cast_slice;
use half::f16;

use super::{Size, grid};
use crate::case::{Case, Expected, Random, Words, floats, to_words, vectors};

pub fn saxpy(random: &mut Random, size: Size) -> Case {
    let n = size.pick(1000, 8189, (1 << 22) - 3usize);
    Case::new([n.div_ceil(256), 1, 1], [random.fractions(n), random.fractions(n)], |buffers| {
        [Expected::within_ratio(1e-6, 1, zip(floats(&buffers[0]), floats(&buffers[1])).map(|(x, y)| 2.5 * x + y))]
    })
    .push([n as u32, 2.5f32.to_bits()])
}

pub fn dot(random: &mut Random, size: Size) -> Case {
    let (n, groups) = size.pick((2000, 3), (16_000, 4), (4_000_000, 64));
    Case::new([groups, 1, 1], [random.fractions(n), random.fractions(n), vec![0; groups]], move |buffers| {
        let mut sums = vec![0.0; groups];
        for (i, (a, b)) in zip(floats(&buffers[0]), floats(&buffers[1])).enumerate() {
            sums[i / 256 % groups] += f64::from(a * b);
        }
        [Expected::within_ratio(1e-5, 2, sums.into_iter().map(|sum| sum as f32))]
    })
}

fn matmul(random: &mut Random, n: usize, groups: [usize; 3]) -> Case {
    Case::new(groups, [random.fractions(n * n), random.fractions(n * n), vec![0; n * n]], move |buffers| {
        let (a, b) = (floats(&buffers[0]), floats(&buffers[1]));
        let product = grid(n, n).map(|(x, y)| (0..n).map(|k| a[y * n + k] * b[k * n + x]).sum());
        [Expected::within_ratio(1e-4, 2, product)]
    })
}

pub fn matmul_tiled(random: &mut Random, size: Size) -> Case {
    let n = size.pick(32, 48, 512);
    matmul(random, n, [n / 16, n / 16, 1]).push([n as u32])
}

pub fn matmul_blocked(random: &mut Random, size: Size) -> Case {
    let n = size.pick(128, 128, 512);
    matmul(random, n, [n / 128, n / 32, 1]).push([n as u32])
}

pub fn matmul_naive(random: &mut Random, size: Size) -> Case {
    let n = size.pick(13, 46, 250);
    let mut case = matmul(random, n, [n.div_ceil(8), n.div_ceil(8), 1]);
    case.buffers.push(vec![n as u32]);
    case
}

pub fn matvec_q8(random: &mut Random, size: Size) -> Case {
    const BLOCKS_PER_ROW: usize = 64;
    const BLOCK_BYTES: usize = 34;
    let rows = size.pick(4, 16, 4096);
    let mut matrix = Vec::new();
    for _ in 0..rows * BLOCKS_PER_ROW {
        matrix.extend(f16::from_f32(random.float(0.0, 1.0 / 64.0)).to_ne_bytes());
        matrix.extend_from_slice(cast_slice(&random.words(8)));
    }
    let vector = Vec::from_iter((0..BLOCKS_PER_ROW * 32).map(|_| f16::from_f32(random.float(-2.0, 2.0)).to_bits()));
    Case::new([rows, 1, 1], [to_words(&matrix), to_words(&vector), vec![0; rows]], move |buffers| {
        let vector = Vec::from_iter(vector.iter().map(|&bits| f16::from_bits(bits).to_f64()));
        let block_times = |(block, part): (&[u8], &[f64])| {
            let sum: f64 = zip(&block[2..], part).map(|(&weight, x)| f64::from(weight as i8) * x).sum();
            f16::from_ne_bytes([block[0], block[1]]).to_f64() * sum
        };
        let rows = cast_slice::<u32, u8>(&buffers[0]).chunks(BLOCKS_PER_ROW * BLOCK_BYTES);
        let sums = rows.map(|row| zip(row.chunks(BLOCK_BYTES), vector.chunks(32)).map(block_times).sum::<f64>() as f32);
        [Expected::within(1e-3, 2, sums)]
    })
}

pub fn spmv(random: &mut Random, size: Size) -> Case {
    let rows = size.pick(256, 1024, 1 << 17);
    let mut starts = vec![0];
    for row in 0..rows {
        starts.push(starts[row] + random.below(33));
    }
    let entries = starts[rows] as usize;
    let columns: Words = (0..entries).map(|_| random.below(rows)).collect();
    let buffers = [starts, columns, random.fractions(entries), random.fractions(rows), vec![0; rows]];
    Case::new([rows / 128, 1, 1], buffers, |buffers| {
        let term = |k: u32| floats(&buffers[2])[k as usize] * floats(&buffers[3])[buffers[1][k as usize] as usize];
        [Expected::within_ratio(1e-5, 4, buffers[0].windows(2).map(|row| (row[0]..row[1]).map(term).sum()))]
    })
}

pub fn transpose(random: &mut Random, size: Size) -> Case {
    let (width, height) = size.pick((35usize, 18usize), (90, 60), (1200, 1000));
    let buffers = [random.fractions(width * height), vec![0; width * height], vec![width as u32, height as u32]];
    Case::new([width.div_ceil(16), height.div_ceil(16), 1], buffers, move |buffers| {
        [Expected::exactly(1, grid(height, width).map(|(y, x)| buffers[0][y * width + x]))]
    })
}

pub fn softmax(random: &mut Random, size: Size) -> Case {
    let (rows, columns) = size.pick((3, 300), (16, 1000), (1000, 1000usize));
    let count = rows * columns;
    let buffers = [random.floats(count, -8.0, 8.0), vec![0; count], vec![rows as u32, columns as u32]];
    Case::new([rows.next_multiple_of(16), 1, 1], buffers, move |buffers| {
        let shares = floats(&buffers[0]).chunks(columns).flat_map(|row| {
            let sum: f64 = row.iter().map(|&x| f64::from(x).exp()).sum();
            row.iter().map(move |&x| (f64::from(x).exp() / sum) as f32)
        });
        [Expected::within_ratio(1e-4, 1, shares)]
    })
}

pub fn layer_norm(random: &mut Random, size: Size) -> Case {
    let (rows, columns) = size.pick((3, 130), (8, 768), (2048, 768));
    Case::new([rows, 1, 1], [random.floats(rows * columns, -1.0, 2.0), random.fractions(columns)], move |buffers| {
        let normalised = floats(&buffers[0]).chunks(columns).flat_map(|row| {
            let mean = row.iter().sum::<f32>() / columns as f32;
            let variance = row.iter().map(|x| (x - mean) * (x - mean)).sum::<f32>() / columns as f32;
            zip(row, floats(&buffers[1])).map(move |(x, gain)| (x - mean) / (variance + 1e-5).sqrt() * gain)
        });
        [Expected::within(1e-4, 0, normalised)]
    })
}

pub fn fft(random: &mut Random, size: Size) -> Case {
    const POINTS: usize = 256;
    let runs = size.pick(2, 4, 1024);
    Case::new([runs, 1, 1], [random.floats(runs * POINTS * 2, -1.0, 1.0)], |buffers| {
        let turns = Vec::from_iter((0..POINTS).map(|k| (-TAU * k as f64 / POINTS as f64).sin_cos()));
        let component = |run: &[[f32; 2]], frequency: usize| {
            run.iter().enumerate().fold([0.0; 2], |[real, imaginary], (i, &[x, y])| {
                let ((sin, cos), x, y) = (turns[i * frequency % POINTS], f64::from(x), f64::from(y));
                [real + x * cos - y * sin, imaginary + x * sin + y * cos]
            })
        };
        let runs = vectors(&buffers[0]).chunks(POINTS);
        let spectra = runs.flat_map(|run| (0..POINTS).flat_map(move |frequency| component(run, frequency)));
        [Expected::within(1e-2, 0, spectra.map(|x| x as f32))]
    })
}

pub fn attention(random: &mut Random, size: Size) -> Case {
    const WIDTH: usize = 16;
    let (queries, keys) = size.pick((64, 11), (128, 100), (4096, 500));
    let mut buffers = Vec::from([queries, keys, keys].map(|rows| random.floats(rows * WIDTH, -1.0, 1.0)));
    buffers.extend([vec![0; queries * WIDTH], vec![keys as u32]]);
    Case::new([queries / 64, 1, 1], buffers, |buffers| {
        let [queries, keys, values] = [0, 1, 2].map(|binding| vectors::<WIDTH>(&buffers[binding]));
        let mixed = queries.iter().flat_map(|query| {
            let weights = Vec::from_iter(keys.iter().map(|key| zip(query, key).map(|(q, k)| q * k).sum::<f32>().exp()));
            let total: f32 = weights.iter().sum();
            (0..WIDTH).map(move |i| zip(&weights, values).map(|(weight, value)| weight * value[i]).sum::<f32>() / total)
        });
        [Expected::within(1e-4, 3, mixed)]
    })
}
