//! What the kernels of `cooperation.cl` compute.

use crate::arithmetic::{input_bytes, results};
use crate::compiled::{Expect, INVOCATIONS, Invocation};

impl Invocation {
    fn at(self, id: usize) -> Self {
        Self { id, ..self }
    }

    /// The inputs of the aligned run of `size` invocations that holds this one.
    fn among(self, size: usize) -> impl Iterator<Item = [u64; 3]> {
        (0..size).map(move |index| self.at(self.id / size * size + index).longs())
    }

    fn sum(self, size: usize, each: impl Fn([u64; 3]) -> u64) -> u64 {
        self.among(size).map(each).fold(0, u64::wrapping_add)
    }

    /// The sum of the second inputs where the first has this parity.
    fn sum_by_parity(self, size: usize, parity: u64) -> u32 {
        self.sum(size, |[x, y, _]| if x & 1 == parity { y } else { 0 }) as u32
    }

    fn signed_max(self, size: usize) -> i32 {
        self.among(size).fold(0, |max, [x, ..]| max.max(x as i32))
    }
}

pub const KERNELS: &[(&str, Expect)] = &[
    ("reduction", |at| results![at.sum(128, |[x, ..]| x)]),
    ("lds_widths", |at| {
        let other = at.at(at.id ^ 127);
        let [a, b, c] = other.words();
        let next = if at.id % 128 == 0 { at.words()[1] } else { at.at(other.id + 1).words()[0] };
        let quad = a.wrapping_add(b) ^ c.wrapping_add((other.longs()[0] >> 32) as u32);
        results![quad, a.wrapping_sub(b), a ^ next, a >> 16, c as i8 as i64]
    }),
    ("lds_atomics", |at| {
        results![
            at.sum_by_parity(128, 0),
            at.sum_by_parity(128, 1),
            at.signed_max(128),
            at.among(128).map(|[x, ..]| x as u32 | 64).min().unwrap(),
            at.among(128).fold(0, |all, [x, ..]| all ^ x as u32),
            3 * 128u32,
            at.sum(128, |[x, ..]| x),
            at.sum(128, |[x, ..]| x & 255) as f32,
        ]
    }),
    ("global_atomics", |at| {
        let difference = at.sum(INVOCATIONS, |[x, ..]| x).wrapping_neg();
        let max = at.among(INVOCATIONS).map(|[_, y, _]| y).max().unwrap();
        results![
            at.sum_by_parity(INVOCATIONS, 0),
            at.sum_by_parity(INVOCATIONS, 1),
            at.signed_max(INVOCATIONS),
            at.among(INVOCATIONS).fold(0, |all, [x, y, z]| all | x & y & z & 0xff0),
            difference as u32,
            difference >> 32,
            max as u32,
            max >> 32,
            at.sum(INVOCATIONS, |[x, ..]| x & 255) as f32,
            at.at(255 - at.id).words()[2],
        ]
    }),
    ("global_exchange", |at| results![at.at(at.id ^ 127).words()[0]]),
    ("votes", |at| {
        let lane = at.id % at.wave_size;
        let ballot: u64 = at.among(at.wave_size).enumerate().map(|(lane, [x, ..])| (x & 1) << lane).sum();
        let of_lane = |other| at.at(at.id - lane + other).words();
        results![
            ballot,
            (ballot & ((1 << lane) - 1)).count_ones(),
            of_lane(17)[1],
            if lane >= 5 { of_lane(5)[2] } else { 0 }
        ]
    }),
    ("shuffles", |at| {
        let (id, b, lane) = (at.id, at.words()[1], at.id % 16);
        let from = |id| at.at(id).words()[0];
        let in_row = |other: usize| from(id - lane + other % 16);
        results![
            from(id ^ 3),
            if lane >= 3 { from(id - 3) } else { b },
            if lane < 14 { from(id + 2) } else { 0 },
            if id & 16 == 0 && lane < 8 { in_row(lane + 11) } else { b },
            b.wrapping_add(from(id ^ 9)),
            in_row(7),
            from(id ^ 7),
            in_row(lane + 1),
            from(id ^ 16),
            from(id ^ (at.wave_size - 32)),
            from(id ^ 6),
            from(id & !31 | b as usize & 31),
            from(id & !31 | (id + 31) & 31),
        ]
    }),
    ("buffers", |at| {
        let checked = |offset, len| if offset + len <= 1000 { input_bytes(offset, len) } else { 0 };
        let id = at.id;
        results![
            checked(4 * id, 4),
            checked(4 * id + 8, 4) | checked(4 * id + 12, 4) << 32,
            checked(5 * id, 1),
            if id < 200 { at.words()[0] } else { 0 },
        ]
    }),
    ("matrices", |at| {
        let element = |index: usize, input: usize| at.at(at.id & 128 | index).longs()[input] & 15;
        (0..8).map(|j| (0..16).map(|k| element(at.id % 8 * 16 + k, 0) * element(k * 8 + j, 1)).sum()).collect()
    }),
];
