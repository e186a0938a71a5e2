//! `cargo run --release -p wavesmith-bench --example gains -- --help`

fn main() -> anyhow::Result<()> {
    wavesmith_bench::gains::main()
}
