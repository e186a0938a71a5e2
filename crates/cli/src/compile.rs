//! What `run` and `build` share: loading the kernel, the options, and the report.

use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use serde_json::json;
use wavesmith::internal::{Phase, Probes, Program};
use wavesmith::{Bounds, FloatMode, Glsl, Module, Options, Target};
use wavesmith_backend::Statistics;

use crate::arguments::{self, Compile, Input};
use crate::{c_names, output};

/// A kernel file in memory, so that making a module of it can be timed. GLSL is SPIR-V by now.
pub enum Loaded {
    Spirv(Vec<u8>),
    Wgsl { name: String, text: String },
    Ready(Module),
}

impl Loaded {
    pub fn read(input: &Input) -> Result<Loaded> {
        let path = &input.kernel;
        let name = path.display().to_string();
        let extension = output::extension(path);
        if let Some(glsl) = glsl(input) {
            return Ok(Loaded::Ready(glsl.load(path)?));
        }
        if !input.defines.is_empty() || !input.include_dirs.is_empty() {
            eprintln!("warning: -D and -I apply only to GLSL");
        }
        let bytes = fs::read(path).with_context(|| format!("can't read {name}"))?;
        let text = |bytes| String::from_utf8(bytes).with_context(|| format!("{name} is not UTF-8 text"));
        Ok(match extension.as_str() {
            "spv" => Loaded::Spirv(bytes),
            "wgsl" => Loaded::Wgsl { text: text(bytes)?, name },
            "ir" => Loaded::Ready(Module::from_ir(&name, &text(bytes)?)),
            _ => bail!("can't tell the language of {name}: expected .spv, .wgsl, .comp, .glsl or .ir"),
        })
    }

    pub fn with_module<T>(&self, then: impl FnOnce(&Module) -> Result<T, wavesmith::Error>) -> Result<T> {
        Ok(match self {
            Loaded::Spirv(bytes) => then(&Module::from_spirv(bytes)?),
            Loaded::Wgsl { name, text } => then(&Module::from_wgsl(name, text)?),
            Loaded::Ready(module) => then(module),
        }?)
    }
}

/// `None` if the kernel is not GLSL.
fn glsl(input: &Input) -> Option<Glsl> {
    let defines = input.defines.iter().map(|define| define.split_once('=').unwrap_or((define, "1")));
    let glsl = defines.fold(Glsl::new(), |glsl, (name, value)| glsl.define(name, value));
    let is_glsl = matches!(output::extension(&input.kernel).as_str(), "comp" | "glsl");
    is_glsl.then(|| input.include_dirs.iter().fold(glsl, Glsl::include_dir))
}

/// The kernel's file and those that it may include.
pub fn sources(input: &Input) -> Vec<PathBuf> {
    glsl(input).map_or_else(|| vec![input.kernel.clone()], |glsl| glsl.sources(&input.kernel))
}

/// `--interpret` overrides `stop_after`.
pub fn options(arguments: &Compile, stop_after: Option<Phase>) -> Options {
    let Compile { choices, probes, .. } = arguments;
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
            stop_after: if probes.interpret { Some(Phase::Lower) } else { stop_after },
        });
    options = choices.wave.into_iter().fold(options, Options::subgroup_size);
    options = choices.entry.iter().fold(options, Options::entry);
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
    Some(buffers("address", 8).chain(buffers("length", 4)).chain(others).collect())
}

pub fn microseconds(time: Duration) -> f64 {
    time.as_nanos() as f64 / 1e3
}

pub fn default_symbol(arguments: &Compile) -> String {
    nearest_symbol(&arguments.input.kernel.file_stem().unwrap_or_default().to_string_lossy(), arguments.choices.target)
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
    for id in arguments.choices.spec.iter().filter_map(|(key, _)| key.parse().ok()) {
        if interface.spec_constants.iter().all(|constant| constant.id != Some(id)) {
            eprintln!("warning: the kernel has no specialisation constant {id}");
        }
    }
}
