//! `wavesmith info`.

use std::io::{self, Write};

use anyhow::{Result, ensure};
use wavesmith::{BindingKind, Interface, Module};

use crate::arguments::Input;
use crate::compile::Loaded;
use crate::output;

pub fn info(input: &Input) -> Result<()> {
    let interfaces = Loaded::read(input)?.with_module(Module::interfaces)?;
    ensure!(!interfaces.is_empty(), "{} has no compute entry point", input.kernel.display());
    output::print(|to| Ok(interfaces.iter().try_for_each(|interface| describe(interface, to))?))
}

fn describe(interface: &Interface, to: &mut dyn Write) -> io::Result<()> {
    let [x, y, z] = interface.workgroup_size;
    writeln!(to, "entry point {}\n  workgroup size {x} x {y} x {z}", interface.entry)?;
    if interface.uses_device_addresses {
        writeln!(to, "  uses device addresses")?;
    }
    let bindings = interface.bindings.iter().map(|binding| {
        let kind = if binding.kind == BindingKind::Uniform { "uniform" } else { "storage" };
        let access = match (binding.used, binding.written) {
            (false, _) => "unused",
            (true, false) => "read-only",
            (true, true) => "writable",
        };
        [binding.slot().to_string(), binding.names.join(", "), kind.to_owned(), access.to_owned()]
    });
    table("bindings", bindings, to)?;
    let push_constants = interface.push_constants.iter().map(|constant| {
        let (ty, count) = (constant.ty, constant.offsets.len());
        let offset = format!("offset {}", constant.offsets.first().unwrap_or(&0));
        [constant.name.clone(), if count == 1 { ty.to_string() } else { format!("{count} x {ty}") }, offset]
    });
    table(&format!("push constants, {} bytes", interface.push_size), push_constants, to)?;
    let spec_constants = interface.spec_constants.iter().map(|constant| {
        [
            constant.id.map_or(String::new(), |id| id.to_string()),
            constant.name.clone().unwrap_or_default(),
            constant.ty.to_string(),
            constant.default.map_or("no constant default".to_owned(), |value| format!("default {value}")),
        ]
    });
    table("specialisation constants", spec_constants, to)
}

/// Writes nothing if there are no rows, and leaves out empty columns.
fn table<const N: usize>(title: &str, rows: impl Iterator<Item = [String; N]>, to: &mut dyn Write) -> io::Result<()> {
    let rows = Vec::from_iter(rows);
    if !rows.is_empty() {
        writeln!(to, "  {title}")?;
    }
    let widths: [usize; N] =
        std::array::from_fn(|column| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0));
    rows.iter().try_for_each(|row| {
        let cells =
            row.iter().zip(widths).filter(|&(_, width)| width != 0).map(|(cell, width)| format!("{cell:width$}  "));
        writeln!(to, "    {}", String::from_iter(cells).trim_end())
    })
}
