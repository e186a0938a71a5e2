//! The front end by itself. What its SPIR-V computes is tested with the other kernels, in `wavesmith`.

mod constants;
mod damage;
mod errors;
mod limits;
mod output;
mod validator;

use wavesmith_wgsl::{Error, Module, Source};

/// Every part of the language that a compute shader can use.
const TOUR: &str = include_str!("tour.wgsl");

/// The SPIR-V of each entry point.
fn translate(text: &str) -> Result<Vec<Vec<u32>>, Error> {
    let module = Module::parse(text)?;
    (0..module.entry_points().count())
        .map(|entry| module.to_spirv(entry, &[], Source { file: "test.wgsl", text }))
        .collect()
}

/// Makes a kernel of what follows `---`, or else of all the text.
fn kernel(text: &str) -> String {
    let (declarations, body) = text.split_once("---").unwrap_or(("", text));
    format!("{declarations}\n@compute @workgroup_size(1) fn main() {{\n{body}\n}}")
}
