//! Finds the number below a million that takes the most Collatz steps: `cargo run --example collatz`.

use wavesmith::{Compiler, Error, Module, Options};

const KERNEL: &str = "
    @group(0) @binding(0) var<storage, read_write> steps: array<u32>;

    @compute @workgroup_size(64)
    fn main(@builtin(global_invocation_id) id: vec3u) {
        var count = 0u;
        for (var n = u64(id.x); n > 1; count++) {
            n = select(3 * n + 1, n / 2, n % 2 == 0);
        }
        steps[id.x] = count;
    }";

fn main() -> Result<(), Error> {
    let kernel = Compiler::new().compile(&Module::from_wgsl("collatz.wgsl", KERNEL)?, &Options::new())?;

    let mut steps = vec![0u32; 1_000_000];
    let groups = (steps.len() as u32).div_ceil(kernel.interface().workgroup_size[0]);
    kernel.dispatch([groups, 1, 1]).bind_mut("steps", &mut steps).run()?;

    if let Some((most, start)) = steps.iter().zip(0..).max() {
        println!("{start} takes {most} steps");
    }
    Ok(())
}
