//! `cargo run --release --example bench -- --help`

fn main() -> anyhow::Result<()> {
    wavesmith_bench::main()
}
