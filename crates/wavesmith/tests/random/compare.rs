//! Compares one kernel, as SPIR-V, with the interpreter on every target.

#![allow(unsafe_code)]

use std::fmt;

use wavesmith::internal::Probes;
use wavesmith::{Compiler, FloatMode, Module, Options, Target};
use wavesmith_generate::{ADDRESS_SLOT, ADDRESSED_SLOT, Buffers, Kernel, Kind, Random, UNIFORM_BINDING};

use crate::emulation;

pub const TARGETS: [(Target, u32); 13] = [
    (Target::X86_64V3, 8),
    (Target::Aarch64Ext, 8),
    (Target::X86_64V4, 16),
    (Target::Aarch64Base, 16),
    (Target::Aarch64Ext, 32),
    (Target::X86_64V3, 32),
    (Target::X86_64V4, 32),
    (Target::Gfx1100, 32),
    (Target::Gfx1151, 32),
    (Target::Gfx1201, 32),
    (Target::Gfx1100, 64),
    (Target::Gfx1151, 64),
    (Target::Gfx1201, 64),
];

/// What lies between the buffers, so that an access just outside one shows.
const FILLER: u8 = 0xcd;
const GAP_BYTES: usize = 256;

/// A target, with whole or with cut register files.
#[derive(Clone, Copy)]
pub struct Configuration(pub usize);

impl Configuration {
    pub fn all() -> impl Iterator<Item = Configuration> {
        (0..2 * TARGETS.len()).map(Configuration)
    }

    /// Those that this processor runs.
    pub fn available() -> Vec<Configuration> {
        Configuration::all().filter(|one| one.is_available()).collect()
    }

    pub fn is_available(self) -> bool {
        emulation::can_run(TARGETS[self.0 / 2].0)
    }

    pub fn lanes(self) -> u32 {
        TARGETS[self.0 / 2].1
    }

    fn is_cut(self) -> bool {
        self.0 % 2 == 1
    }

    fn options(self, seed: u64) -> Options {
        // Mostly each file's minimum.
        let registers = self.is_cut().then(|| Random(seed.rotate_left(32)).pick(&[1, 1, 1, 12, 20]));
        let probes = Probes {
            verify: true,
            registers,
            tailors_at_once: seed % 4 == 3,
            long_branches: seed % 3 == 2,
            ..Probes::default()
        };
        let (target, lanes) = TARGETS[self.0 / 2];
        emulation::options_for(target).subgroup_size(lanes).float_mode(FloatMode::Strict).probes(probes)
    }
}

impl fmt::Display for Configuration {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (target, lanes) = TARGETS[self.0 / 2];
        write!(f, "{target} with {lanes} lanes and {} register files", if self.is_cut() { "cut" } else { "whole" })
    }
}

/// Compiles `module`, and runs it on the kernel's inputs.
pub fn run(compiler: &mut Compiler, options: &Options, module: &Module, kernel: &Kernel) -> Result<Buffers, String> {
    let compiled = compiler.compile(module, options).map_err(|why| why.to_string())?;
    let room = |bytes: &Vec<u8>| bytes.len().next_multiple_of(8) + GAP_BYTES;
    let mut words =
        vec![u64::from_ne_bytes([FILLER; 8]); (GAP_BYTES + kernel.buffers.iter().map(room).sum::<usize>()) / 8];
    let (gap, mut rest) = bytemuck::cast_slice_mut::<u64, u8>(&mut words).split_at_mut(GAP_BYTES);
    let (mut buffers, mut gaps) = (Vec::new(), vec![gap]);
    for bytes in &kernel.buffers {
        let (buffer, gap) = rest.split_off_mut(..room(bytes)).unwrap().split_at_mut(bytes.len());
        buffer.copy_from_slice(bytes);
        buffers.push(buffer);
        gaps.push(gap);
    }
    let extents = Vec::from_iter(buffers.iter_mut().map(|buffer| (buffer.as_mut_ptr(), buffer.len())));
    let address = extents.get(ADDRESSED_SLOT).map(|(start, _)| (start.expose_provenance() as u64).to_le_bytes());
    let own = extents.iter().copied().enumerate().take(ADDRESSED_SLOT);
    let views = kernel.views.iter().map(|view| {
        let (start, bytes) = extents[view.viewed_slot];
        (view.slot, (start.wrapping_add(view.start as usize), bytes - view.start as usize))
    });

    let (mut dispatch, interface) = (compiled.dispatch(kernel.groups), compiled.interface());
    if let Some(&(start, bytes)) = extents.get(ADDRESSED_SLOT) {
        // SAFETY: as for those that are bound.
        unsafe { dispatch.reach_raw(start, bytes) };
    }
    for (slot, (start, bytes)) in own.chain(views) {
        let Some(index) = interface.find_binding(slot as u32).unwrap().filter(|&at| interface.bindings[at].used) else {
            continue;
        };
        match &address {
            Some(address) if slot == ADDRESS_SLOT => dispatch.bind(slot as u32, address),
            // SAFETY: the bytes are in `words`, which nothing else touches until the dispatch is dropped.
            _ => unsafe { dispatch.bind_raw(index, start, bytes) },
        };
    }
    if interface.find_binding(UNIFORM_BINDING).unwrap().is_some() {
        dispatch.bind(UNIFORM_BINDING, &kernel.push);
    }
    // SAFETY: bounds are checked, and the generator keeps device addresses within the buffer that is not bound.
    unsafe { dispatch.push_bytes(&kernel.push).threads(1).run_unchecked() }.map_err(|why| why.to_string())?;
    drop(dispatch);
    match gaps.concat().iter().all(|&byte| byte == FILLER) {
        true => Ok(buffers.iter().map(|bytes| bytes.to_vec()).collect()),
        false => Err("the kernel wrote outside its buffers".into()),
    }
}

/// Checks the kernel of a seed, less the `skipped` statements. The reference is the generator's own IR, which has been
/// through neither the reader nor any pass.
pub fn compare(compiler: &mut Compiler, seed: u64, skipped: &[u64], all: &[Configuration]) -> Result<(), String> {
    let mut previous: Option<(Kernel, Module)> = None;
    for alike in all.chunk_by(|a, b| a.lanes() == b.lanes()) {
        let (kernel, module) = match previous.take() {
            Some((mut kernel, module)) if !kernel.notes.depends_on_subgroup_size => {
                kernel.function.subgroup_size = alike[0].lanes();
                (kernel, module)
            }
            _ => {
                let kernel = Kernel::without(Kind::Any, seed, alike[0].lanes(), skipped);
                let module = Module::from_spirv_words(kernel.spirv());
                (kernel, module)
            }
        };
        let expected = kernel.interpret(&kernel.function).map_err(|why| format!("the generator is at fault: {why}"))?;
        for configuration in alike {
            let found = run(compiler, &configuration.options(seed), &module, &kernel)?;
            kernel.difference(&expected, &found).map_or(Ok(()), Err)?;
        }
        previous = Some((kernel, module));
    }
    Ok(())
}
