//! Refuses a uniform buffer that is too short for what the kernel reads, which would read as zeros.

use anyhow::{Result, bail};
use wavesmith::{Binding, Module, Options};

use crate::accesses::{self, Access};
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
    for Access { slot, ty, start, last_start } in accesses::find(module, options)? {
        let Some(&(binding, length)) = short.iter().find(|(binding, _)| binding.slot() == slot) else { continue };
        // The constant part of a varying offset leads to the array, and the index may reach all of that.
        let (field, size) = (declarations.field_at(binding, start), ty.size() as u64);
        let end = field.as_ref().map_or(0, |field| field.end).clamp(start + size, last_start + size);
        if end > length as u64 {
            let name = field.filter(|field| !field.name.is_empty()).map(|field| format!(" `{}`", field.name));
            let name = name.unwrap_or_default();
            bail!("the uniform buffer {binding} is too short: it has {length} bytes, and reading{name} needs {end}");
        }
    }
    Ok(())
}
