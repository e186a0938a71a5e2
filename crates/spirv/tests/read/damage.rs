//! A damaged module is refused or gives valid IR, and never causes a panic.

use wavesmith_ir::Builder;
use wavesmith_spirv::{Options, describe, read};

use crate::kernel::Kernel;
use crate::{Random, arithmetic, control, floats, interface, memory, programs, subgroups};

fn modules() -> Vec<Vec<u32>> {
    let others = [interface::BINDINGS, interface::PUSH, interface::LINES, &programs::program(1), &programs::program(2)];
    let texts = [arithmetic::KERNELS, control::KERNELS, floats::KERNELS, memory::KERNELS, subgroups::KERNELS, &others];
    texts.concat().into_iter().map(|text| Kernel::new(text).words).collect()
}

fn split(words: &[u32]) -> Vec<Vec<u32>> {
    let mut rest = &words[5..];
    std::iter::from_fn(|| Some(rest.split_off(..*rest.first()? as usize >> 16)?.to_vec())).collect()
}

/// Most changes keep the instructions' lengths right, so that the reader gets far.
fn damage(words: &[u32], opcodes: &[u32], random: &mut Random) -> Vec<u32> {
    let mut all = split(words);
    for _ in 0..1 + random.below(4) / 2 {
        let (at, other) = (random.below(all.len()), random.below(all.len()));
        let position = 1 + random.below(all[at].len());
        let like = all.iter().cycle().skip(other).find(|inst| inst[0] == all[at][0]).unwrap();
        let new = match random.below(6) {
            0 => [0, 1, 2, 3, 4, 8, 12, 64, 65, 1 << 16, 1 << 31, u32::MAX][random.below(12)],
            1 | 2 => like.get(position).copied().unwrap_or(0),
            _ => random.below(words[3] as usize) as u32,
        };
        match random.below(12) {
            0 => drop(all.remove(at)),
            1 => all.swap(at, other),
            2 => all.insert(at, all[other].clone()),
            3 => all[at].truncate(position),
            4 => all[at].insert(position, new),
            5 | 6 => all[at][0] = opcodes[random.below(opcodes.len())],
            _ => drop(all[at].get_mut(position).map(|word| *word = new)),
        }
    }
    for inst in &mut all {
        inst[0] = (inst.len() as u32) << 16 | inst[0] & 0xffff;
    }
    let mut damaged = [&words[..5], &all.concat()].concat();
    if random.below(16) == 0 {
        let at = random.below(damaged.len());
        damaged[at] ^= 1 << random.below(32);
    }
    damaged
}

#[test]
fn damaged_modules_are_refused_or_valid() {
    let rounds = std::env::var("DAMAGE_ROUNDS").map_or(100, |rounds| rounds.parse().unwrap());
    let modules = modules();
    let mut opcodes: Vec<u32> = modules.iter().flat_map(|words| split(words)).map(|inst| inst[0] & 0xffff).collect();
    opcodes.sort_unstable();
    opcodes.dedup();
    let (mut builder, mut accepted) = (Builder::default(), 0);
    for seed in 0..rounds * modules.len() {
        let words = damage(&modules[seed % modules.len()], &opcodes, &mut Random(seed as u64));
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
