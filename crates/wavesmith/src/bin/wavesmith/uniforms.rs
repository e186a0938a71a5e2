//! Refuses a uniform buffer that is too short for what the kernel reads, which would read as zeros.

use anyhow::{Result, bail};
use wavesmith::internal::{Phase, Probes};
use wavesmith::{Binding, Compiler, Module, Options};
use wavesmith_ir::{Op, Space};
use wavesmith_opt::Facts;

use crate::declared::Declarations;

/// `short` has each uniform buffer that is shorter than its declaration, with its length.
pub fn check_reads(
    short: &[(&Binding, usize)],
    module: &Module,
    options: &Options,
    declarations: &Declarations,
) -> Result<()> {
    if short.is_empty() {
        return Ok(());
    }
    // Only optimised code is rid of the loads of unused fields, which a copy of the whole struct has.
    let probes = Probes { stop_after: Some(Phase::Optimise), ..Probes::default() };
    let options = options.clone().sanitize(false).probes(probes);
    let (program, record) = Compiler::new().explain(module, &options, <[u32]>::to_vec)?;
    let function = &record.stages.last().expect("reading is a stage").function;
    let (body, facts) = (&function.body, Facts::of(function));
    for (load, inst) in body.iter().filter(|(_, inst)| inst.op == Op::Load) {
        let space = body.region_of(inst).map(|region| &function.regions[region].space);
        let Some(&Space::Buffer { slot, .. }) = space else { continue };
        let slot = program.interface.bindings[slot as usize].slot();
        let Some(&(binding, length)) = short.iter().find(|(binding, _)| binding.slot() == slot) else { continue };
        let offset = facts.offset(load);
        // The constant part of a varying offset leads to the array, and the index may reach all of that.
        let start = offset.min.max((inst.displacement() as i32).max(0) as u64).min(offset.max);
        let field = declarations.field_at(binding, start);
        let size = u64::from(body.accessed_bytes(inst));
        let end = field.as_ref().map_or(0, |field| field.end).clamp(start + size, offset.max + size);
        if end > length as u64 {
            let name = field.filter(|field| !field.name.is_empty()).map(|field| format!(" `{}`", field.name));
            let name = name.unwrap_or_default();
            bail!("the uniform buffer {binding} is too short: it has {length} bytes, and reading{name} needs {end}");
        }
    }
    Ok(())
}
