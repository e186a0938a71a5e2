//! Any input must become machine code, or get an error that is not internal.

use wavesmith::internal::Probes;
use wavesmith::{Bounds, Compiler, Error, ErrorKind, FloatMode, Module, Options, Target};

const TARGETS: [(Target, u32); 7] = [
    (Target::X86_64V3, 8),
    (Target::X86_64V4, 16),
    (Target::Gfx1100, 32),
    (Target::Gfx1102, 64),
    (Target::Gfx1151, 32),
    (Target::Gfx1201, 32),
    (Target::Aarch64Ext, 8),
];

/// Zero stands for the defaults on `x86-64-v3`.
fn options(choice: u8) -> Options {
    let [target, float_mode, liberty, probe] = [0, 2, 4, 6].map(|shift| usize::from(choice >> shift & 3));
    // The last float mode repeats the first, so it stands for the fifth target too.
    let (target, subgroup_size) = TARGETS[if float_mode == 3 { 4 } else { target }];
    let disabled = Vec::from_iter((probe == 1).then(|| "all".to_owned()));
    let options = Options::new()
        .target(target)
        .subgroup_size(subgroup_size)
        .float_mode([FloatMode::Default, FloatMode::Strict, FloatMode::Fast, FloatMode::Default][float_mode])
        .bounds(if liberty == 1 { Bounds::Unchecked } else { Bounds::Checked })
        .probes(Probes { verify: true, disabled, registers: (probe == 2).then_some(1), ..Probes::default() });
    if liberty == 2 { options.keep_listing(true) } else { options }
}

fn judge(error: Error) {
    assert_ne!(error.kind(), ErrorKind::Internal, "{error}");
    assert!(!error.to_string().is_empty(), "the error says nothing");
}

/// Describes the module, and compiles it with the target and options that `choice` stands for.
pub fn survive(module: &Module, choice: u8) {
    if let Err(error) = module.interfaces() {
        judge(error);
    }
    if let Err(error) = Compiler::new().build(module, &options(choice)) {
        judge(error);
    }
}
