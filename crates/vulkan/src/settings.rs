//! What the environment and the program's name choose. It is read when an instance is made.

use std::fmt::Display;
use std::fs::File;
use std::io::Write;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;
use std::{env, process};

use wavesmith::internal::{Probes, SubgroupSizes, check_names};
use wavesmith::{Bounds, FloatMode, Target};

use crate::error::{Result, failure};
use crate::face::Face;
use crate::limits;
use crate::sanitizer::Sanitizer;
use crate::variables::{self, Variable};

#[derive(Clone)]
pub struct Settings {
    pub target: Target,
    pub subgroup_sizes: SubgroupSizes,
    /// For the pipelines of which the program asks no robust access.
    pub bounds: Bounds,
    pub float_mode: FloatMode,
    /// For each dispatch.
    pub time_limit: Option<Duration>,
    pub face: Face,
    /// 0 for one on each core.
    pub threads: usize,
    pub heap_bytes: u64,
    pub save_modules: Option<PathBuf>,
    pub device_log: Option<PathBuf>,
    pub probes: Probes,
    pub log: bool,
    pub sanitizer: Option<Arc<Sanitizer>>,
}

impl Settings {
    pub fn from_environment(face: Face) -> Result<Settings> {
        let target: Target = read(variables::TARGET, str::parse)?.unwrap_or_default();
        let offered_sizes = target.offered_subgroup_sizes().map_err(|why| refusal(variables::TARGET, why))?;
        Ok(Settings {
            target,
            subgroup_sizes: face.subgroup_sizes(offered_sizes),
            bounds: read(variables::BOUNDS, bounds)?.unwrap_or_default(),
            float_mode: read(variables::FLOAT, float_mode)?.unwrap_or_default(),
            time_limit: read(variables::TIMEOUT, variables::seconds)?,
            face,
            threads: read(variables::THREADS, str::parse)?.unwrap_or(0),
            heap_bytes: limits::machine_memory_bytes(),
            save_modules: path(variables::SAVE_MODULES),
            device_log: path(variables::DEVICE_LOG),
            probes: read(variables::DISABLE_PASS, disabling)?.unwrap_or_default(),
            log: is_on(variables::LOG),
            sanitizer: sanitizer()?.map(Arc::new),
        })
    }

    /// Lets `wavesmith vulkan` know that the program has a device.
    pub fn log_device(&self) {
        // The file is gone if the program has outlived the command, and then nobody is listening.
        if let Some(mut log) = self.device_log.as_ref().and_then(|path| File::options().append(true).open(path).ok()) {
            let _ = log.write_all(format!("process {} created a device\n", process::id()).as_bytes());
        }
    }
}

fn sanitizer() -> Result<Option<Sanitizer>> {
    let Some(sanitizer) = read(variables::SANITIZE, Sanitizer::from_setting)?.flatten() else { return Ok(None) };
    let suppressions = read(variables::SUPPRESS, |path| wavesmith::Suppressions::load(path))?;
    Ok(Some(sanitizer.suppressing(suppressions.unwrap_or_default())))
}

fn disabling(passes: &str) -> std::result::Result<Probes, wavesmith::Error> {
    let probes = Probes { disabled: passes.split_terminator(',').map(str::to_owned).collect(), ..Probes::default() };
    check_names(&probes).map(|()| probes)
}

fn bounds(text: &str) -> std::result::Result<Bounds, &'static str> {
    match text {
        "checked" => Ok(Bounds::Checked),
        "unchecked" => Ok(Bounds::Unchecked),
        _ => Err("expected checked or unchecked"),
    }
}

fn float_mode(text: &str) -> std::result::Result<FloatMode, &'static str> {
    match text {
        "strict" => Ok(FloatMode::Strict),
        "default" => Ok(FloatMode::Default),
        "fast" => Ok(FloatMode::Fast),
        _ => Err("expected strict, default or fast"),
    }
}

fn path(variable: Variable) -> Option<PathBuf> {
    env::var_os(variable.name).filter(|path| !path.is_empty()).map(PathBuf::from)
}

fn is_on(variable: Variable) -> bool {
    env::var_os(variable.name).is_some_and(|value| !value.is_empty() && value != "0")
}

/// Nothing if the variable is unset or empty.
fn read<T, E: Display>(variable: Variable, parse: impl Fn(&str) -> std::result::Result<T, E>) -> Result<Option<T>> {
    let Some(text) = env::var_os(variable.name).filter(|text| !text.is_empty()) else { return Ok(None) };
    parse(&text.to_string_lossy()).map(Some).map_err(|why| refusal(variable, why))
}

fn refusal(variable: Variable, why: impl Display) -> ash::vk::Result {
    failure!(ERROR_INITIALIZATION_FAILED, "{}: {why}", variable.name)
}
