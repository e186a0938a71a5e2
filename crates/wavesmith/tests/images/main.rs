//! Images, samplers and tables of descriptors on every target, against references in plain Rust.

mod binding;
#[path = "../kernels/harness/emulation.rs"]
mod emulation;
mod formats;
#[path = "../kernels/harness/guarded.rs"]
mod guarded;
mod reference;
mod rescaling;
mod sampling;
mod sanitizer;
mod tables;

use wavesmith::internal::{Phase, Probes};
use wavesmith::{Compiler, Format, ImageLayout, Kernel, Module, Options, Target};

/// Every way to run a kernel that this processor has.
fn engines() -> Vec<Options> {
    let probes = Probes { verify: true, ..Probes::default() };
    let cpus = [Target::Interpreter, Target::X86_64V3, Target::X86_64V4, Target::Aarch64Base, Target::Aarch64Ext];
    let targets = cpus.into_iter().chain([Target::Gfx1100, Target::Gfx1151]);
    let available = targets.filter(|&target| emulation::can_run(target));
    let mut engines = Vec::from_iter(available.map(|target| emulation::options_for(target).probes(probes.clone())));
    engines.push(Options::new().target(Target::Gfx1201).subgroup_size(64).probes(probes.clone()));
    engines.push(Options::new().target(Target::X86_64V4).probes(Probes { stop_after: Some(Phase::Lower), ..probes }));
    engines
}

#[track_caller]
fn compile(source: &str, options: &Options) -> Kernel {
    let module = Module::from_wgsl("test.wgsl", source).unwrap_or_else(|error| panic!("{error}\n{source}"));
    Compiler::new().compile(&module, options).unwrap_or_else(|error| panic!("{error}\n{source}"))
}

/// A seeded stream of numbers.
struct Random(u64);

impl Random {
    fn word(&mut self) -> u32 {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 32) as u32
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.word() as usize % choices.len()]
    }

    fn between(&mut self, least: f32, most: f32) -> f32 {
        least + (most - least) * (self.word() >> 8) as f32 / (1 << 24) as f32
    }

    fn bytes(&mut self, count: u64) -> Vec<u8> {
        Vec::from_iter((0..count).map(|_| self.word() as u8))
    }

    /// An image whose components are from 0 to 1, or small integers.
    fn image(&mut self, layout: ImageLayout) -> Vec<u8> {
        let (format, mut bytes) = (layout.format, vec![0; layout.bytes() as usize]);
        for texel in bytes.chunks_mut(format.bytes() as usize) {
            let mut component =
                || if format.is_integer() { self.word() % 100 } else { self.between(0.0, 1.0).to_bits() };
            format.encode([(); 4].map(|()| component()), texel);
        }
        bytes
    }
}

/// What WGSL calls a format's components.
fn scalar(format: Format) -> &'static str {
    ["f32", "i32", "u32"][format.sample_type() as usize]
}
