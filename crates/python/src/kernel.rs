//! A compiled kernel: running it, sanitizing it and explaining it.

#![allow(unsafe_code)]

use std::path::PathBuf;
use std::sync::OnceLock;
use std::time::Duration;

use pyo3::prelude::*;
use pyo3::types::{PyDict, PyInt};
use wavesmith::internal::Accesses;
use wavesmith::{Bounds, Compiler, Error, Finding, FloatMode, Options, Overlap, Suppressions};
use wavesmith_explain::{Explanation, json};

use crate::call::Call;
use crate::error::{self, OrRaise, misfit};
use crate::gather::{self, Gathered};
use crate::interrupt::{Length, interruptible};
use crate::parameters::Parameters;
use crate::source::Source;
use crate::values;

/// The wave instructions of a dispatch that ends within some tens of milliseconds.
const BRIEF: u64 = 1 << 24;
/// The lines and the findings in a report's text.
const TOP: usize = 10;

/// The attributes of `_kernel.Settings`.
#[derive(FromPyObject)]
struct Settings<'py> {
    target: String,
    subgroup_size: Option<u32>,
    entry: Option<String>,
    constants: Vec<(Bound<'py, PyAny>, Bound<'py, PyAny>)>,
    float_mode: String,
    bounds: String,
    overlap: String,
    sanitize: bool,
    suppress: Option<PathBuf>,
    threads: Bound<'py, PyAny>,
    timeout: Bound<'py, PyAny>,
}

impl Settings<'_> {
    fn options(&self, py: Python) -> PyResult<Options> {
        let float_modes = [("strict", FloatMode::Strict), ("default", FloatMode::Default), ("fast", FloatMode::Fast)];
        let mut options = Options::new()
            .target(self.target.parse().or_raise(py)?)
            .float_mode(choice(py, "float_mode", &self.float_mode, &float_modes)?)
            .bounds(choice(
                py,
                "bounds",
                &self.bounds,
                &[("checked", Bounds::Checked), ("unchecked", Bounds::Unchecked)],
            )?)
            .overlap(choice(
                py,
                "overlap",
                &self.overlap,
                &[("possible", Overlap::Possible), ("never", Overlap::Never)],
            )?)
            .sanitize(self.sanitize);
        options = self.subgroup_size.into_iter().fold(options, Options::subgroup_size);
        options = self.entry.iter().fold(options, Options::entry);
        self.constants.iter().try_fold(options, |options, (key, value)| {
            let value = values::scalar(&key.to_string(), value)?;
            Ok(match key.is_instance_of::<PyInt>() {
                true => options.specialise_id(key.extract()?, value),
                false => options.specialise(key.extract::<String>()?, value),
            })
        })
    }
}

/// A notebook shows what goes to `sys.stderr`, but not what goes to the process's own.
fn print(lines: &str) {
    Python::attach(|py| {
        let stream = py.import("sys").and_then(|sys| sys.getattr("stderr"));
        if let Err(why) = stream.and_then(|stream| stream.call_method1("write", (lines,))) {
            why.write_unraisable(py, None);
        }
    });
}

fn choice<T: Copy>(py: Python, option: &str, given: &str, choices: &[(&str, T)]) -> PyResult<T> {
    choices.iter().find(|choice| choice.0 == given).map(|choice| choice.1).ok_or_else(|| {
        let names = Vec::from_iter(choices.iter().map(|choice| choice.0)).join(", ");
        misfit!(py, "`{option}` is one of {names}, not `{given}`")
    })
}

#[pyclass(frozen, subclass, module = "wavesmith._native")]
pub struct Kernel {
    pub compiled: wavesmith::Kernel,
    pub parameters: Parameters,
    pub threads: usize,
    pub timeout: Option<Duration>,
    source: Py<Source>,
    options: Options,
    is_sanitized: bool,
    is_vouched_for: bool,
    suppressions: Suppressions,
    accesses: OnceLock<Accesses>,
}

#[pymethods]
impl Kernel {
    #[new]
    fn new(py: Python, source: Py<Source>, settings: Settings) -> PyResult<Kernel> {
        let (options, module) = (settings.options(py)?, &source.get().module);
        let suppressions = settings.suppress.as_ref().filter(|_| settings.sanitize).map(Suppressions::load);
        Ok(Kernel {
            threads: gather::threads(&settings.threads)?,
            timeout: gather::timeout(&settings.timeout)?,
            suppressions: suppressions.transpose().or_raise(py)?.unwrap_or_default(),
            compiled: py.detach(|| Compiler::new().compile(module, &options.clone().print_with(print))).or_raise(py)?,
            parameters: Parameters::default(),
            is_sanitized: settings.sanitize,
            is_vouched_for: settings.bounds == "unchecked",
            accesses: OnceLock::new(),
            source,
            options,
        })
    }

