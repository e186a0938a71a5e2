//! What the environment chooses. It is read when an instance is made.

use std::env;
use std::fmt::Display;
use std::path::PathBuf;
use std::str::FromStr;
use std::sync::Arc;

use wavesmith::Target;
use wavesmith::internal::SubgroupSizes;

use crate::error::{Result, failure};
use crate::sanitizer::Sanitizer;

#[derive(Clone)]
pub struct Settings {
    pub target: Target,
    pub subgroup_sizes: SubgroupSizes,
    /// Poses as a device that programs which insist on graphics accept.
    pub graphics_queue: bool,
    /// 0 for one on each core.
    pub threads: usize,
    pub save_modules: Option<PathBuf>,
    pub disabled_passes: Vec<String>,
    pub log: bool,
    pub sanitizer: Option<Arc<Sanitizer>>,
}

impl Settings {
    pub fn from_environment() -> Result<Settings> {
        let target: Target = parsed("WAVESMITH_TARGET")?.unwrap_or_default();
        let sizes = target.offered_subgroup_sizes();
        let passes: String = parsed("WAVESMITH_DISABLE_PASS")?.unwrap_or_default();
        Ok(Settings {
            target,
            subgroup_sizes: sizes.map_err(|why| failure!(ERROR_INITIALIZATION_FAILED, "WAVESMITH_TARGET: {why}"))?,
            graphics_queue: is_on("WAVESMITH_GRAPHICS_QUEUE"),
            threads: parsed("WAVESMITH_THREADS")?.unwrap_or(0),
            save_modules: env::var_os("WAVESMITH_SAVE_MODULES").filter(|path| !path.is_empty()).map(PathBuf::from),
            disabled_passes: passes.split_terminator(',').map(str::to_owned).collect(),
            log: is_on("WAVESMITH_LOG"),
            sanitizer: if is_on("WAVESMITH_SANITIZE") { parsed("WAVESMITH_SANITIZE")?.map(Arc::new) } else { None },
        })
    }
}

fn is_on(name: &str) -> bool {
    env::var_os(name).is_some_and(|value| !value.is_empty() && value != "0")
}

fn parsed<T: FromStr<Err: Display>>(name: &str) -> Result<Option<T>> {
    let Some(text) = env::var_os(name).filter(|text| !text.is_empty()) else { return Ok(None) };
    text.to_string_lossy().parse().map(Some).map_err(|why| failure!(ERROR_INITIALIZATION_FAILED, "{name}: {why}"))
}
