//! Follows one compile from stage to stage, and does what its probes ask.

use std::fmt::Write;
use std::time::{Duration, Instant};

use wavesmith_ir::{Function, Location, Value};

use super::{Failure, Label, Machine, Probes};
use crate::Analysed;

pub struct Trace<'a> {
    probes: &'a Probes,
    log: String,
    snapshots: Option<Vec<Snapshot>>,
    running: &'static str,
    /// When the running stage began, if stages are timed.
    began: Option<Instant>,
    total: Duration,
}

/// The IR after a pass.
pub struct Snapshot {
    /// The pass.
    pub name: &'static str,
    /// Its locations mean nothing.
    pub function: Function,
    /// For each instruction, the one in the snapshot before that it was made from, or `NONE`.
    pub parents: Vec<Value>,
}

impl<'a> Trace<'a> {
    pub fn new(probes: &'a Probes) -> Self {
        Trace { probes, log: String::new(), snapshots: None, running: "", began: None, total: Duration::ZERO }
    }

    /// A trace that also keeps the IR after each pass. The function then loses its source locations.
    pub fn with_snapshots(probes: &'a Probes) -> Self {
        Trace { snapshots: Some(Vec::new()), ..Trace::new(probes) }
    }

    /// The stage that began last, which is the one to blame for a fault.
    pub fn running(&self) -> &'static str {
        self.running
    }

    /// Returns whether the stage is to run.
    pub fn begin(&mut self, stage: Label) -> bool {
        if stage.is_optional && self.probes.disables(stage.name) {
            return false;
        }
        self.running = stage.name;
        self.began = self.probes.time_passes.then(Instant::now);
        true
    }

    /// Notes the end of the running stage, which left `function`.
    pub fn end_pass(&mut self, function: &mut Analysed, changed: bool) -> Result<(), Failure> {
        self.log_time(changed.then_some(function.body.len()));
        if self.probes.dumps(self.running) {
            let remark = if changed { "" } else { ", which changed nothing" };
            let _ = writeln!(self.log, "# after {}{remark}\n{:#}", self.running, **function);
        }
        if self.probes.verify {
            wavesmith_ir::verify(function).map_err(|why| Failure::Internal(format!("it left invalid IR: {why}")))?;
        }
        if let Some(snapshots) = &mut self.snapshots {
            snapshots.push(snapshot(self.running, function.edit(), snapshots.is_empty()));
        }
        Ok(())
    }

    pub(super) fn end_machine_stage(&mut self, machine: &impl Machine) {
        self.log_time(None);
        if self.probes.dumps(self.running) {
            let _ = writeln!(self.log, "# after {}\n{}", self.running, machine.dump());
        }
    }

    /// The times and dumps, and the snapshots.
    pub fn finish(mut self) -> (String, Vec<Snapshot>) {
        if self.probes.time_passes {
            let _ = writeln!(self.log, "{:14}{:10.1} us", "total", self.total.as_secs_f64() * 1e6);
        }
        (self.log, self.snapshots.unwrap_or_default())
    }

    fn log_time(&mut self, instructions: Option<usize>) {
        let Some(time) = self.began.map(|began| began.elapsed()) else { return };
        self.total += time;
        let size = instructions.map_or(String::new(), |count| format!("{count:9} instructions"));
        let _ = writeln!(self.log, "{:14}{:10.1} us{size}", self.running, time.as_secs_f64() * 1e6);
    }
}

/// Passes copy each instruction's location to whatever they make of it. So every instruction is given a location of
/// its own here, and the next snapshot can tell where each of its own came from.
#[cold]
fn snapshot(name: &'static str, function: &mut Function, is_first: bool) -> Snapshot {
    let Function { body, debug, .. } = function;
    let parent = |location: u32| if is_first { Value::NONE } else { Value(location.wrapping_sub(1)) };
    let parents = body.origins.iter().map(|origin| parent(origin.location)).collect();
    body.origins.iter_mut().zip(1..).for_each(|(origin, location)| origin.location = location);
    debug.locations = Vec::new();
    let snapshot = Snapshot { name, function: function.clone(), parents };
    function.debug.locations = vec![Location::default(); function.body.len() + 1];
    snapshot
}
