//! What the caller chooses for a compile.

use wavesmith_opt::pipeline::Probes;

use crate::dispatch::Emulator;
use crate::error::{Result, error, listed};
use crate::variants::States;
use crate::{Sampler, Slot, SpecConstant, Target, Value, ViewState};

/// How to compile a kernel.
///
/// ```
/// use wavesmith::{FloatMode, Options};
///
/// let options = Options::new().entry("blur").specialise("radius", 3).float_mode(FloatMode::Strict);
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Options {
    pub(crate) target: Target,
    pub(crate) subgroup_size: Option<u32>,
    pub(crate) entry: Option<String>,
    specialisations: Vec<(Constant, Value)>,
    pub(crate) specialised_bits: Vec<(u32, u64)>,
    /// Each with its slot as text.
    stated: Vec<(String, Stated)>,
    /// What a dispatch has bound, which overrides what is stated.
    pub(crate) bound_states: States,
    /// The one dispatch that a tailored form serves.
    pub(crate) launch: Option<wavesmith_opt::Launch>,
    /// A variant must round as its tailored forms do, even if it has no word of its own to be tailored to.
    pub(crate) first_form_is_tailorable: bool,
    pub(crate) is_never_tailored: bool,
    pub(crate) base_group_at: Option<u32>,
    pub(crate) float_mode: FloatMode,
    pub(crate) bounds: Bounds,
    pub(crate) overlap: Overlap,
    pub(crate) sanitize: bool,
    pub(crate) printer: Option<crate::printf::Printer>,
    pub(crate) probes: Probes,
    pub(crate) emulator: Option<Emulator>,
    /// The kernel's symbol, if not the entry point's name.
    pub(crate) symbol: Option<String>,
    pub(crate) keeps_listing: bool,
}

#[derive(Clone, Debug)]
enum Constant {
    Id(u32),
    Name(String),
}

#[derive(Clone, Copy, Debug)]
enum Stated {
    View(ViewState),
    Sampler(Sampler),
}

/// The liberties that float arithmetic gets. `NoContraction` and `precise` hold in every mode.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum FloatMode {
    /// None, so that every target gives the same bits, apart from NaN payloads and the order of atomics and
    /// subgroup reductions.
    Strict,
    /// Fuses multiply-adds, and takes other liberties only where the kernel asks for them.
    #[default]
    Default,
    /// All that Vulkan allows.
    Fast,
}

/// What an access outside a buffer does.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Bounds {
    /// A load gives 0, and a store or an atomic does nothing.
    #[default]
    Checked,
    /// It is undefined behaviour, so the kernel runs only through
    /// [`run_unchecked`](crate::Dispatch::run_unchecked).
    Unchecked,
}

/// Whether the buffers of one dispatch may overlap. One that the kernel declares `restrict` never may.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Overlap {
    /// They may, and each invocation still sees its accesses in program order. The first dispatch in which a written
    /// buffer overlaps another compiles a cautious form of the kernel, so the others pay nothing.
    #[default]
    Possible,
    /// The caller promises that no written buffer overlaps another. If one does, a load may give a stale value.
    Never,
}

impl Options {
    /// The defaults: the only entry point, for this processor, with bounds checked.
    pub fn new() -> Options {
        Options::default()
    }

    /// Chooses what to compile for.
    pub fn target(self, target: Target) -> Options {
        Options { target, ..self }
    }

    /// Requires a subgroup size. [`Target`] lists the sizes that each target has.
    pub fn subgroup_size(self, lanes: u32) -> Options {
        Options { subgroup_size: Some(lanes), ..self }
    }

    /// Chooses among several compute entry points.
    pub fn entry(self, name: impl Into<String>) -> Options {
        Options { entry: Some(name.into()), ..self }
    }

    /// Sets the specialisation constant or WGSL override that has this name. The compile fails if there is none.
    pub fn specialise(mut self, name: impl Into<String>, value: impl Into<Value>) -> Options {
        self.specialisations.push((Constant::Name(name.into()), value.into()));
        self
    }

    /// Sets the specialisation constant or WGSL override that has this id. As in Vulkan, an id that the kernel lacks
    /// is ignored.
    pub fn specialise_id(mut self, id: u32, value: impl Into<Value>) -> Options {
        self.specialisations.push((Constant::Id(id), value.into()));
        self
    }

