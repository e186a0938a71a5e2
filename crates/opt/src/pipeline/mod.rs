//! Tables of stages, and the driver that runs them.
//!
//! A compile is the [`PORTABLE`] passes, then a back end's passes, then its machine stages. Each is a [`Stage`], which
//! the driver can time, dump, blame for a fault and, if it is optional, skip.

mod order;
mod portable;
mod probes;
mod trace;

use wavesmith_ir::Builder;

pub use self::order::{ORDER, Precedence, check_order};
pub use self::portable::{PORTABLE, Portable};
pub use self::probes::{Phase, Probes};
pub use self::trace::{Snapshot, Trace};
use crate::Analysed;

/// One row of a table.
pub struct Stage<Work> {
    pub label: Label,
    work: Work,
}

/// What is known of a stage without running it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Label {
    pub name: &'static str,
    /// It only improves the code, so later stages don't rely on it.
    pub is_optional: bool,
}

pub const fn optional<Work>(name: &'static str, work: Work) -> Stage<Work> {
    Stage { label: Label { name, is_optional: true }, work }
}

pub const fn required<Work>(name: &'static str, work: Work) -> Stage<Work> {
    Stage { label: Label { name, is_optional: false }, work }
}

/// The labels of a table, in order.
pub fn labels<Work>(table: &[Stage<Work>]) -> impl Iterator<Item = Label> {
    table.iter().map(|stage| stage.label)
}

/// A stage on the IR, which returns whether it changed the function. It may read its `Settings` and nothing else.
pub type Pass<Settings> = Stage<fn(&mut Analysed, &mut Builder, &Settings) -> bool>;

/// What machine stages work on.
pub trait Machine {
    /// The code as it stands, as text.
    fn dump(&self) -> String;
}

/// Why a stage stopped.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Failure {
    /// The kernel needs what the target lacks.
    Unsupported(String),
    /// The kernel is past a stated limit.
    TooLarge(String),
    /// A fault in the compiler. [`Trace::running`] says where.
    Internal(String),
}

impl std::fmt::Display for Failure {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let (Failure::Unsupported(message) | Failure::TooLarge(message) | Failure::Internal(message)) = self;
        f.write_str(message)
    }
}

impl std::error::Error for Failure {}

pub fn run_passes<Settings>(
    table: &[Pass<Settings>],
    function: &mut Analysed,
    builder: &mut Builder,
    settings: &Settings,
    trace: &mut Trace,
) -> Result<(), Failure> {
    for pass in table {
        if trace.begin(pass.label) {
            let changed = (pass.work)(function, builder, settings);
            trace.end_pass(function, changed)?;
        }
    }
    Ok(())
}

pub fn run_machine_stages<M: Machine>(
    table: &[Stage<impl Fn(&mut M) -> Result<(), Failure>>],
    machine: &mut M,
    trace: &mut Trace,
) -> Result<(), Failure> {
    for stage in table {
        if trace.begin(stage.label) {
            (stage.work)(machine)?;
            trace.end_machine_stage(machine);
        }
    }
    Ok(())
}
