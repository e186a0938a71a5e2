//! Writes kernels that any Vulkan driver with subgroups of 8 must agree on, or that can seed a fuzzer.
//!
//! `export FOLDER` makes a folder there for each seed, with the kernel as SPIR-V and as IR, each binding's bytes before
//! and after as `.npy` files, and a `case.json` that describes the dispatch.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

use wavesmith_generate::{Kernel, Kind, seeds};

fn write_npy(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let header = format!("{{'descr': '|u1', 'fortran_order': False, 'shape': ({},)}}", bytes.len());
    // The data starts at byte 128.
    fs::write(path, [b"\x93NUMPY\x01\x00\x76\x00", format!("{header:117}\n").as_bytes(), bytes].concat())
}

fn export(kernel: &Kernel, folder: &Path) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    fs::write(folder.join("kernel.spv"), Vec::from_iter(kernel.spirv().into_iter().flat_map(u32::to_le_bytes)))?;
    fs::write(folder.join("kernel.ir"), kernel.function.to_string())?;
    let results = kernel.interpret(&kernel.function).map_err(io::Error::other)?;
    let mut lists = [Vec::new(), Vec::new()];
    for (list, (name, buffers)) in lists.iter_mut().zip([("before", &kernel.buffers), ("after", &results)]) {
        for (binding, bytes) in buffers.iter().enumerate() {
            let file = format!("{name}{binding}.npy");
            write_npy(&folder.join(&file), bytes)?;
            list.push(format!(r#"{{"set": 0, "binding": {binding}, "offset": 0, "file": "{file}"}}"#));
        }
    }
    let ([before, after], groups) = (lists.map(|list| list.join(", ")), kernel.groups);
    let push: String = kernel.push.iter().map(|byte| format!("{byte:02x}")).collect();
    let case = format!(
        r#"{{"entry": "main", "groups": {groups:?}, "push": "{push}", "buffers": [{before}], "expect": [{after}]}}"#
    );
    fs::write(folder.join("case.json"), case)
}

fn main() -> io::Result<()> {
    let root = PathBuf::from(env::args_os().nth(1).expect("name a folder"));
    seeds(0..100).try_for_each(|seed| export(&Kernel::of_kind(Kind::Portable, seed, 8), &root.join(seed.to_string())))
}
