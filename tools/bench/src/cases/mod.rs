//! The table of kernels, and for each one its inputs and its reference.

mod algebra;
mod images;
mod integers;
mod simulation;

use anyhow::{Result, ensure};

use crate::case::{Case, Random};

/// A kernel in the `kernels` folder, with a way to make its case.
#[derive(Clone, Copy)]
pub struct Benchmark {
    pub name: &'static str,
    pub language: Language,
    pub source: &'static str,
    make: fn(&mut Random, Size) -> Case,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Language {
    Glsl,
    Wgsl,
}

#[derive(Clone, Copy)]
pub enum Size {
    /// For tests.
    Tiny,
    /// For counting instructions.
    Small,
    /// For timing.
    Full,
}

impl Size {
    fn pick<T>(self, tiny: T, small: T, full: T) -> T {
        match self {
            Size::Tiny => tiny,
            Size::Small => small,
            Size::Full => full,
        }
    }
}

impl Benchmark {
    pub fn file_name(&self) -> String {
        format!("{}.{}", self.name, if self.language == Language::Glsl { "comp" } else { "wgsl" })
    }

    /// The same in every process.
    pub fn case(&self, size: Size) -> Case {
        (self.make)(&mut Random::default(), size)
    }
}

macro_rules! benchmark {
    ($language:ident, $extension:literal, $module:ident::$name:ident) => {
        Benchmark {
            name: stringify!($name),
            language: Language::$language,
            source: include_str!(concat!("../../kernels/", stringify!($name), $extension)),
            make: $module::$name,
        }
    };
}

macro_rules! glsl {
    ($module:ident::$name:ident) => {
        benchmark!(Glsl, ".comp", $module::$name)
    };
}

macro_rules! wgsl {
    ($module:ident::$name:ident) => {
        benchmark!(Wgsl, ".wgsl", $module::$name)
    };
}

const BENCHMARKS: &[Benchmark] = &[
    glsl!(simulation::black_scholes),
    glsl!(images::blend),
    glsl!(integers::chacha),
    glsl!(images::convolve),
    glsl!(integers::csv),
    glsl!(integers::histogram),
    glsl!(images::mandelbrot),
    glsl!(algebra::matmul_blocked),
    glsl!(algebra::matmul_tiled),
    glsl!(algebra::matvec_q8),
    glsl!(simulation::nbody),
    glsl!(integers::reduce),
    glsl!(algebra::saxpy),
    glsl!(integers::scan),
    glsl!(algebra::spmv),
    wgsl!(algebra::attention),
    wgsl!(integers::binary_search),
    wgsl!(integers::bitonic),
    wgsl!(integers::blelloch),
    wgsl!(images::blur),
    wgsl!(simulation::boids),
    wgsl!(images::brighten),
    wgsl!(integers::collatz),
    wgsl!(integers::compact),
    wgsl!(algebra::dot),
    wgsl!(algebra::fft),
    wgsl!(integers::hash),
    wgsl!(simulation::heat),
    wgsl!(integers::histogram_global),
    wgsl!(images::image_blur),
    wgsl!(images::image_rescale),
    wgsl!(algebra::layer_norm),
    wgsl!(simulation::life),
    wgsl!(algebra::matmul_naive),
    wgsl!(simulation::particles),
    wgsl!(images::ray_march),
    wgsl!(images::sobel),
    wgsl!(algebra::softmax),
    wgsl!(algebra::transpose),
    wgsl!(simulation::tree_walk),
];

/// Measures the cost of a dispatch, and counts in no mean.
pub const ONE_WORKGROUP: Benchmark = wgsl!(integers::one_workgroup);

pub fn all() -> impl Iterator<Item = &'static Benchmark> {
    BENCHMARKS.iter().chain([&ONE_WORKGROUP])
}

/// The kernels whose file names contain one of `filters`, or all if there are no filters.
pub fn matching(filters: &[String]) -> Result<Vec<&'static Benchmark>> {
    let matches = |benchmark: &Benchmark, filter: &String| benchmark.file_name().contains(filter);
    for filter in filters {
        let names = || Vec::from_iter(all().map(Benchmark::file_name)).join(", ");
        ensure!(all().any(|each| matches(each, filter)), "`{filter}` matches none of {}", names());
    }
    Ok(all().filter(|each| filters.is_empty() || filters.iter().any(|filter| matches(each, filter))).collect())
}

/// Each `(x, y)` of a grid, row by row.
fn grid(width: usize, height: usize) -> impl Iterator<Item = (usize, usize)> + Clone {
    (0..height).flat_map(move |y| (0..width).map(move |x| (x, y)))
}

fn length<const N: usize>(vector: [f32; N]) -> f32 {
    vector.iter().map(|x| x * x).sum::<f32>().sqrt()
}
