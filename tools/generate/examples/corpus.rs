//! `corpus FOLDER` writes small kernels there as SPIR-V, for a fuzzer to start from.

use std::path::PathBuf;
use std::{env, fs, io};

use wavesmith_generate::{Kernel, seeds};

const MAX_WORDS: usize = 2048;

fn main() -> io::Result<()> {
    let folder = PathBuf::from(env::args_os().nth(1).expect("name a folder"));
    for seed in seeds(0..600) {
        let words = Kernel::new(seed, 8).spirv();
        if words.len() <= MAX_WORDS {
            let bytes = Vec::from_iter(words.into_iter().flat_map(u32::to_le_bytes));
            fs::write(folder.join(format!("generated-{seed}.spv")), bytes)?;
        }
    }
    Ok(())
}
