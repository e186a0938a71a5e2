//! The note that tells the runtime about the kernel, as MessagePack and as the assembler's YAML.

use std::fmt::{self, Display, Formatter, Write};

use rmp::encode::{self, ByteBuf};

use super::check::Registers;
use super::{Argument, ArgumentKind, Kernel};

pub(super) enum Value<'a> {
    Number(u32),
    Flag(bool),
    /// The two parts, joined.
    Text(&'a str, &'a str),
    List(Vec<Value<'a>>),
    /// Sorted by key, as LLVM writes them.
    Map(Vec<(&'static str, Value<'a>)>),
}

use Value::{Flag, List, Map, Number, Text};

pub(super) const TRIPLE: &str = "amdgcn-amd-amdhsa--";

pub(super) fn describe(kernel: &Kernel, registers: Registers) -> Value<'_> {
    let description = Map(vec![
        (".args", List(kernel.arguments.iter().map(describe_argument).collect())),
        (".group_segment_fixed_size", Number(kernel.lds_bytes)),
        (".kernarg_segment_align", Number(8)),
        (".kernarg_segment_size", Number(kernel.argument_bytes)),
        (".max_flat_workgroup_size", Number(kernel.invocations())),
        (".name", Text(&kernel.symbol, "")),
        (".private_segment_fixed_size", Number(kernel.scratch_bytes)),
        (".reqd_workgroup_size", List(kernel.workgroup_size.map(Number).into())),
        // With the two of `vcc`.
        (".sgpr_count", Number(registers.sgprs + 2)),
        (".symbol", Text(&kernel.symbol, ".kd")),
        (".uniform_work_group_size", Number(1)),
        (".uses_dynamic_stack", Flag(false)),
        (".vgpr_count", Number(registers.vgprs)),
        (".wavefront_size", Number(kernel.wave.lanes())),
        (".workgroup_processor_mode", Number(1)),
    ]);
    Map(vec![
        ("amdhsa.kernels", List(vec![description])),
        ("amdhsa.target", Text(TRIPLE, kernel.chip.name())),
        ("amdhsa.version", List(vec![Number(1), Number(2)])),
    ])
}

fn describe_argument(argument: &Argument) -> Value<'_> {
    let mut entries = Vec::with_capacity(5);
    let kind = match argument.kind {
        ArgumentKind::Buffer => {
            entries.push((".address_space", Text("global", "")));
            Text("global_buffer", "")
        }
        ArgumentKind::Value => Text("by_value", ""),
        ArgumentKind::WorkgroupCount(axis) => Text("hidden_block_count_", ["x", "y", "z"][usize::from(axis)]),
    };
    entries.extend(argument.name.as_deref().map(|name| (".name", Text(name, ""))));
    entries.extend([(".offset", Number(argument.offset)), (".size", Number(argument.size)), (".value_kind", kind)]);
    Map(entries)
}

impl Value<'_> {
    pub fn write_msgpack(&self, bytes: &mut ByteBuf) {
        match self {
            Number(number) => {
                let Ok(_) = encode::write_uint(bytes, (*number).into());
            }
            Flag(flag) => {
                let Ok(()) = encode::write_bool(bytes, *flag);
            }
            Text(start, end) => {
                let Ok(_) = encode::write_str_len(bytes, (start.len() + end.len()) as u32);
                bytes.as_mut_vec().extend_from_slice(start.as_bytes());
                bytes.as_mut_vec().extend_from_slice(end.as_bytes());
            }
            List(values) => {
                let Ok(_) = encode::write_array_len(bytes, values.len() as u32);
                values.iter().for_each(|value| value.write_msgpack(bytes));
            }
            Map(entries) => {
                let Ok(_) = encode::write_map_len(bytes, entries.len() as u32);
                for (key, value) in entries {
                    Text(key, "").write_msgpack(bytes);
                    value.write_msgpack(bytes);
                }
            }
        }
    }

    /// Writes what follows a key or a dash, with its own items indented by `indent`.
    fn yaml(&self, f: &mut Formatter<'_>, indent: usize) -> fmt::Result {
        match self {
            Number(number) => write!(f, " {number}"),
            Flag(flag) => write!(f, " {flag}"),
            Text(start, end) => {
                // Without the tag, LLVM reads even a quoted "n" as a boolean.
                f.write_str(" !str \"")?;
                for c in start.chars().chain(end.chars()) {
                    if c.is_ascii_alphanumeric() || matches!(c, '_' | '.' | '-') {
                        f.write_char(c)?;
                    } else {
                        write!(f, "\\U{:08x}", u32::from(c))?;
                    }
                }
                f.write_char('"')
            }
            List(values) if values.is_empty() => f.write_str(" []"),
            List(values) => values.iter().try_for_each(|value| {
                write!(f, "\n{:indent$}-", "")?;
                value.yaml(f, indent + 2)
            }),
            Map(entries) => entries.iter().try_for_each(|(key, value)| {
                write!(f, "\n{:indent$}{key}:", "")?;
                value.yaml(f, indent + 2)
            }),
        }
    }
}

impl Display for Value<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str("---")?;
        self.yaml(f, 0)?;
        f.write_str("\n...")
    }
}
