//! Runs a case through the Wavesmith library.

use anyhow::Result;
use bytemuck::cast_slice;
use wavesmith::{BindingKind, Compiler, Module, Options, Sampler, Target};

use super::{HostMemory, Outcome, Repeats, Times, best_of, binding_kinds, time_dispatches, timed};
use crate::case::{Case, square_image};

pub struct Settings {
    pub target: Target,
    pub threads: usize,
}

/// The case is made after the compiles, so that the first of them meets an untouched heap.
pub fn measure(spirv: &[u32], settings: &Settings, case: impl FnOnce() -> Case, repeats: Repeats) -> Result<Outcome> {
    let (mut compiler, options) = (Compiler::new(), Options::new().target(settings.target));
    let mut compile = || timed(|| Ok(compiler.compile(&Module::from_spirv_words(spirv), &options)?));
    let (kernel, first_compile) = compile()?;
    let best_compile = best_of(repeats.compiles, || Ok(compile()?.1))?.min(first_compile);

    let case = case();
    let kinds = binding_kinds(kernel.interface(), case.buffers.len());
    let mut memory = HostMemory::new(&case.buffers);
    let (dispatch, buffers) = time_dispatches(&case, &mut memory.buffers(), repeats.dispatches, |buffers| {
        let mut dispatch = kernel.dispatch(case.groups);
        for ((binding, buffer), &kind) in (0u32..).zip(buffers).zip(&kinds) {
            match kind {
                BindingKind::Sampler => dispatch.bind_sampler(binding, Sampler::LINEAR),
                _ if kind.is_buffer() => dispatch.bind_mut(binding, buffer),
                _ => dispatch.bind_image_mut(binding, square_image(buffer), buffer),
            };
        }
        Ok(dispatch.push_bytes(cast_slice(&case.push)).threads(settings.threads).run()?)
    })?;
    Ok(Outcome { times: Times { first_compile, best_compile, dispatch }, buffers })
}
