//! Switches for looking into the compiler.

/// What a [`Trace`](super::Trace) logs, checks and skips.
#[derive(Clone, Debug, Default)]
pub struct Probes {
    /// Logs the time that each stage takes.
    pub time_passes: bool,
    /// Logs the code after each of these stages, or after `all`.
    pub dump_after: Vec<String>,
    /// Skips each of these optional stages and refinements of required ones, or `all` of them.
    pub disabled: Vec<String>,
    /// Verifies the IR after each pass, and checks the register allocation.
    pub verify: bool,
    /// Cuts every register file to this size, or to its minimum.
    pub registers: Option<u32>,
    /// Gives every branch the form that only very long code needs, on a target that has one.
    pub long_branches: bool,
    /// Tailors a kernel before its first dispatch of each kind, and fails if that does.
    pub tailors_at_once: bool,
    /// Makes no machine code, and leaves the IR to the interpreter as it is after this phase.
    pub stop_after: Option<Phase>,
}

/// The parts of a compile that leave IR.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    /// The passes for every target.
    Optimise,
    /// The passes for one target.
    Lower,
}

impl Probes {
    /// Stands for every stage in a list of names.
    pub const ALL: &str = "all";

    pub fn disables(&self, stage: &str) -> bool {
        includes(&self.disabled, stage)
    }

    pub(super) fn dumps(&self, stage: &str) -> bool {
        includes(&self.dump_after, stage)
    }
}

fn includes(names: &[String], stage: &str) -> bool {
    names.iter().any(|name| name == stage || name == Probes::ALL)
}
