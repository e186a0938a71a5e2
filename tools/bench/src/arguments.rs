//! The command line.

use std::path::PathBuf;

use clap::{ArgGroup, Parser, ValueEnum, value_parser};
use wavesmith::Target;

/// Times Wavesmith on a set of kernels, and prints Markdown tables. A result must be right for its time to count.
#[derive(Parser)]
#[command(name = "bench", group = ArgGroup::new("peers").multiple(true))]
pub struct Arguments {
    /// Runs only the kernels whose file names contain one of these, such as `matmul` or `.wgsl`
    #[arg(value_name = "FILTER")]
    pub filters: Vec<String>,
    /// A target that this processor runs; ISPC's target follows it
    #[arg(long, default_value_t)]
    pub target: Target,
    /// Threads for Wavesmith and lavapipe; 0 is one for each core
    #[arg(long, default_value_t = 0)]
    pub threads: usize,
    /// Compares with the first Vulkan device, whose driver VK_DRIVER_FILES can choose
    #[arg(long, group = "peers")]
    pub vulkan: bool,
    /// Compares with the kernels' ISPC twins, on one thread; needs ispc and cc
    #[arg(long, group = "peers")]
    pub ispc: bool,
    /// Compares two threads with one
    #[arg(long)]
    pub scaling: bool,
    /// Draws the ratios to Vulkan and ISPC
    #[arg(long, value_name = "FILE.svg", requires = "peers")]
    pub chart: Option<PathBuf>,
    /// How many fresh processes each contender gets for each kernel
    #[arg(long, default_value_t = 3, value_parser = value_parser!(u32).range(1..))]
    pub rounds: u32,
    /// How many dispatches each process times
    #[arg(long, default_value_t = 7, value_parser = value_parser!(u32).range(1..))]
    pub repeat: u32,

    /// Makes this process measure the kernel that the one filter names
    #[arg(long, hide = true)]
    pub worker: Option<Engine>,
    /// A worker's SPIR-V, or its library of ISPC twins
    #[arg(long, hide = true)]
    pub code: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Engine {
    Wavesmith,
    Vulkan,
    Ispc,
}