    /// Compiles for an image or a texel buffer of this [`Format`](crate::Format), or this format and swizzle.
    ///
    /// A dispatch may still bind any other, at the cost of a compile the first time. For a table, give each format that
    /// its elements have. The default is [`ImageType::usual_format`](crate::ImageType::usual_format).
    pub fn image<'s>(mut self, slot: impl Into<Slot<'s>>, state: impl Into<ViewState>) -> Options {
        self.stated.push((slot.into().to_string(), Stated::View(state.into())));
        self
    }

    /// Compiles for this sampler, as [`image`](Self::image) does for a format. The default is [`Sampler::LINEAR`].
    pub fn sampler<'s>(mut self, slot: impl Into<Slot<'s>>, sampler: Sampler) -> Options {
        self.stated.push((slot.into().to_string(), Stated::Sampler(sampler)));
        self
    }

    /// Chooses the liberties that float arithmetic gets.
    pub fn float_mode(self, float_mode: FloatMode) -> Options {
        Options { float_mode, ..self }
    }

    /// Chooses what an access outside a buffer does.
    pub fn bounds(self, bounds: Bounds) -> Options {
        Options { bounds, ..self }
    }

    /// Says whether the buffers of one dispatch may overlap.
    pub fn overlap(self, overlap: Overlap) -> Options {
        Options { overlap, ..self }
    }

    /// Whether a kernel on a CPU is compiled again for the group counts and integer push constants that it keeps being
    /// dispatched with, as it is by default. Results are the same. Turn it off where no dispatch may pause or allocate.
    pub fn tailor(self, tailor: bool) -> Options {
        Options { is_never_tailored: !tailor, ..self }
    }

    /// Compiles for the sanitizer: [`Dispatch::sanitize`](crate::Dispatch::sanitize) then lists a run's faults, and
    /// [`run`](crate::Dispatch::run) fails if there are any.
    ///
    /// The kernel is not optimised, and runs in the interpreter with its bounds checked. The target only chooses the
    /// subgroup size.
    pub fn sanitize(self, sanitize: bool) -> Options {
        Options { sanitize, ..self }
    }

    /// Makes `debugPrintfEXT` print; otherwise it does nothing. When a dispatch ends, even early, `printer` gets its
    /// messages as whole lines, in order of workgroup and invocation.
    ///
    /// ```
    /// let options = wavesmith::Options::new().print_with(|lines| eprint!("{lines}"));
    /// ```
    pub fn print_with(self, printer: fn(&str)) -> Options {
        Options { printer: Some(crate::printf::Printer(printer)), ..self }
    }

    /// For tests: a CPU's code is not loaded, and a dispatch hands it to `emulator`.
    #[doc(hidden)]
    pub fn emulator(self, emulator: Emulator) -> Options {
        Options { emulator: Some(emulator), ..self }
    }

    #[doc(hidden)]
    pub fn probes(self, probes: Probes) -> Options {
        Options { probes, ..self }
    }

    /// Sets constants of a SPIR-V module by id to these bits, whatever their types.
    #[doc(hidden)]
    pub fn specialise_bits(self, specialised_bits: Vec<(u32, u64)>) -> Options {
        Options { specialised_bits, ..self }
    }

    /// Adds the three u32 at this offset in the push constants to the workgroup's id.
    #[doc(hidden)]
    pub fn base_group_at(self, offset: u32) -> Options {
        Options { base_group_at: Some(offset), ..self }
    }

    /// Names the kernel in a listing or a code object.
    #[doc(hidden)]
    pub fn symbol(self, symbol: &str) -> Options {
        Options { symbol: Some(symbol.into()), ..self }
    }

    /// Keeps the assembly text. For a CPU that needs the `listing` feature.
    #[doc(hidden)]
    pub fn keep_listing(self, keeps_listing: bool) -> Options {
        Options { keeps_listing, ..self }
    }

    #[doc(hidden)]
    pub fn is_strict(&self) -> bool {
        self.float_mode == FloatMode::Strict
    }

    pub(crate) fn specialises(&self) -> bool {
        !self.specialisations.is_empty()
    }

    /// The views and samplers to compile a module for.
    pub(crate) fn states_for(&self, words: &[u32]) -> Result<States> {
        if self.stated.is_empty() || !self.bound_states.is_empty() {
            return Ok(self.bound_states.clone());
        }
        // If the entry point is not there, the reader says so.
        let is_chosen = |entry: &str| self.entry.as_ref().is_none_or(|wanted| wanted == entry);
        let interface = crate::module::describe(words)?.into_iter().find(|interface| is_chosen(&interface.entry));
        let (Some(interface), mut states) = (interface, States::new()) else { return Ok(States::new()) };
        for (slot, stated) in &self.stated {
            // As in a dispatch, a slot that the kernel lacks is ignored.
            let Some(index) = interface.find_binding(&**slot)? else { continue };
            let binding = &interface.bindings[index];
            let place = states.iter().position(|(own, _)| *own == binding.numbers()).unwrap_or_else(|| {
                states.push((binding.numbers(), Default::default()));
                states.len() - 1
            });
            let state = &mut states[place].1;
            match *stated {
                Stated::View(view) if binding.image.is_some() => {
                    binding.check_format(view.format)?;
                    state.views.retain(|_| binding.is_table);
                    state.add_view(view);
                }
                Stated::Sampler(sampler) if binding.kind.has_sampler() => {
                    state.samplers.retain(|_| binding.is_table);
                    state.add_sampler(sampler);
                }
                Stated::View(_) => return Err(binding.takes_no("format")),
                Stated::Sampler(_) => return Err(binding.takes_no("sampler")),
            }
        }
        Ok(states)
    }

    /// Those of `constants` that are set, each with its value's bits, in the order of setting.
    pub(crate) fn values_for<'a>(&self, constants: &'a [SpecConstant]) -> Result<Vec<(&'a SpecConstant, u64)>> {
        let mut values = Vec::new();
        for (key, value) in &self.specialisations {
            let found = constants.iter().find(|constant| match key {
                Constant::Id(id) => constant.id == Some(*id),
                Constant::Name(name) => constant.name.as_ref() == Some(name),
            });
            if let Some(constant) = found {
                let bits = value.to_bits(constant.ty);
                values.push((
                    constant,
                    bits.map_err(|why| error!(InvalidArgument, "constant {}: {why}", label(constant)))?,
                ));
            } else if let Constant::Name(name) = key {
                let known = listed(constants.iter().map(label));
                return Err(error!(
                    InvalidArgument,
                    "no specialisation constant is named `{name}`; the kernel has {known}"
                ));
            }
        }
        Ok(values)
    }
}

fn label(constant: &SpecConstant) -> String {
    constant.name.as_ref().map_or_else(|| constant.id.unwrap_or_default().to_string(), |name| format!("`{name}`"))
}
