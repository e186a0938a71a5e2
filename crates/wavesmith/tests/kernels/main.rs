//! Runs every test kernel on every target. `docs/internals/testing.md` says how to add one.

mod harness;

mod cases {
    pub mod accesses;
    pub mod cooperation;
    pub mod declarations;
    pub mod devices;
    pub mod directions;
    pub mod division;
    pub mod float_controls;
    pub mod floats;
    pub mod flow;
    pub mod functions;
    pub mod fusion;
    pub mod integers;
    pub mod interface;
    pub mod narrow_atomics;
    pub mod neighbours;
    pub mod operations;
    pub mod overlap;
    pub mod patterns;
    pub mod pitfalls;
    pub mod products;
    pub mod records;
    pub mod returns;
    pub mod shared_atomics;
    pub mod storage;
    pub mod subgroups;
    pub mod wgsl;
}

fn main() -> std::process::ExitCode {
    use cases::*;
    harness::run([
        ("flow", flow::tests()),
        ("integers", integers::tests()),
        ("floats", floats::tests()),
        ("fusion", fusion::tests()),
        ("division", division::tests()),
        ("float_controls", float_controls::tests()),
        ("neighbours", neighbours::tests()),
        ("narrow_atomics", narrow_atomics::tests()),
        ("declarations", declarations::tests()),
        ("functions", functions::tests()),
        ("storage", storage::tests()),
        ("overlap", overlap::tests()),
        ("patterns", patterns::tests()),
        ("interface", interface::tests()),
        ("cooperation", cooperation::tests()),
        ("returns", returns::tests()),
        ("shared_atomics", shared_atomics::tests()),
        ("directions", directions::tests()),
        ("products", products::tests()),
        ("records", records::tests()),
        ("subgroups", subgroups::tests()),
        ("wgsl", wgsl::tests()),
        ("pitfalls", pitfalls::tests()),
        ("operations", operations::tests()),
        ("accesses", accesses::tests()),
        ("devices", devices::tests()),
    ])
}
