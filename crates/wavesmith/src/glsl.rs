//! GLSL, which an outside compiler turns into SPIR-V.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::{fs, io};

use crate::error::{Result, error};
use crate::{Error, Location, Module};

/// Each program with the arguments that ask it for a Vulkan compute module with line information.
const COMPILERS: [(&str, &[&str]); 2] = [
    ("glslc", &["-fshader-stage=compute", "--target-env=vulkan1.2", "-g"]),
    ("glslangValidator", &["-S", "comp", "--target-env", "vulkan1.2", "-g", "--quiet"]),
];

/// Loads GLSL compute shaders through `glslc` or, failing that, `glslangValidator` on `PATH`.
///
/// ```no_run
/// let module = wavesmith::Glsl::new().define("TILE", "16").include_dir("shaders").load("blur.comp")?;
/// # Ok::<(), wavesmith::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Glsl {
    arguments: Vec<OsString>,
}

impl Glsl {
    /// No macros and no include directories.
    pub fn new() -> Glsl {
        Glsl::default()
    }

    /// Defines a macro.
    pub fn define(mut self, name: &str, value: &str) -> Glsl {
        self.arguments.push(format!("-D{name}={value}").into());
        self
    }

    /// Adds a directory for `#include` to search.
    pub fn include_dir(mut self, directory: impl AsRef<Path>) -> Glsl {
        let mut argument = OsString::from("-I");
        argument.push(directory.as_ref());
        self.arguments.push(argument);
        self
    }

    /// Compiles a file to SPIR-V.
    ///
    /// # Errors
    ///
    /// If the file can't be read or is not valid GLSL, or if neither program can be run.
    pub fn load(&self, path: impl AsRef<Path>) -> Result<Module> {
        let path = path.as_ref();
        let file = fs::metadata(path).map_err(|why| error!(System, "can't read {}: {why}", path.display()))?;
        if file.is_file() && file.len() == 0 {
            return Err(error!(InvalidKernel, "{} is empty", path.display()));
        }
        // A name that starts with a dash would be taken for an option.
        let dashed = path.as_os_str().as_encoded_bytes().starts_with(b"-");
        let path = Path::new(if dashed { "." } else { "" }).join(path);
        let folder = tempfile::tempdir().map_err(|why| error!(System, "can't make a temporary folder: {why}"))?;
        let spirv = folder.path().join("kernel.spv");
        let copy = copy_without_mark(&path, folder.path())
            .map_err(|why| error!(System, "can't read {}: {why}", path.display()))?;
        let input = copy.as_ref().unwrap_or(&path);
        for (program, arguments) in COMPILERS {
            let mut command = Command::new(program);
            command.args(arguments);
            if copy.is_some() {
                command.args(Glsl::new().include_dir(Path::new(".").join(&path).with_file_name("")).arguments);
            }
            command.args(&self.arguments).arg("-o").arg(&spirv).arg(input).stdin(Stdio::null());
            match command.output() {
                Err(why) if why.kind() == io::ErrorKind::NotFound => {}
                Err(why) => return Err(error!(System, "can't run {program}: {why}")),
                Ok(output) if !output.status.success() => return Err(rejection(program, &output, input, &path)),
                Ok(_) => {
                    let bytes = fs::read(&spirv).map_err(|why| error!(System, "{program} wrote no module: {why}"))?;
                    return Module::from_spirv(&bytes);
                }
            }
        }
        Err(error!(System, "GLSL needs glslc or glslangValidator on PATH; install one, or use SPIR-V or WGSL"))
    }
}

/// Neither program takes a byte-order mark, so a file that starts with one is copied into `folder` without it.
fn copy_without_mark(path: &Path, folder: &Path) -> io::Result<Option<PathBuf>> {
    // A pipe can be read only once.
    let bytes = if path.is_file() { fs::read(path)? } else { Vec::new() };
    let (Some(text), Some(name)) = (bytes.strip_prefix("\u{feff}".as_bytes()), path.file_name()) else {
        return Ok(None);
    };
    let copy = folder.join(name);
    fs::write(&copy, text).map(|()| Some(copy))
}

/// The first error with its source line, or the start of what the program said if no error has a place.
/// `input`, which the program read, stands for `original`.
fn rejection(program: &str, output: &Output, input: &Path, original: &Path) -> Error {
    let said = String::from_utf8_lossy(&output.stderr) + String::from_utf8_lossy(&output.stdout);
    // An error in the program's own built-in declarations has a place, but no file.
    let located = said.lines().filter_map(placed_error).find_map(|(file, line, message)| {
        let name = if Path::new(file) == input { original.to_string_lossy() } else { file.into() };
        let location = Location::in_source(&name, &String::from_utf8_lossy(&fs::read(file).ok()?), line, None);
        Some(error!(InvalidKernel, "{message}").at(Some(location)))
    });
    let opening = || Vec::from_iter(said.trim().lines().take(4)).join("\n");
    located.unwrap_or_else(|| error!(InvalidKernel, "{program} failed ({}): {}", output.status, opening()))
}

/// Splits glslc's `FILE:LINE: error: MESSAGE` or glslang's `ERROR: FILE:LINE: MESSAGE`.
fn placed_error(text: &str) -> Option<(&str, u32, &str)> {
    let (place, message) = text.split_once(": error: ").or_else(|| text.strip_prefix("ERROR: ")?.split_once(": "))?;
    let (file, line) = place.rsplit_once(':')?;
    Some((file, line.parse().ok()?, message.trim_start_matches("'' :").trim()))
}
