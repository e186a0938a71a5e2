//! `wavesmith info`.

use std::io::{self, Write};

use anyhow::{Result, ensure};
use serde_json::json;
use wavesmith::{DataType, Interface, Module};
use wavesmith_explain::json;

use crate::arguments::Info;
use crate::output;
use crate::source::Loaded;

pub fn info(Info { json, input }: &Info) -> Result<()> {
    let mut interfaces = Loaded::read(input)?.with_module(Module::interfaces)?;
    interfaces.retain(|interface| input.entry.as_ref().is_none_or(|entry| *entry == interface.entry));
    let named = input.entry.as_ref().map_or(String::new(), |entry| format!(" `{entry}`"));
    ensure!(!interfaces.is_empty(), "{} has no compute entry point{named}", input.name());
    if *json {
        let report = json!({"entry_points": Vec::from_iter(interfaces.iter().map(json::interface))});
        return output::print(|to| Ok(writeln!(to, "{report}")?));
    }
    output::print(|to| Ok(interfaces.iter().try_for_each(|interface| describe(interface, to))?))
}

fn describe(interface: &Interface, to: &mut dyn Write) -> io::Result<()> {
    let [x, y, z] = interface.workgroup_size;
    writeln!(to, "entry point {}\n  workgroup size {x} x {y} x {z}", interface.entry)?;
    if interface.uses_device_addresses {
        writeln!(to, "  uses device addresses")?;
    }
    let bindings = interface.bindings.iter().map(|binding| {
        let kind = json::binding_kind(binding);
        let access = match (binding.used, binding.written) {
            (false, _) => "unused",
            (true, false) => "read-only",
            (true, true) => "writable",
        };
        let mut ty = binding.image.map(|image| image.to_string());
        ty = ty.or(interface.layout(binding).map(ToString::to_string));
        let array = binding.length.map_or("[]".to_owned(), |length| format!("[0..{length}]"));
        let slot = format!("{}{}", binding.slot(), if binding.is_table { &array } else { "" });
        [slot, binding.names.join(", "), kind, access.to_owned(), ty.unwrap_or_default()]
    });
    table("bindings", bindings, to)?;
    for binding in interface.bindings.iter().filter(|binding| binding.element == 0) {
        for ty in interface.layouts(binding) {
            let mut rows = Vec::new();
            list_fields(ty, "", 0, &mut rows);
            let size = match ty.as_array() {
                Some((_, stride)) => format!("{stride} bytes for each element"),
                None => format!("{} bytes", ty.size()),
            };
            table(&format!("fields of {binding}, {size}"), rows.into_iter(), to)?;
        }
    }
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

/// A row for each field, however deep. The fields of an array's elements have the offsets of those of the first.
fn list_fields(ty: &DataType, path: &str, offset: u64, rows: &mut Vec<[String; 4]>) {
    match ty {
        DataType::Array { element, .. } => list_fields(element, &format!("{path}[]"), offset, rows),
        DataType::Struct { fields, .. } => {
            for field in fields {
                let name = if path.is_empty() { field.name.clone() } else { format!("{path}.{}", field.name) };
                let offset = offset + u64::from(field.offset);
                rows.push([name.clone(), field.ty.to_string(), format!("offset {offset}"), strides(&field.ty)]);
                list_fields(&field.ty, &name, offset, rows);
            }
        }
        _ => {}
    }
}

fn strides(ty: &DataType) -> String {
    match ty {
        DataType::Array { stride, .. } => format!("stride {stride}"),
        DataType::Matrix { column_stride, row_stride, .. } if row_stride > column_stride => {
            format!("row stride {row_stride}")
        }
        DataType::Matrix { column_stride, .. } => format!("column stride {column_stride}"),
        _ => String::new(),
    }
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
