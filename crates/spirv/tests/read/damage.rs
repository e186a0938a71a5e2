//! A damaged module is refused or gives valid IR, and never causes a panic.

use wavesmith_generate::{Random, damage};
use wavesmith_ir::Builder;
use wavesmith_spirv::{Options, describe, read};

use crate::kernel::Kernel;
use crate::{arithmetic, control, floats, images, interface, memory, programs, subgroups};

fn modules() -> Vec<Vec<u32>> {
    let others = [interface::BINDINGS, interface::PUSH, interface::LINES, &programs::program(1), &programs::program(2)];
    let texts = [
        arithmetic::KERNELS,
        control::KERNELS,
        floats::KERNELS,
        memory::KERNELS,
        subgroups::KERNELS,
        &others,
        images::KERNELS,
        &[images::TABLES],
    ];
    texts.concat().into_iter().map(|text| Kernel::new(text).words).collect()
}

#[test]
fn damaged_modules_are_refused_or_valid() {
    let rounds = std::env::var("DAMAGE_ROUNDS").map_or(100, |rounds| rounds.parse().unwrap());
    let modules = modules();
    // The fuzzer starts from them too.
    if let Some(folder) = std::env::var_os("DAMAGE_ORIGINALS").map(std::path::PathBuf::from) {
        for (index, words) in modules.iter().enumerate() {
            let bytes = Vec::from_iter(words.iter().flat_map(|word| word.to_le_bytes()));
            std::fs::write(folder.join(format!("reader-{index}.spv")), bytes).unwrap();
        }
    }
    let opcodes = damage::opcodes(&modules);
    let (mut builder, mut accepted) = (Builder::default(), 0);
    for seed in 0..rounds * modules.len() {
        let words = damage::spirv(&modules[seed % modules.len()], &opcodes, &mut Random(seed as u64));
        if let Ok((function, interface)) = read(&words, &Options::default(), &mut builder) {
            wavesmith_ir::verify(&function).unwrap_or_else(|error| panic!("seed {seed}: {error}\n{function}"));
            let described = describe(&words).unwrap_or_else(|error| panic!("seed {seed}: {error}"));
            assert_eq!(described[0].bindings.len(), interface.bindings.len(), "seed {seed}");
            accepted += 1;
        } else {
            let _ = describe(&words);
        }
    }
    assert!(accepted > rounds * modules.len() / 10, "only {accepted} modules were read to their end");
}

#[test]
fn every_truncation_is_refused() {
    let words = Kernel::new(control::KERNELS[0]).words;
    for length in 0..words.len() {
        assert!(read(&words[..length], &Options::default(), &mut Builder::default()).is_err(), "{length} words");
    }
}
