//! Writes kernels that any Vulkan driver with subgroups of 8 must agree on, or that can seed a fuzzer.
//!
//! `export FOLDER` makes a folder there for each seed, with the kernel as SPIR-V and as IR, the group counts, the push
//! constants, and each binding's contents before and after.

use std::path::PathBuf;
use std::{env, fs, io};

use wavesmith_generate::{Kernel, Kind, seeds};

fn main() -> io::Result<()> {
    let root = PathBuf::from(env::args_os().nth(1).expect("name a folder"));
    for seed in seeds(0..100) {
        let (kernel, folder) = (Kernel::of_kind(Kind::Portable, seed, 8), root.join(seed.to_string()));
        fs::create_dir_all(&folder)?;
        fs::write(folder.join("kernel.spv"), Vec::from_iter(kernel.spirv().into_iter().flat_map(u32::to_le_bytes)))?;
        fs::write(folder.join("kernel.ir"), kernel.function.to_string())?;
        fs::write(folder.join("groups.json"), format!("{:?}", kernel.groups))?;
        fs::write(folder.join("push.bin"), &kernel.push)?;
        let results = kernel.interpret(&kernel.function).map_err(io::Error::other)?;
        for (binding, (before, after)) in kernel.buffers.iter().zip(results).enumerate() {
            fs::write(folder.join(format!("before{binding}.bin")), before)?;
            fs::write(folder.join(format!("after{binding}.bin")), after)?;
        }
    }
    Ok(())
}
