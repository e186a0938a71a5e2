//! Loads a kernel from a file, from text, or from the bytes of SPIR-V.

use std::path::PathBuf;

use pyo3::prelude::*;
use wavesmith::internal::Language;
use wavesmith::{Glsl, Module};

use crate::error::{OrRaise, misfit};

#[pyclass(frozen, module = "wavesmith._native")]
pub struct Source {
    pub module: Module,
    /// What errors and reports call it.
    #[pyo3(get)]
    pub name: String,
}

#[pymethods]
impl Source {
    /// `path` is the file that `contents` came from, if any.
    #[new]
    fn new(
        py: Python,
        contents: &[u8],
        path: Option<PathBuf>,
        language: Option<&str>,
        entry: Option<&str>,
        defines: Vec<(String, String)>,
        include_dirs: Vec<PathBuf>,
    ) -> PyResult<Source> {
        let name = path.as_ref().map_or("<source>".to_owned(), |path| path.display().to_string());
        let language = match language {
            Some(language) => Language::named(language)
                .ok_or_else(|| misfit!(py, "`{language}` is not a language; expected spirv, wgsl, glsl, hlsl or ir"))?,
            None => path.as_deref().and_then(Language::of_path).unwrap_or_else(|| Language::of_contents(contents)),
        };
        let text = || str::from_utf8(contents).map_err(|_| misfit!(py, "{name} is neither SPIR-V nor UTF-8 text"));
        let module = match language {
            Language::Glsl | Language::Hlsl => py.detach(|| {
                let compiler = if language == Language::Hlsl { Glsl::new().hlsl(entry) } else { Glsl::new() };
                let compiler = defines.iter().fold(compiler, |compiler, (name, value)| compiler.define(name, value));
                let compiler = include_dirs.iter().fold(compiler, Glsl::include_dir);
                path.filter(|path| path.is_file())
                    .map_or_else(|| compiler.load_text(&name, contents), |path| compiler.load(path))
            }),
            _ if !defines.is_empty() || !include_dirs.is_empty() => {
                return Err(misfit!(py, "`defines` and `include_dirs` apply only to GLSL and HLSL"));
            }
            Language::Spirv => Module::from_spirv(contents),
            Language::Wgsl => Module::from_wgsl(&name, text()?),
            Language::Ir => Ok(Module::from_ir(&name, text()?)),
        };
        Ok(Source { module: module.or_raise(py)?, name })
    }
}
