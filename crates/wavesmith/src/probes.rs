//! Switches for looking into the compiler, and the record of one compile that they ask for.

use std::fmt::Write;
use std::time::{Duration, Instant};

use wavesmith_ir::Function;

use crate::error::{Result, error, listed};
use crate::pipeline::{Phase, optional_passes, stages};
use crate::record::Record;

/// Stands for every pass in a list of names.
const ALL: &str = "all";

/// Times and dumps go to [`Compiler::take_log`](crate::Compiler::take_log).
#[derive(Clone, Debug, Default)]
pub struct Probes {
    /// Logs the time that each stage takes.
    pub time_passes: bool,
    /// Logs the IR after each of these [`stages`], or after `all`.
    pub dump_after: Vec<String>,
    /// Skips each of these [`optional_passes`], or `all` of them.
    pub disabled: Vec<String>,
    /// Verifies the IR after each stage, and checks the register allocation.
    pub verify: bool,
    /// Cuts every register file to this size, or to its minimum.
    pub registers: Option<u32>,
    /// Makes no machine code, and leaves the IR to the interpreter as it is after this phase.
    pub stop_after: Option<Phase>,
}

impl Probes {
    pub(crate) fn check_names(&self) -> Result<()> {
        let check = |names: &[String], known: fn() -> Vec<&'static str>, what| {
            names.iter().find(|&name| name != ALL && !known().contains(&name.as_str())).map_or(Ok(()), |name| {
                Err(error!(InvalidArgument, "`{name}` is not {what}; those are {}", listed(known())))
            })
        };
        check(&self.dump_after, stages, "a stage that leaves IR")?;
        check(&self.disabled, optional_passes, "an optional pass")
    }

    pub(crate) fn disables(&self, pass: &str) -> bool {
        includes(&self.disabled, pass)
    }
}

fn includes(names: &[String], stage: &str) -> bool {
    names.iter().any(|name| name == stage || name == ALL)
}

/// Follows one compile from stage to stage.
pub(crate) struct Trace<'a> {
    pub probes: &'a Probes,
    log: &'a mut String,
    pub record: Option<&'a mut Record>,
    /// The stage to blame for a panic.
    pub running: &'static str,
    /// When the running stage began, if stages are timed.
    began: Option<Instant>,
    total: Duration,
}

impl<'a> Trace<'a> {
    pub fn new(probes: &'a Probes, log: &'a mut String, record: Option<&'a mut Record>) -> Self {
        Trace {
            probes,
            log,
            record,
            running: "read",
            began: probes.time_passes.then(Instant::now),
            total: Duration::ZERO,
        }
    }

    /// Notes the end of a stage of the back end.
    pub fn finished(&mut self, stage: &str) {
        self.log_time(stage, None);
        self.restart_clock();
    }

    /// Notes the end of the running stage, which left `function`.
    pub fn finished_ir(&mut self, function: &mut Function, changed: bool) -> Result<()> {
        let stage = self.running;
        self.log_time(stage, changed.then_some(function.body.len()));
        if includes(&self.probes.dump_after, stage) {
            let _ = match changed {
                true => writeln!(self.log, "# after {stage}\n{function:#}"),
                false => writeln!(self.log, "# after {stage}, which changed nothing\n{function:#}"),
            };
        }
        if self.probes.verify {
            wavesmith_ir::verify(function).map_err(|why| error!(Internal, "`{stage}` left invalid IR: {why}"))?;
        }
        if let Some(record) = &mut self.record {
            record.add_stage(stage, function);
        }
        self.restart_clock();
        Ok(())
    }

    pub fn log_total(&mut self) {
        if self.probes.time_passes {
            let _ = writeln!(self.log, "{:14}{:10.1} us", "total", self.total.as_secs_f64() * 1e6);
        }
    }

    fn log_time(&mut self, stage: &str, instructions: Option<usize>) {
        let Some(time) = self.began.map(|began| began.elapsed()) else { return };
        self.total += time;
        let size = instructions.map_or(String::new(), |count| format!("{count:9} instructions"));
        let _ = writeln!(self.log, "{stage:14}{:10.1} us{size}", time.as_secs_f64() * 1e6);
    }

    fn restart_clock(&mut self) {
        self.began = self.began.map(|_| Instant::now());
    }
}
