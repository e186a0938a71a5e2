//! The one interface to a back end: what it is given, and what it gives back.
//!
//! Internal to Wavesmith: this interface changes between releases. Use the `wavesmith` crate.

mod code;
mod decisions;
mod kernarg;

pub use code::{Code, CpuCode, GpuCode, Procedure, Runnable, Statistics};
pub use decisions::{Access, Decisions, Limit, Line, Obstacle, Occupancy};
pub use kernarg::KernargLayout;
use wavesmith_ir::{Builder, Repertoire};
use wavesmith_opt::pipeline::{Failure, Label, Precedence, Probes, Trace};
use wavesmith_opt::{Analysed, Launch, UnrollPolicy};
pub use wavesmith_wave::Refinements;

/// A code generator for one target.
pub trait Backend: Sync {
    fn capabilities(&self) -> Capabilities;

    /// The first thing that this machine lacks to run the target's code.
    fn missing_feature(&self) -> Option<&'static str>;

    /// Its passes and then its machine stages, in the order in which they run.
    fn stages(&self) -> Vec<Label>;

    /// What their order must keep to, beyond [`ORDER`](wavesmith_opt::pipeline::ORDER).
    fn order(&self) -> &'static [Precedence];

    /// Runs its passes on a function that has been through the portable ones.
    fn lower(
        &self,
        function: &mut Analysed,
        builder: &mut Builder,
        job: &Job,
        trace: &mut Trace,
    ) -> Result<(), Failure>;

    /// Runs its machine stages on a function that it has lowered.
    fn generate(&self, function: &Analysed, job: &Job, trace: &mut Trace) -> Result<Code, Failure>;
}

/// All that the rest of the compiler knows of a target.
#[derive(Clone, Copy)]
pub struct Capabilities {
    /// The default comes first.
    pub subgroup_sizes: &'static [u32],
    /// Whether a processor runs its code directly, so that `native` may choose it.
    pub is_cpu: bool,
    pub repertoire: Repertoire,
    pub unrolling: UnrollPolicy,
}

/// What is asked of one compile.
#[derive(Clone, Copy)]
pub struct Job<'a> {
    /// The kernel's name in a listing or a code object.
    pub symbol: &'a str,
    /// The number of buffers among the arguments, and the size of the push constants.
    pub buffer_slots: u32,
    pub push_bytes: u32,
    pub checked_bounds: bool,
    /// Loops must watch a dispatch's stop flag.
    pub is_stoppable: bool,
    /// The caller heeds [`CpuCode::row_axis`].
    pub may_turn_rows: bool,
    /// The source writes all its workgroup and private memory before reading any, so nothing need be cleared.
    pub zeroes_its_variables: bool,
    /// Forms for single dispatches may take over from each other and from the general one, so all must round alike.
    pub may_be_tailored: bool,
    /// The only dispatch that the code must serve, if there is one.
    pub launch: Option<&'a Launch>,
    /// Whether [`Code::listing`] and [`Code::decisions`] are wanted.
    pub wants_listing: bool,
    pub wants_decisions: bool,
    pub probes: &'a Probes,
}

impl<'a> Job<'a> {
    /// A kernel named `main` that has no arguments, with bounds checked.
    pub fn new(probes: &'a Probes) -> Job<'a> {
        Job {
            symbol: "main",
            buffer_slots: 0,
            push_bytes: 0,
            checked_bounds: true,
            is_stoppable: false,
            may_turn_rows: false,
            zeroes_its_variables: false,
            may_be_tailored: false,
            launch: None,
            wants_listing: false,
            wants_decisions: false,
            probes,
        }
    }

    pub fn refinements(&self) -> Refinements {
        Refinements::without(|name| self.probes.disables(name))
    }
}

/// For an instruction that an earlier pass should have removed.
pub fn unselectable(function: &wavesmith_ir::Function, at: wavesmith_ir::Value) -> Failure {
    let inst = &function.body[at];
    Failure::Internal(format!("the target has no code for `{}` on {}", inst.op.name(), inst.ty.name()))
}

/// For a register allocation that could not be made, or is wrong.
pub fn misallocated(cause: wavesmith_wave::Error) -> Failure {
    if cause.is_too_large { Failure::TooLarge(cause.message) } else { Failure::Internal(cause.message) }
}
