//! Gives a kernel its buffers and constants and runs it, for `run` and for `explain`.

use std::time::Instant;

use anyhow::{Result, anyhow, ensure};
use wavesmith::internal::Accesses;
use wavesmith::{Dispatch, ErrorKind, Interface, Kernel, Module, Options};

use crate::arguments::{Bounds, Choices, Work};
use crate::buffers::Buffers;
use crate::uniforms;

pub fn load_buffers<'a>(
    interface: &'a Interface,
    module: &Module,
    options: &Options,
    work: &'a Work,
    choices: &'a Choices,
) -> Result<Buffers<'a>> {
    let declares_types = interface.bindings.iter().any(|binding| interface.layout(binding).is_some());
    let accesses = (!declares_types && !work.bind.is_empty()).then(|| Accesses::find(module, options)).transpose()?;
    let mut buffers = Buffers::load(interface, accesses.as_ref(), &work.bind, choices)?;
    let made = uniforms::set(interface, &mut buffers, &work.set)?;
    uniforms::check(interface, &buffers, &made, module, options)?;
    Ok(buffers)
}

/// The dispatch, and when its binding began.
pub fn prepare<'a>(kernel: &'a Kernel, buffers: &'a mut Buffers, work: &Work) -> Result<(Dispatch<'a>, Instant)> {
    let interface = kernel.interface();
    let pushes = work.push.iter().map(|(name, push)| {
        let is_pushed = interface.push_constants.iter().any(|constant| constant.name == *name);
        let is_field = !is_pushed && !matches!(interface.find_member(name), Ok(None));
        ensure!(!is_field, "`{name}` is a field of a uniform buffer; set it with --set");
        Ok((name, buffers.values_of(push)?))
    });
    let pushes = pushes.collect::<Result<Vec<_>>>()?;
    let began = Instant::now();
    let mut dispatch = kernel.dispatch(work.groups());
    for buffer in &mut buffers.all {
        let views = buffer.slots.iter().map(|&slot| (slot, buffers.images.get(&slot).map(|&layout| layout.into())));
        dispatch.bind_views(views, &mut buffer.array.bytes);
    }
    for &(slot, sampler) in &buffers.samplers {
        dispatch.bind_sampler(slot, sampler);
    }
    dispatch.push_bytes(work.push_bytes.as_deref().unwrap_or_default());
    for (name, values) in &pushes {
        dispatch.push_values(name, values.iter().copied());
    }
    if let Some(deadline) = work.timeout.and_then(|limit| began.checked_add(limit)) {
        dispatch.deadline(deadline);
    }
    Ok((dispatch, began))
}

pub fn run(dispatch: &mut Dispatch, kernel: &Kernel, bounds: Bounds, work: &Work) -> Result<()> {
    let outcome = match bounds {
        Bounds::Checked => {
            let addresses = kernel.interface().uses_device_addresses;
            ensure!(
                !addresses,
                "the kernel uses device addresses, which nothing confines; --bounds unchecked allows that"
            );
            dispatch.run()
        }
        // SAFETY: with this flag the user vouches for the kernel, as for any program of theirs.
        #[allow(unsafe_code)]
        Bounds::Unchecked => unsafe { dispatch.run_unchecked() },
    };
    outcome.map_err(|error| failure(error, work))
}

/// Puts a dispatch's error in the command's terms.
pub fn failure(error: wavesmith::Error, work: &Work) -> anyhow::Error {
    match work.timeout.filter(|_| error.kind() == ErrorKind::TimedOut) {
        Some(limit) => anyhow!("the dispatch did not finish within the --timeout of {} s", limit.as_secs_f64()),
        None => error.into(),
    }
}
