//! Shader modules, and the compute pipelines that are compiled from them.

#![allow(unsafe_code)]

use std::cell::Cell;
use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use ash::vk;
use wavesmith::{Binding, Bounds, Canceller, Compiler, ErrorKind, Kernel, Module, Options};

use crate::error::{Result, failure, say};
use crate::limits::PUSH_BYTES;
use crate::resource::{self, Resource};
use crate::sanitizer::Sanitizer;
use crate::settings::Settings;
use crate::{heap, variables};

pub struct Shader {
    module: Module,
    /// What the saved file and all messages call it, if a setting needs that.
    name: Option<String>,
}

impl Shader {
    pub fn new(bytes: &[u8], settings: &Settings) -> Result<Shader> {
        heap::require_room()?;
        let Settings { log, save_modules, sanitizer, time_limit, .. } = settings;
        let name = (*log || save_modules.is_some() || sanitizer.is_some() || time_limit.is_some()).then(|| {
            let mut hasher = DefaultHasher::new();
            bytes.hash(&mut hasher);
            format!("{:016x}.spv", hasher.finish())
        });
        if let Some((folder, name)) = save_modules.as_ref().zip(name.as_ref())
            && let Err(why) = save(folder, name, bytes)
        {
            say(format_args!("can't save a module in {}: {why}", folder.display()));
        }
        Ok(Shader { module: Module::from_spirv(bytes).map_err(|why| failure!(ERROR_UNKNOWN, "{why}"))?, name })
    }
}

/// The file appears whole, even if the program crashes or another process saves the same module.
fn save(folder: &Path, name: &str, bytes: &[u8]) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    let mut file = tempfile::Builder::new().make_in(folder, |path| File::create_new(path))?;
    file.write_all(bytes)?;
    file.persist(folder.join(name))?;
    Ok(())
}

/// What a program asks of a pipeline.
pub struct Request<'a> {
    pub shader: &'a Shader,
    pub entry: &'a str,
    /// Each constant's id and bits.
    pub specialisations: Vec<(u32, u64)>,
    pub subgroup_size: Option<u32>,
    pub bounds: Bounds,
    pub allows_base: bool,
    pub keeps_listing: bool,
}

pub struct Pipeline {
    kernel: Kernel,
    allows_base: bool,
    threads: usize,
    time_limit: Option<Duration>,
    /// What messages call it.
    name: String,
    /// What the log says of it, if that is on.
    log_label: Option<String>,
    sanitizer: Option<Arc<Sanitizer>>,
    pub statistics: Vec<(&'static str, u32)>,
    pub listing: Option<String>,
}

impl Request<'_> {
    fn options(&self, settings: &Settings) -> Options {
        let mut options = Options::new()
            .target(settings.target)
            .entry(self.entry)
            .subgroup_size(self.subgroup_size.unwrap_or(settings.subgroup_sizes.usual))
            .bounds(self.bounds)
            .float_mode(settings.float_mode)
            .sanitize(settings.sanitizer.is_some())
            .specialise_bits(self.specialisations.clone())
            .symbol("kernel")
            .print_with(crate::error::write_lines)
            .keep_listing(self.keeps_listing)
            .probes(settings.probes.clone());
        if self.allows_base {
            options = options.base_group_at(PUSH_BYTES as u32);
        }
        options
    }

    /// Enough to compile the saved module again in the same way.
    fn log_label(&self, kernel: &Kernel) -> String {
        let constants = Vec::from_iter(self.specialisations.iter().map(|(id, bits)| format!("{id}={bits}")));
        let name = self.shader.name.as_deref().unwrap_or_default();
        let bounds = if self.bounds == Bounds::Checked { "checked" } else { "unchecked" };
        format!("{name} {} {} {bounds} [{}]", self.entry, kernel.target(), constants.join(","))
    }
}

/// Each thread keeps its compiler, but not one that has panicked, and not while the thread ends.
fn with_compiler<T>(work: impl FnOnce(&mut Compiler) -> T) -> T {
    thread_local!(static KEPT: Cell<Option<Compiler>> = const { Cell::new(None) });
    let mut compiler = KEPT.try_with(Cell::take).ok().flatten().unwrap_or_default();
    let outcome = work(&mut compiler);
    let _ = KEPT.try_with(|kept| kept.set(Some(compiler)));
    outcome
}

impl Pipeline {
    pub fn compile(request: &Request, settings: &Settings) -> Result<Pipeline> {
        heap::require_room()?;
        let refused = |why: wavesmith::Error| match why.kind() {
            ErrorKind::Unsupported => failure!(ERROR_FEATURE_NOT_PRESENT, "can't create a pipeline: {why}"),
            ErrorKind::System => failure!(ERROR_OUT_OF_HOST_MEMORY, "can't create a pipeline: {why}"),
            _ => failure!(ERROR_UNKNOWN, "can't create a pipeline: {why}"),
        };
        let (start, options) = (Instant::now(), request.options(settings));
        let program = with_compiler(|compiler| compiler.build(&request.shader.module, &options));
        let program = program.map_err(refused)?;
        let (statistics, listing) =
            (program.statistics().named().collect(), request.keeps_listing.then(|| program.listing()).flatten());
        let kernel = program.load().map_err(refused)?;
        let log_label = settings.log.then(|| request.log_label(&kernel));
        if let Some(label) = &log_label {
            say(format_args!("compile {} us {label}", start.elapsed().as_micros()));
        }
        Ok(Pipeline {
            kernel,
            allows_base: request.allows_base,
            threads: settings.threads,
            time_limit: settings.time_limit,
            name: format!("`{}` of {}", request.entry, request.shader.name.as_deref().unwrap_or("a module")),
            log_label,
            sanitizer: settings.sanitizer.clone(),
            statistics,
            listing,
        })
    }

