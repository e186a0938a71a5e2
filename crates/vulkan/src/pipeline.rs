//! Shader modules, and the compute pipelines that are compiled from them.

use std::cell::RefCell;
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;
use std::time::Instant;

use wavesmith::internal::Probes;
use wavesmith::{Binding, Bounds, Compiler, ErrorKind, Kernel, Module, Options};

use crate::error::{Result, failure, say};
use crate::limits::PUSH_BYTES;
use crate::memory::{self, Resource};
use crate::sanitizer::Sanitizer;
use crate::settings::Settings;

pub struct Shader {
    module: Module,
    /// What the log, the saved file and the sanitizer call it, if any is on.
    name: Option<String>,
}

impl Shader {
    pub fn new(bytes: &[u8], settings: &Settings) -> Result<Shader> {
        let name = (settings.log || settings.save_modules.is_some() || settings.sanitizer.is_some()).then(|| {
            let mut hasher = DefaultHasher::new();
            bytes.hash(&mut hasher);
            format!("{:016x}.spv", hasher.finish())
        });
        if let Some((folder, name)) = settings.save_modules.as_ref().zip(name.as_ref())
            && let Err(why) = fs::create_dir_all(folder).and_then(|()| fs::write(folder.join(name), bytes))
        {
            say(format_args!("can't save a module in {}: {why}", folder.display()));
        }
        Ok(Shader { module: Module::from_spirv(bytes).map_err(|why| failure!(ERROR_UNKNOWN, "{why}"))?, name })
    }
}

/// What a program asks of a pipeline.
pub struct Request<'a> {
    pub shader: &'a Shader,
    pub entry: &'a str,
    /// Each constant's id and bits.
    pub specialisations: Vec<(u32, u64)>,
    pub subgroup_size: Option<u32>,
    pub robust: bool,
    pub allows_base: bool,
    pub keeps_listing: bool,
}

pub struct Pipeline {
    kernel: Kernel,
    allows_base: bool,
    threads: usize,
    /// What the log calls it, if that is on.
    label: Option<String>,
    /// The sanitizer, and what it calls the kernel.
    sanitizer: Option<(Arc<Sanitizer>, String)>,
    pub statistics: Vec<(&'static str, usize)>,
    pub listing: Option<String>,
}

impl Request<'_> {
    fn options(&self, settings: &Settings) -> Options {
        let mut options = Options::new()
            .target(settings.target)
            .entry(self.entry)
            .subgroup_size(self.subgroup_size.unwrap_or(settings.subgroup_sizes.usual))
            .bounds(if self.robust { Bounds::Checked } else { Bounds::Unchecked })
            .sanitize(settings.sanitizer.is_some())
            .specialise_bits(self.specialisations.clone())
            .code_object("kernel", self.keeps_listing)
            .probes(Probes { disabled: settings.disabled_passes.clone(), ..Probes::default() });
        if self.allows_base {
            options = options.base_group_at(PUSH_BYTES as u32);
        }
        options
    }

    /// Enough to compile the saved module again in the same way.
    fn label(&self, kernel: &Kernel) -> String {
        let constants = Vec::from_iter(self.specialisations.iter().map(|(id, bits)| format!("{id}={bits}")));
        let (name, bounds) = (self.shader.name.as_deref().unwrap_or_default(), if self.robust { "" } else { "un" });
        format!("{name} {} {} {bounds}checked [{}]", self.entry, kernel.target(), constants.join(","))
    }
}

impl Pipeline {
    pub fn compile(request: &Request, settings: &Settings) -> Result<Pipeline> {
        thread_local!(static COMPILER: RefCell<Compiler> = RefCell::default());
        let refused = |why: wavesmith::Error| match why.kind() {
            ErrorKind::Unsupported => failure!(ERROR_FEATURE_NOT_PRESENT, "can't create a pipeline: {why}"),
            ErrorKind::System => failure!(ERROR_OUT_OF_HOST_MEMORY, "can't create a pipeline: {why}"),
            _ => failure!(ERROR_UNKNOWN, "can't create a pipeline: {why}"),
        };
        let (start, options) = (Instant::now(), request.options(settings));
        let program = COMPILER.with_borrow_mut(|compiler| compiler.build(&request.shader.module, &options));
        let program = program.map_err(refused)?;
        let (statistics, listing) = (program.stats(), request.keeps_listing.then(|| program.listing()));
        let kernel = program.load().map_err(refused)?;
        let label = settings.log.then(|| request.label(&kernel));
        if let Some(label) = &label {
            say(format_args!("compile {} us {label}", start.elapsed().as_micros()));
        }
        let name = || format!("`{}` of {}", request.entry, request.shader.name.as_deref().unwrap_or_default());
        let sanitizer = settings.sanitizer.clone().map(|sanitizer| (sanitizer, name()));
        let (allows_base, threads) = (request.allows_base, settings.threads);
        Ok(Pipeline { kernel, allows_base, threads, label, sanitizer, statistics, listing })
    }

    pub fn kernel(&self) -> &Kernel {
        &self.kernel
    }

    /// Those that a dispatch must supply, in order.
    pub fn bindings(&self) -> impl Iterator<Item = &Binding> {
        self.kernel.interface().bindings.iter().take_while(|binding| binding.used)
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

    pub fn dispatch(&self, groups @ [x, y, z]: [u32; 3], buffers: &[Resource], push: &[u8]) -> Result {
        let logged = self.label.as_ref().map(|label| (label, Instant::now()));
        let mut dispatch = self.kernel.dispatch(groups);
        dispatch.threads(self.threads).push_bytes(push);
        let ran = match &self.sanitizer {
            None => memory::run_on(&mut dispatch, buffers),
            Some((sanitizer, name)) => memory::sanitize_on(&mut dispatch, buffers, &sanitizer.addressed())
                .and_then(|findings| sanitizer.report(name, &findings)),
        };
        if let Some((label, start)) = logged {
            say(format_args!("dispatch {} us {label} {x},{y},{z}", start.elapsed().as_micros()));
        }
        ran
    }
}
