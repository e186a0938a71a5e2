//! What `run` and `build` share: the options, and the report.

use std::time::Duration;

use serde_json::json;
use wavesmith::internal::{Geometry, Phase, Probes, Program};
use wavesmith::{Bounds, FloatMode, Options, Target};
use wavesmith_backend::Statistics;

use crate::arguments::{self, Choices, Compile};
use crate::c_names;

/// `--interpret` overrides `stop_after`.
pub fn options(arguments: &Compile, stop_after: Option<Phase>) -> Options {
    let Compile { input, choices, probes } = arguments;
    let mut options = Options::new()
        .target(choices.target)
        .float_mode(match choices.float {
            arguments::Float::Strict => FloatMode::Strict,
            arguments::Float::Default => FloatMode::Default,
            arguments::Float::Fast => FloatMode::Fast,
        })
        .bounds(match choices.bounds {
            arguments::Bounds::Checked => Bounds::Checked,
            arguments::Bounds::Unchecked => Bounds::Unchecked,
        })
        .probes(Probes {
            time_passes: probes.time_passes,
            dump_after: probes.dump_after.clone(),
            disabled: probes.disable_pass.clone(),
            verify: probes.verify,
            registers: probes.registers,
            long_branches: false,
            tailors_at_once: false,
            stop_after: if probes.interpret { Some(Phase::Lower) } else { stop_after },
        });
    options = choices.wave.into_iter().fold(options, Options::subgroup_size);
    options = input.entry.iter().fold(options, Options::entry);
    options = choices.format.iter().fold(options, |options, (slot, format)| options.image(&**slot, *format));
    options = choices.sampler.iter().fold(options, |options, (slot, words)| options.sampler(&**slot, *words));
    choices.spec.iter().fold(options, |options, (key, value)| match key.parse() {
        Ok(id) => options.specialise_id(id, *value),
        Err(_) => options.specialise(key, *value),
    })
}

/// What is told about a compile, taken before the program is loaded.
pub struct Summary {
    target: Target,
    workgroup_size: [u32; 3],
    subgroup_size: u32,
    statistics: Statistics,
}

impl Summary {
    pub fn new(program: &Program) -> Summary {
        let &Program { target, subgroup_size, .. } = program;
        Summary {
            target,
            workgroup_size: program.interface.workgroup_size,
            subgroup_size,
            statistics: program.statistics(),
        }
    }

    pub fn json(&self, symbol: &str, compile_time: Duration) -> serde_json::Value {
        json!({
            "compile_us": microseconds(compile_time),
            "symbol": symbol,
            "target": self.target.to_string(),
            "workgroup_size": self.workgroup_size,
            "subgroup_size": self.subgroup_size,
            "stats": serde_json::Value::from_iter(self.statistics.named()),
        })
    }
}

/// The kernarg layout, for a GPU.
pub fn kernel_arguments(program: &Program) -> Option<serde_json::Value> {
    let layout = program.gpu_code()?.layout;
    let buffers = |kind: &'static str, size: u32| {
        (0..).zip(program.interface.used_bindings()).map(move |(slot, buffer)| {
            let offset = if size == 8 { layout.address(slot) } else { layout.length(slot) };
            json!({"kind": kind, "offset": offset, "size": size, "set": buffer.set, "binding": buffer.binding, "element": buffer.element})
        })
    };
    let others = [("push", layout.push(), layout.push_bytes), ("groups", layout.groups(), 12)];
    let others = others
        .iter()
        .filter(|other| other.2 > 0)
        .map(|(kind, offset, size)| json!({"kind": kind, "offset": offset, "size": size}));
    let geometry = program.interface.used_bindings().iter().filter_map(|image| {
        let offset = layout.push() + image.geometry_at?;
        Some(json!({"kind": "geometry", "offset": offset, "size": Geometry::BYTES, "set": image.set, "binding": image.binding, "element": image.element}))
    });
    Some(buffers("address", 8).chain(buffers("length", 4)).chain(others).chain(geometry).collect())
}

/// Each table, with the formats and samplers that its records may name by number.
pub fn tables(interface: &wavesmith::Interface) -> serde_json::Value {
    let table = |table: &wavesmith::Binding| {
        let formats = Vec::from_iter(table.state.views.iter().map(|view| view.format.to_string()));
        let samplers = Vec::from_iter(table.state.samplers.iter().map(ToString::to_string));
        json!({"set": table.set, "binding": table.binding, "formats": formats, "samplers": samplers})
    };
    interface.used_bindings().iter().filter(|binding| binding.is_table).map(table).collect()
}

pub fn microseconds(time: Duration) -> f64 {
    time.as_nanos() as f64 / 1e3
}

pub fn default_symbol(arguments: &Compile) -> String {
    let stem = arguments.input.kernel.file_stem().unwrap_or_default().to_string_lossy();
    nearest_symbol(if arguments.input.is_stdin() { "kernel" } else { &stem }, arguments.choices.target)
}

/// A GPU's kernel is looked up by its name, so it can't clash with the C library.
pub fn nearest_symbol(name: &str, target: Target) -> String {
    let is_gpu = target.backend().is_some_and(|backend| !backend.capabilities().is_cpu);
    if is_gpu { c_names::identifier(name) } else { c_names::function(name) }
}

/// Warns of options that had no effect, or not the expected one.
pub fn warn(arguments: &Compile, target: Target, interface: &wavesmith::Interface) {
    if arguments.choices.target == Target::Native && target == Target::Interpreter {
        eprintln!("note: this processor has no native target, so the interpreter is used");
    }
    let Choices { format, sampler, .. } = &arguments.choices;
    for slot in format.iter().map(|(slot, _)| slot).chain(sampler.iter().map(|(slot, _)| slot)) {
        if matches!(interface.find_binding(&**slot), Ok(None)) {
            eprintln!("warning: the kernel has no binding {slot}");
        }
    }
    for id in arguments.choices.spec.iter().filter_map(|(key, _)| key.parse().ok()) {
        if interface.spec_constants.iter().all(|constant| constant.id != Some(id)) {
            eprintln!("warning: the kernel has no specialisation constant {id}");
        }
    }
}