    pub fn kernel(&self) -> &Kernel {
        &self.kernel
    }

    /// As [`Kernel::cost_bound`]. Images and tables have none, since binding them may take a compile, a decompression
    /// or a long walk.
    pub fn cost_bound(&self, groups: [u32; 3]) -> Option<u64> {
        let is_plain = self.bindings().iter().all(|binding| binding.kind.is_buffer() && !binding.is_table);
        self.kernel.cost_bound(groups).filter(|_| is_plain)
    }

    /// Those that a dispatch must supply, in order.
    pub fn bindings(&self) -> &[Binding] {
        self.kernel.interface().used_bindings()
    }

    /// The push constants as the kernel takes them. The base workgroup follows the program's own.
    pub fn push_block(&self, pushed: &[u8], base: [u32; 3]) -> Box<[u8]> {
        let size = self.kernel.interface().push_size as usize;
        let mut block = pushed[..pushed.len().min(size)].to_vec();
        if self.allows_base {
            block.resize(PUSH_BYTES, 0);
            block.extend(base.map(u32::to_le_bytes).as_flattened());
        }
        block.resize(size, 0);
        block.into()
    }

    /// # Safety
    ///
    /// The kernel must use device addresses only within live buffers, and keep to its bindings if its bounds are
    /// unchecked.
    pub unsafe fn dispatch(
        &self,
        groups: [u32; 3],
        resources: &[Resource],
        push: &[u8],
        canceller: &Canceller,
    ) -> Result {
        let logged = self.log_label.as_ref().map(|label| (label, Instant::now()));
        let mut dispatch = self.kernel.dispatch(groups);
        dispatch.threads(self.threads).push_bytes(push).cancel_with(canceller);
        if let Some(deadline) = self.time_limit.and_then(|limit| Instant::now().checked_add(limit)) {
            dispatch.deadline(deadline);
        }
        let addressed = self.sanitizer.as_ref().map(|sanitizer| sanitizer.addressed()).unwrap_or_default();
        // SAFETY: the dispatch is only run, and the caller vouches for the kernel.
        let ran = unsafe {
            resource::with_bound(dispatch, self.bindings(), resources, &addressed, |dispatch| match self.sanitizer {
                Some(_) => dispatch.sanitize(),
                None => dispatch.run_unchecked().map(|()| Vec::new()),
            })
        };
        if let Some((label, start)) = logged {
            let [x, y, z] = groups;
            say(format_args!("dispatch {} us {label} {x},{y},{z}", start.elapsed().as_micros()));
        }
        let outcome = ran?;
        let findings = outcome.as_deref().unwrap_or_else(wavesmith::Error::findings);
        if let Some(sanitizer) = &self.sanitizer {
            sanitizer.report(&self.name, findings);
        }
        match (&outcome, &self.sanitizer) {
            (Err(why), _) => Err(self.loss(why)),
            (Ok(_), Some(sanitizer)) => sanitizer.verdict(&self.name, findings),
            (Ok(_), None) => Ok(()),
        }
    }

    /// Says why a dispatch lost the device.
    fn loss(&self, why: &wavesmith::Error) -> vk::Result {
        let (name, setting) = (&self.name, variables::TIMEOUT.name);
        match (why.kind(), self.time_limit) {
            (ErrorKind::Cancelled, _) => {
                failure!(ERROR_DEVICE_LOST, "the device was destroyed while {name} was running")
            }
            (ErrorKind::TimedOut, Some(limit)) => {
                let seconds = limit.as_secs_f64();
                failure!(ERROR_DEVICE_LOST, "{name} ran past {setting} of {seconds} s, so the device is lost")
            }
            _ => failure!(ERROR_DEVICE_LOST, "{name} failed, so the device is lost: {why}"),
        }
    }
}

#[test]
fn a_thread_keeps_its_compiler_unless_that_panics() {
    // The log tells a used compiler from a new one.
    let write_log = |compiler: &mut Compiler| {
        let options = Options::new().probes(wavesmith::internal::Probes { time_passes: true, ..Default::default() });
        compiler.build(&Module::from_ir("empty.ir", "workgroup 1"), &options).unwrap();
    };
    with_compiler(write_log);
    assert_ne!(with_compiler(Compiler::take_log), "");
    let fail = |compiler: &mut Compiler| {
        write_log(compiler);
        panic!("in a compile");
    };
    assert!(std::panic::catch_unwind(|| with_compiler(fail)).is_err());
    assert_eq!(with_compiler(Compiler::take_log), "");
}
