//! How a kernel accesses its buffers, as its IR shows.

use anyhow::Result;
use wavesmith::internal::{Phase, Probes};
use wavesmith::{Compiler, Module, Options, ScalarType, Slot};
use wavesmith_ir::Space;
use wavesmith_opt::Facts;

pub struct Access {
    pub slot: Slot<'static>,
    /// The IR's integers have no sign, and count as signed.
    pub ty: ScalarType,
    /// The offset, or the constant part of one that varies.
    pub start: u64,
    /// The highest offset that it may have.
    pub last_start: u64,
}

/// Compiles the kernel again. Only optimised code is rid of the loads of unused fields, which a copy of a struct has.
pub fn find(module: &Module, options: &Options) -> Result<Vec<Access>> {
    let probes = Probes { stop_after: Some(Phase::Optimise), ..Probes::default() };
    let options = options.clone().sanitize(false).probes(probes);
    let (program, record) = Compiler::new().explain(module, &options, <[u32]>::to_vec)?;
    let function = &record.stages.last().expect("reading is a stage").function;
    let (body, facts) = (&function.body, Facts::of(function));
    let accesses = body.iter().filter(|(_, inst)| inst.op.is_access()).filter_map(|(at, inst)| {
        let Space::Buffer { slot, .. } = function.regions[body.region_of(inst)?].space else { return None };
        let (offset, displacement) = (facts.offset(at), (inst.displacement() as i32).max(0) as u64);
        Some(Access {
            slot: program.interface.bindings[slot as usize].slot(),
            ty: inst.width().stored_ty(body.accessed_ty(inst)).name().parse().ok()?,
            start: offset.min.max(displacement).min(offset.max),
            last_start: offset.max,
        })
    });
    Ok(accesses.collect())
}
