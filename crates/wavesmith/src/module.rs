//! A kernel's source, loaded but not compiled.

use std::borrow::Cow;
use std::fmt;

use wavesmith_ir::{Builder, Function};

use crate::error::Result;
use crate::ir_text::IrText;
use crate::record::Record;
use crate::{Error, FloatMode, Interface, Options};

/// A SPIR-V or WGSL module with one or more compute entry points.
#[derive(Clone)]
pub struct Module(Source);

#[derive(Clone)]
enum Source {
    Spirv(std::sync::Arc<Vec<u32>>),
    #[cfg(feature = "wgsl")]
    Wgsl(std::sync::Arc<crate::wgsl::Wgsl>),
    Ir(IrText),
}

impl Module {
    /// Takes the bytes of a `.spv` file, in either byte order.
    ///
    /// # Errors
    ///
    /// If they are not whole words. All else is checked when the module is described or compiled.
    pub fn from_spirv(bytes: &[u8]) -> Result<Module> {
        wavesmith_spirv::words_from_bytes(bytes).map(Module::from_spirv_words).map_err(Error::from_reader)
    }

    /// Takes SPIR-V as words, which are checked when the module is described or compiled.
    pub fn from_spirv_words(words: impl Into<Vec<u32>>) -> Module {
        Module(Source::Spirv(words.into().into()))
    }

    /// Parses and validates WGSL. `name` stands for the file in errors.
    ///
    /// # Errors
    ///
    /// If `text` is not valid WGSL.
    #[cfg(feature = "wgsl")]
    pub fn from_wgsl(name: &str, text: &str) -> Result<Module> {
        Ok(Module(Source::Wgsl(crate::wgsl::Wgsl::parse(name, text)?.into())))
    }

    /// Takes the IR's text form, which is checked when the module is described or compiled.
    #[doc(hidden)]
    pub fn from_ir(name: &str, text: &str) -> Module {
        Module(Source::Ir(IrText::new(name, text)))
    }

    /// The interface of each compute entry point, with specialisation constants at their defaults.
    ///
    /// A buffer counts as used here if the code mentions it, and as written unless it is declared read-only.
    /// [`Kernel::interface`](crate::Kernel::interface) may therefore ask for less.
    ///
    /// # Errors
    ///
    /// If the module's declarations are invalid or unsupported.
    pub fn interfaces(&self) -> Result<Vec<Interface>> {
        match &self.0 {
            Source::Spirv(words) => describe(words),
            #[cfg(feature = "wgsl")]
            Source::Wgsl(wgsl) => wgsl.interfaces(),
            Source::Ir(ir) => Ok(vec![ir.read(ir.subgroup_size().unwrap_or(32))?.1]),
        }
    }

    /// The SPIR-V that a compile with `options` reads. It is empty for IR text.
    #[doc(hidden)]
    #[cfg_attr(not(feature = "wgsl"), allow(unused_variables))]
    pub fn spirv(&self, options: &Options) -> Result<Cow<'_, [u32]>> {
        Ok(match &self.0 {
            Source::Spirv(words) => Cow::Borrowed(words),
            #[cfg(feature = "wgsl")]
            Source::Wgsl(wgsl) => wgsl.to_spirv(options)?.into(),
            Source::Ir(_) => Cow::default(),
        })
    }

    /// The subgroup size, if the module is built for one.
    pub(crate) fn subgroup_size(&self) -> Option<u32> {
        if let Source::Ir(ir) = &self.0 { ir.subgroup_size() } else { None }
    }

    /// Whether the language has every variable written before the kernel's own code runs.
    pub(crate) fn zeroes_its_variables(&self) -> bool {
        !matches!(self.0, Source::Spirv(_) | Source::Ir(_))
    }

    /// Fails if `function`, which was read from this module, has a GPU's estimates. Only IR text can name them.
    pub(crate) fn refuse_estimates(&self, function: &Function) -> Result<()> {
        if let Source::Ir(ir) = &self.0 { ir.refuse_estimates(function) } else { Ok(()) }
    }

    /// Builds the entry point that `options` choose.
    pub(crate) fn read(
        &self,
        options: &Options,
        subgroup_size: u32,
        builder: &mut Builder,
        mut record: Option<&mut Record>,
    ) -> Result<(Function, Interface)> {
        let mut read = |words: &[u32], specialisations| {
            let float_mode = match options.float_mode {
                FloatMode::Strict => wavesmith_spirv::FloatMode::Strict,
                FloatMode::Default => wavesmith_spirv::FloatMode::Default,
                FloatMode::Fast => wavesmith_spirv::FloatMode::Fast,
            };
            let options = wavesmith_spirv::Options {
                entry: options.entry.clone(),
                specialisations,
                subgroup_size,
                float_mode,
                base_group_at: options.base_group_at,
                sanitize: options.sanitize,
                prints: options.printer.is_some(),
                states: options.states_for(words)?,
            };
            let read = match &mut record {
                Some(record) => record.read(words, &options, builder),
                None => wavesmith_spirv::read(words, &options, builder),
            };
            let (function, interface) = read.map_err(Error::from_reader)?;
            Ok((function, Interface::from_reader(interface)))
        };
        match &self.0 {
            Source::Spirv(words) => read(words, specialisations(words, options)?),
            #[cfg(feature = "wgsl")]
            Source::Wgsl(wgsl) => {
                let (function, interface) = read(&wgsl.to_spirv(options)?, Vec::new())?;
                Ok((function, wgsl.complete(interface)))
            }
            Source::Ir(ir) => options.values_for(&[]).and_then(|_| ir.read(subgroup_size)),
        }
    }
}

pub(crate) fn describe(words: &[u32]) -> Result<Vec<Interface>> {
    let interfaces = wavesmith_spirv::describe(words).map_err(Error::from_reader)?;
    Ok(interfaces.into_iter().map(Interface::from_reader).collect())
}

/// The id and the bits of each constant that `options` set.
fn specialisations(words: &[u32], options: &Options) -> Result<Vec<(u32, u64)>> {
    if !options.specialises() {
        return Ok(options.specialised_bits.clone());
    }
    // Constants belong to the module, so any entry point lists them all. If there is none, the reader says so.
    let Some(interface) = describe(words)?.pop() else { return Ok(Vec::new()) };
    let values = options.values_for(&interface.spec_constants)?;
    let typed = values.into_iter().filter_map(|(constant, bits)| Some((constant.id?, bits)));
    Ok(typed.chain(options.specialised_bits.iter().copied()).collect())
}

impl fmt::Debug for Module {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Module").finish_non_exhaustive()
    }
}
