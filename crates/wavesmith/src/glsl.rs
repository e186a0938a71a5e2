//! GLSL, which an outside compiler turns into SPIR-V.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::{fs, io};

use crate::error::{Result, error};
use crate::glsl_includes::Includes;
use crate::glsl_marks::{Copies, without_mark};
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
    defines: Vec<String>,
    include_dirs: Vec<PathBuf>,
}

impl Glsl {
    /// No macros and no include directories.
    pub fn new() -> Glsl {
        Glsl::default()
    }

    /// Defines a macro.
    pub fn define(mut self, name: &str, value: &str) -> Glsl {
        self.defines.push(format!("-D{name}={value}"));
        self
    }

    /// Adds a directory for `#include` to search.
    pub fn include_dir(mut self, directory: impl AsRef<Path>) -> Glsl {
        self.include_dirs.push(directory.as_ref().to_owned());
        self
    }

    /// The file and all that it may include, whatever the macros are.
    #[doc(hidden)]
    pub fn sources(&self, path: &Path) -> Vec<PathBuf> {
        Includes::of(path, &self.include_dirs).files.into_iter().map(|file| file.path).collect()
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
        let cant_copy = |why| error!(System, "can't copy {} without byte-order marks: {why}", path.display());
        let includes = Includes::of(&path, &self.include_dirs);
        let copies = Copies::if_marked(&includes, folder.path().join("copies")).map_err(cant_copy)?;
        let name = |path: &Path| copies.as_ref().map_or(Ok(path.into()), |copies| copies.name(path)).map_err(cant_copy);
        for (program, arguments) in COMPILERS {
            let mut command = Command::new(program);
            command.args(arguments).args(&self.defines);
            for directory in &self.include_dirs {
                command.arg(OsString::from_iter(["-I".as_ref(), name(directory)?.as_os_str()]));
            }
            if let Some(copies) = &copies {
                command.current_dir(&copies.directory);
            }
            command.arg("-o").arg(&spirv).arg(name(&path)?).stdin(Stdio::null());
            match command.output() {
                Err(why) if why.kind() == io::ErrorKind::NotFound => {}
                Err(why) => return Err(error!(System, "can't run {program}: {why}")),
                Ok(output) if !output.status.success() => return Err(rejection(program, &output, copies.as_ref())),
                Ok(_) => {
                    let bytes = fs::read(&spirv).map_err(|why| error!(System, "{program} wrote no module: {why}"))?;
                    let Some(copies) = copies else { return Module::from_spirv(&bytes) };
                    let words = wavesmith_spirv::words_from_bytes(&bytes).map_err(Error::from_reader)?;
                    return Ok(Module::from_spirv_words(copies.rename_files(&words)));
                }
            }
        }
        Err(error!(System, "GLSL needs glslc or glslangValidator on PATH; install one, or use SPIR-V or WGSL"))
    }
}

/// The first error with its source line, or the start of what the program said if no error has a place.
fn rejection(program: &str, output: &Output, copies: Option<&Copies>) -> Error {
    let said = String::from_utf8_lossy(&output.stderr) + String::from_utf8_lossy(&output.stdout);
    // An error in the program's own built-in declarations has a place, but no file.
    let located = said.lines().filter_map(placed_error).find_map(|(file, line, message)| {
        let name = copies.map_or(file, |copies| copies.original(file));
        let location =
            Location::in_source(name, &String::from_utf8_lossy(without_mark(&fs::read(name).ok()?)), line, None);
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
