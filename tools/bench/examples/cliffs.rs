//! `cargo run --release -p wavesmith-bench --example cliffs -- --help`

fn main() -> anyhow::Result<()> {
    wavesmith_bench::cliffs::main()
}
