//! `cargo run --release -p wavesmith-bench --example bench -- --help`

fn main() -> anyhow::Result<()> {
    wavesmith_bench::main()
}
