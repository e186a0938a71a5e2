//! Damaged input becomes machine code, or gets an error that is not internal.

use std::collections::BTreeMap;

use wavesmith::internal::{Phase, Probes};
use wavesmith::{Bounds, Compiler, ErrorKind, FloatMode, Module, Options, Target};
use wavesmith_generate::{Kernel, Random, damage, seeds};

const ROUNDS: u64 = 400;
const MAX_WORDS: usize = 3000;
const TARGETS: [(Target, u32); 7] = [
    (Target::X86_64V3, 8),
    (Target::X86_64V4, 16),
    (Target::Aarch64Ext, 8),
    (Target::Gfx1100, 32),
    (Target::Gfx1102, 64),
    (Target::Gfx1151, 32),
    (Target::Gfx1201, 32),
];

/// Small generated modules, one with images, and the small `.spv` files under `WAVESMITH_CORPUS`.
fn modules() -> Vec<Vec<u32>> {
    let mut modules: Vec<_> = (0..200).map(|seed| Kernel::new(seed, 8).spirv()).collect();
    #[cfg(feature = "wgsl")]
    {
        let images = Module::from_wgsl("sharpen.wgsl", include_str!("../../../../examples/sharpen.wgsl")).unwrap();
        let words = images.spirv(&Options::new()).unwrap().into_owned();
        assert!(words.len() <= MAX_WORDS);
        modules.extend(vec![words; 10]);
    }
    let mut paths = Vec::from_iter(std::env::var_os("WAVESMITH_CORPUS").iter().flat_map(std::env::split_paths));
    while let Some(path) = paths.pop() {
        if path.is_dir() {
            paths.extend(path.read_dir().unwrap().map(|entry| entry.unwrap().path()));
            paths.sort();
        } else if path.extension().is_some_and(|extension| extension == "spv") {
            modules.push(wavesmith_spirv::words_from_bytes(&std::fs::read(path).unwrap()).unwrap());
        }
    }
    modules.retain(|words| words.len() <= MAX_WORDS);
    modules
}

fn options(random: &mut Random) -> Options {
    let disabled = Vec::from_iter(random.one_in(4).then(|| "all".to_owned()));
    let (target, subgroup_size) = random.pick(&TARGETS);
    Options::new()
        .target(target)
        .subgroup_size(subgroup_size)
        .float_mode(random.pick(&[FloatMode::Strict, FloatMode::Default, FloatMode::Fast]))
        .bounds(random.pick(&[Bounds::Checked, Bounds::Checked, Bounds::Unchecked]))
        .probes(Probes { verify: true, disabled, registers: random.one_in(4).then_some(1), ..Probes::default() })
}

/// `make` gives a module and the contents of its file, which is kept if it shows a fault.
fn survive(extension: &str, mut make: impl FnMut(&mut Random) -> (Module, Vec<u8>)) {
    let (mut compiler, mut faults, mut built) = (Compiler::new(), BTreeMap::new(), 0);
    for seed in seeds(0..ROUNDS) {
        let mut random = Random(seed);
        let ((module, bytes), options) = (make(&mut random), options(&mut random));
        match compiler.build(&module, &options) {
            Ok(_) => built += 1,
            Err(error) if error.kind() == ErrorKind::Internal => {
                let path = format!("{}/damaged-{seed}.{extension}", env!("CARGO_TARGET_TMPDIR"));
                std::fs::write(&path, bytes).unwrap();
                faults.entry(error.message().replace(char::is_numeric, "")).or_insert(format!("{path}: {error}"));
            }
            Err(_) => drop(module.interfaces()),
        }
    }
    assert!(faults.is_empty(), "{}", Vec::from_iter(faults.into_values()).join("\n"));
    let tried = seeds(0..ROUNDS).count();
    eprintln!("{built} of {tried} damaged .{extension} files were compiled");
    assert!(built >= tried / 20, "too few got to the back end");
}

pub fn spirv() {
    let modules = modules();
    let opcodes = damage::opcodes(&modules);
    survive("spv", |random| {
        let words = damage::spirv(&modules[random.below(modules.len() as u32) as usize], &opcodes, random);
        (Module::from_spirv_words(&words[..]), bytemuck::cast_slice(&words).to_vec())
    });
}

pub fn ir() {
    let probes = Probes { stop_after: Some(Phase::Optimise), ..Probes::default() };
    let options = Options::new().target(Target::X86_64V3).probes(probes);
    let modules = modules();
    let mut texts = vec![None; modules.len()];
    survive("ir", |random| {
        let index = random.below(modules.len() as u32) as usize;
        let sound = texts[index].get_or_insert_with(|| {
            let program = Compiler::new().build(&Module::from_spirv_words(&modules[index][..]), &options);
            // With no subgroup size, the text suits every target.
            program.map_or(String::new(), |program| program.ir().unwrap().replace("subgroup 8\n", ""))
        });
        let text = if sound.is_empty() { String::new() } else { damage::text(sound, random) };
        (Module::from_ir("damaged", &text), text.into_bytes())
    });
}
