//! The table of kernels that have two spellings, and how each is dispatched.

use crate::case::{Random, Words};

/// The elements of the input, which is binding 0.
pub const COUNT: usize = 1 << 17;

/// A kernel in `kernels/cliffs`. It leaves the same in binding 1 with the macro `AWKWARD` as without it.
#[derive(Clone, Copy)]
pub struct Pair {
    pub name: &'static str,
    pub source: &'static str,
    pub input: Input,
    /// For the plain spelling, and for the awkward one.
    pub groups: [[u32; 3]; 2],
    pub push: [&'static [u32]; 2],
    /// The awkward spelling takes the addresses of bindings 0 and 1 after its push constants. Neither checks bounds.
    pub has_addresses: bool,
    /// The awkward spelling may take this many times as long as the plain one.
    pub most_ratio: f64,
}

#[derive(Clone, Copy)]
pub enum Input {
    Words,
    /// Below 8.
    Small,
    /// The same as floats, whose sums are exact in any order.
    Floats,
}

impl Input {
    pub fn words(self) -> Words {
        let convert = |word: u32| match self {
            Input::Words => word,
            Input::Small => word % 8,
            Input::Floats => ((word % 8) as f32).to_bits(),
        };
        Random::default().words(COUNT).into_iter().map(convert).collect()
    }
}

macro_rules! pair {
    ($name:ident, $input:ident, $groups:expr) => {
        Pair {
            name: stringify!($name),
            source: include_str!(concat!("../../kernels/cliffs/", stringify!($name), ".comp")),
            input: Input::$input,
            groups: [$groups; 2],
            push: [&[]; 2],
            has_addresses: false,
            most_ratio: 3.0,
        }
    };
}

pub const PAIRS: &[Pair] = &[
    Pair { push: [&[256], &[256, 0]], has_addresses: true, ..pair!(addresses, Floats, [16, 4, 1]) },
    Pair { push: [&[131_001], &[131_001, 0]], has_addresses: true, ..pair!(address_sums, Floats, [2048, 1, 1]) },
    Pair { groups: [[65535, 1, 1], [1, 65535, 1]], ..pair!(groups_along_y, Floats, [1; 3]) },
    Pair { groups: [[4, 8, 1], [8, 4, 1]], ..pair!(x_picks_rows, Floats, [1; 3]) },
    pair!(bytes, Words, [512, 1, 1]),
    // AVX2 has no masked store of bytes, and those of other lanes may be another thread's, so each goes by itself.
    Pair { most_ratio: 4.0, ..pair!(masked_bytes, Words, [512, 1, 1]) },
    pair!(records, Small, [129, 1, 1]),
    Pair { push: [&[256]; 2], ..pair!(row_sums, Small, [512, 1, 1]) },
    pair!(float_sum, Floats, [512, 1, 1]),
    pair!(exchange_sum, Floats, [2048, 1, 1]),
    Pair { push: [&[COUNT as u32]; 2], ..pair!(early_return, Floats, [512, 1, 1]) },
    pair!(allocator, Small, [16, 1, 1]),
    pair!(switch, Floats, [128, 1, 1]),
    pair!(marching, Floats, [128, 1, 1]),
    pair!(sparse_loop, Small, [128, 1, 1]),
    Pair { push: [&[1000, 24], &[1000, 0, 24, 0]], ..pair!(wide_index, Floats, [512, 1, 1]) },
];
