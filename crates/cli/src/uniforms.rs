//! Fills uniform buffers from `--set`, and refuses one that lacks something that the kernel reads.

use std::collections::BTreeMap;
use std::ops::Range;

use anyhow::{Context, Result, bail};
use wavesmith::internal::Accesses;
use wavesmith::{BindingKind, Interface, Module, Options, ScalarType};

use crate::arguments::Push;
use crate::array::Array;
use crate::buffers::{Buffer, Buffers};
use crate::npy;

/// For each buffer that `--set` made, its position in the interface and the bytes that have values.
pub type Made = BTreeMap<usize, Vec<Range<u64>>>;

/// Writes each field, on top of the buffer that is bound or else in a new one.
pub fn set(interface: &Interface, buffers: &mut Buffers, fields: &[(String, Push)]) -> Result<Made> {
    let mut made = Made::new();
    for (name, values) in fields {
        let Some(member) = interface.find_member(name)? else { bail!(no_such_field(interface, name)) };
        let binding = &interface.bindings[member.binding];
        if buffers.holding(binding.slot()).is_none() {
            let size = interface.layouts(binding).map(|ty| ty.size()).max().unwrap_or(0);
            let array =
                Array::zeros(npy::dtype(ScalarType::U8), vec![size]).with_context(|| format!("--set {name}"))?;
            buffers.all.push(Buffer { slots: vec![binding.slot()], array });
            made.insert(member.binding, Vec::new());
        }
        let (values, index) = (buffers.values_of(values)?, buffers.holding(binding.slot()).expect("it is bound"));
        member.write(name, &values, &mut buffers.all[index].array.bytes)?;
        made.entry(member.binding).and_modify(|set| set.push(member.bytes()));
    }
    Ok(made)
}

fn no_such_field(interface: &Interface, name: &str) -> String {
    if interface.push_constants.iter().any(|constant| constant.name == name) {
        return format!("`{name}` is a push constant; set it with --push");
    }
    if interface.spec_constants.iter().any(|constant| constant.name.as_deref() == Some(name)) {
        return format!("`{name}` is a specialisation constant; set it with --spec");
    }
    let known = Vec::from_iter(interface.member_names().iter().map(|name| format!("`{name}`")));
    let known = if known.is_empty() { "none".to_owned() } else { known.join(", ") };
    format!("no uniform buffer has a field `{name}`; the kernel has {known}")
}

/// Only a buffer that lacks some of its declaration costs a look at what the kernel reads.
pub fn check(interface: &Interface, buffers: &Buffers, made: &Made, module: &Module, options: &Options) -> Result<()> {
    let mut accesses = None;
    for (index, binding) in interface.used_bindings().iter().enumerate() {
        let held =
            buffers.holding(binding.slot()).filter(|_| binding.kind == BindingKind::Uniform && !binding.is_table);
        let Some(length) = held.map(|held| buffers.all[held].array.bytes.len()) else { continue };
        let whole = 0..length as u64;
        let set = made.get(&index).map_or(std::slice::from_ref(&whole), Vec::as_slice);
        if interface.is_covered(binding, set) {
            continue;
        }
        let accesses = match &accesses {
            Some(accesses) => accesses,
            None => accesses.insert(Accesses::find(module, options)?),
        };
        accesses.check_length(binding, length)?;
        accesses.check_set(interface, binding, set)?;
    }
    Ok(())
}
