//! `cargo run --release -p wavesmith-bench --example wgsl -- --help`

use peak_alloc::PeakAlloc;

#[global_allocator]
static HEAP: PeakAlloc = PeakAlloc;

fn main() -> anyhow::Result<()> {
    wavesmith_bench::wgsl::main(&HEAP)
}
