//! `wavesmith vulkan`: finds the driver's library, and points the Vulkan loader at it.

use std::ffi::OsString;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::Write;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;
use std::{env, fs};

use anyhow::{Context, Result};
use clap::{Args, ValueEnum};
use serde_json::json;
use tempfile::{Builder, NamedTempFile};
use wavesmith::driver_variables as variables;

use crate::arguments::{Bounds, Float};
use crate::output;

const LIBRARY: &str = "libwavesmith_vulkan.so";
/// A manifest can't pass options, so the driver looks at the name that it was loaded by.
const GRAPHICS_QUEUE_LIBRARY: &str = "libwavesmith_vulkan_graphics_queue.so";

const EXAMPLES: &str = "\
Examples:
  wavesmith vulkan -- vulkaninfo --summary
  wavesmith vulkan --graphics-queue -- cargo test
  export VK_DRIVER_FILES=$(wavesmith vulkan --manifest)";

fn help() -> String {
    let width = variables::ALL.iter().map(|variable| variable.name.len()).max().unwrap_or(0);
    let lines = variables::ALL.iter().map(|variable| format!("  {:width$}  {}\n", variable.name, variable.effect));
    format!("The driver reads these environment variables:\n{}\n{EXAMPLES}", String::from_iter(lines))
}

#[derive(Args)]
#[command(after_help = help())]
pub struct Vulkan {
    /// Print the path of the driver's manifest, for VK_DRIVER_FILES
    #[arg(long, conflicts_with_all = ["command", "bounds", "float", "timeout"])]
    manifest: bool,
    /// Give the queue the graphics bit and offer Vulkan 1.1, as wgpu and Taichi need. Graphics still doesn't work
    #[arg(long)]
    graphics_queue: bool,
    /// Whether to check bounds where the program asks for no robust access [default: checked]
    #[arg(long)]
    bounds: Option<Bounds>,
    /// The liberties that float arithmetic gets [default: default]
    #[arg(long)]
    float: Option<Float>,
    /// Lose the device if one dispatch runs for longer than this
    #[arg(long, value_name = "SECONDS", value_parser = variables::seconds)]
    timeout: Option<Duration>,
    /// The program to run, and its arguments
    #[arg(required_unless_present = "manifest", trailing_var_arg = true)]
    command: Vec<OsString>,
}

impl Vulkan {
    /// The variables that the flags set, and their values.
    fn settings(&self) -> impl Iterator<Item = (&'static str, String)> {
        fn name(choice: impl ValueEnum) -> Option<String> {
            Some(choice.to_possible_value()?.get_name().to_owned())
        }
        let settings = [
            (variables::BOUNDS, self.bounds.and_then(name)),
            (variables::FLOAT, self.float.and_then(name)),
            (variables::TIMEOUT, self.timeout.map(|limit| limit.as_secs_f64().to_string())),
        ];
        settings.into_iter().filter_map(|(variable, value)| Some((variable.name, value?)))
    }
}

#[derive(Clone, Copy)]
enum QueueKind {
    Compute,
    Graphics,
}

pub fn vulkan(arguments: &Vulkan) -> Result<()> {
    let queue_kind = if arguments.graphics_queue { QueueKind::Graphics } else { QueueKind::Compute };
    let manifest = manifest(&library()?, queue_kind)?;
    let Some((program, rest)) = arguments.command.split_first() else {
        return output::print(|to| Ok(writeln!(to, "{}", manifest.display())?));
    };
    // Loaders before 1.3.207 know only the second name.
    let drivers = ["VK_DRIVER_FILES", "VK_ICD_FILENAMES"].map(|name| (name, &manifest));
    let why = Command::new(program).args(rest).envs(drivers).envs(arguments.settings()).exec();
    Err(why).with_context(|| format!("can't run {}", program.display()))
}

fn library() -> Result<PathBuf> {
    let command = env::current_exe().context("can't tell where this command is")?;
    let beside = command.with_file_name(LIBRARY);
    let places = [&beside, &command.with_file_name("../lib").join(LIBRARY)];
    places.iter().find_map(|place| place.canonicalize().ok()).with_context(|| {
        format!(
            "the driver is not at {}, or in ../lib from there\n\
             Cargo installs no libraries: run `cargo build --release` in Wavesmith's source, and copy \
             target/release/{LIBRARY} there",
            beside.display()
        )
    })
}

/// Writes the manifest in the user's cache, or beside the library if there is no cache to write to.
fn manifest(library: &Path, queue_kind: QueueKind) -> Result<PathBuf> {
    let mut hasher = DefaultHasher::new();
    library.hash(&mut hasher);
    let absolute = |name| env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
    let cache = absolute("XDG_CACHE_HOME").or_else(|| Some(absolute("HOME")?.join(".cache")));
    let cache = cache.map(|cache| cache.join(format!("wavesmith/vulkan-{:016x}", hasher.finish())));
    if let Some(path) = cache.and_then(|folder| write_manifest(&folder, library, queue_kind).ok()) {
        return Ok(path);
    }
    let folder = library.with_file_name("wavesmith-vulkan");
    write_manifest(&folder, library, queue_kind)
        .with_context(|| format!("can't write a manifest in $XDG_CACHE_HOME, ~/.cache or {}", folder.display()))
}

fn write_manifest(folder: &Path, library: &Path, queue_kind: QueueKind) -> Result<PathBuf> {
    fs::create_dir_all(folder)?;
    let link = folder.join(GRAPHICS_QUEUE_LIBRARY);
    let (name, library, version) = if let QueueKind::Graphics = queue_kind {
        // A folder that was copied or restored may hold a link to another library, or a copy of an old one.
        if !fs::read_link(&link).is_ok_and(|target| target == library) {
            Builder::new().make_in(folder, |path| symlink(library, path))?.persist(&link)?;
        }
        ("wavesmith_graphics_queue_icd.json", link.as_path(), "1.1.0")
    } else {
        ("wavesmith_icd.json", library, "1.3.0")
    };
    let library = library.to_str().context("the driver's path is not UTF-8")?;
    let text = json!({"file_format_version": "1.0.0", "ICD": {"library_path": library, "api_version": version}});
    let (path, text) = (folder.join(name), format!("{text:#}\n"));
    if fs::read_to_string(&path).is_ok_and(|old| old == text) {
        return Ok(path);
    }
    // Another process may be reading it, so it appears whole.
    let mut file = NamedTempFile::new_in(folder)?;
    file.write_all(text.as_bytes())?;
    file.as_file().set_permissions(PermissionsExt::from_mode(0o644))?;
    file.persist(&path)?;
    Ok(path)
}