    /// Runs `groups` workgroups, with buffers, images, push constants and uniform fields by name.
    #[pyo3(signature = (groups, /, **arguments))]
    fn run(this: &Bound<Self>, groups: &Bound<PyAny>, arguments: Option<&Bound<PyDict>>) -> PyResult<()> {
        let (py, kernel) = (this.py(), this.get());
        let gathered = Gathered::new(this, groups, arguments)?;
        let call = &gathered.call;
        if kernel.is_sanitized {
            let findings = kernel.findings(py, call)?;
            return if findings.is_empty() { Ok(()) } else { Err(error::raise(py, "Findings", "", None, &findings)) };
        }
        kernel.check_is_confined(py)?;
        // SAFETY: the call was gathered for this kernel, which is confined or vouched for.
        interruptible(py, kernel.length(call), |canceller| unsafe { call.run(&kernel.compiled, canceller) })?
            .or_raise(py)
    }

    /// The target that it was compiled for.
    #[getter]
    fn target(&self) -> String {
        self.compiled.target().to_string()
    }

    /// The number of invocations in a subgroup.
    #[getter]
    fn subgroup_size(&self) -> u32 {
        self.compiled.subgroup_size()
    }

    fn _interface_json(&self) -> String {
        json::interface(self.compiled.interface()).to_string()
    }

    fn _findings_json(this: &Bound<Self>, groups: &Bound<PyAny>, arguments: &Bound<PyDict>) -> PyResult<String> {
        let gathered = Gathered::new(this, groups, Some(arguments))?;
        Ok(json::findings(&this.get().findings(this.py(), &gathered.call)?).to_string())
    }

    /// The report's text and its page. It is measured if there are `groups`.
    fn _report(
        this: &Bound<Self>,
        groups: Option<&Bound<PyAny>>,
        arguments: &Bound<PyDict>,
    ) -> PyResult<(String, String)> {
        let (py, kernel) = (this.py(), this.get());
        let mut gathered = groups.map(|groups| Gathered::new(this, groups, Some(arguments))).transpose()?;
        if let Some(gathered) = &mut gathered {
            kernel.check_is_confined(py)?;
            gathered.call.threads = 1;
        }
        let (call, Source { module, name }) = (gathered.as_ref().map(|gathered| &gathered.call), kernel.source.get());
        let report = interruptible(py, Length::Watched, |canceller| {
            let mut explanation = Explanation::new(&mut Compiler::new(), module, &kernel.options, name)?;
            if let Some(call) = call {
                // SAFETY: the call was gathered for this kernel, and the one that is measured has the same interface.
                let restore = unsafe { call.snapshot(&kernel.compiled) }?;
                explanation.measure(&mut |measured| {
                    // SAFETY: as above, and the kernel is confined or vouched for.
                    let ran = unsafe { call.run(measured, canceller) };
                    restore();
                    Ok(ran?)
                })?;
            }
            let (mut text, mut page) = (Vec::new(), Vec::new());
            explanation.write_findings(TOP, &mut text)?;
            explanation.write_page(&mut page)?;
            anyhow::Ok((String::from_utf8(text)?, String::from_utf8(page)?))
        })?;
        report.map_err(|why| {
            why.downcast_ref().map_or_else(|| misfit!(py, "{why}"), |error| error::from_library(py, error))
        })
    }
}

impl Kernel {
    pub fn accesses(&self) -> Result<&Accesses, Error> {
        if let Some(accesses) = self.accesses.get() {
            return Ok(accesses);
        }
        let accesses = Accesses::find(&self.source.get().module, &self.options.clone().print_with(print))?;
        Ok(self.accesses.get_or_init(|| accesses))
    }

    fn check_is_confined(&self, py: Python) -> PyResult<()> {
        if self.compiled.interface().uses_device_addresses && !self.is_vouched_for {
            return Err(misfit!(
                py,
                "the kernel uses device addresses, which nothing confines; bounds=\"unchecked\" allows that"
            ));
        }
        Ok(())
    }

    fn length(&self, call: &Call) -> Length {
        match (self.compiled.cost_bound(call.groups), call.timeout) {
            (Some(..=BRIEF), _) => Length::Brief,
            (_, None) => Length::Unknown,
            (_, Some(_)) => Length::Watched,
        }
    }

    /// Those that are not suppressed.
    fn findings(&self, py: Python, call: &Call) -> PyResult<Vec<Finding>> {
        let kept =
            |all: &[Finding]| Vec::from_iter(all.iter().filter(|found| !self.suppressions.covers(found)).cloned());
        // SAFETY: the call was gathered for this kernel, and the sanitizer confines any.
        let outcome = interruptible(py, self.length(call), |canceller| unsafe {
            call.dispatch(&self.compiled, canceller).sanitize()
        })?;
        outcome.map(|all| kept(&all)).map_err(|why| {
            // The library's message goes on to list every finding.
            let message = if why.findings().is_empty() {
                why.message()
            } else {
                why.message().lines().next().unwrap_or_default()
            };
            error::raise(py, &format!("{:?}", why.kind()), message, why.location(), &kept(why.findings()))
        })
    }
}
