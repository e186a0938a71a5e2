//! Measures a dispatch: where its time goes, and how many lanes are on there.
//!
//! The interpreter counts what the last stage's IR executes. Code that this processor runs is sampled too; any other is
//! taken to spend as long on each instruction as on the next.

use std::time::{Duration, Instant};

use anyhow::Result;
use wavesmith::Kernel;
use wavesmith::internal::{Count, Counts, Program};
use wavesmith_backend::{Decisions, Line};
use wavesmith_ir::{Class, Op, Value, ValueMap};

use crate::history::Stage;

/// With so many, a share is within about 1% of the whole.
const WANTED_SAMPLES: u32 = 5000;
/// Fewer say less than the counts do.
const FEWEST_SAMPLES: u32 = 200;
/// No dispatch starts after this.
const PATIENCE: Duration = Duration::from_secs(3);

pub struct Measurements {
    counts: Counts,
    /// For each byte of the machine code, if there are enough.
    hits: Option<Vec<u32>>,
}

impl Measurements {
    /// Adds samples to the counts. `dispatch` runs a kernel on the calling thread, each time from the same inputs.
    pub fn take(program: &Program, counts: Counts, dispatch: &mut dyn FnMut(&Kernel) -> Result<()>) -> Result<Self> {
        let Some((kernel, samples)) = program.for_sampling()? else { return Ok(Measurements { counts, hits: None }) };
        let began = Instant::now();
        while samples.hits().sum::<u32>() < WANTED_SAMPLES && began.elapsed() < PATIENCE {
            // A short dispatch is repeated under one timer, since it may end before the timer's first tick.
            let round = Instant::now();
            samples.take_during(|| {
                loop {
                    dispatch(&kernel)?;
                    if round.elapsed() > PATIENCE / 100 {
                        return anyhow::Ok(());
                    }
                }
            })?;
        }
        let hits = Some(Vec::from_iter(samples.hits())).filter(|hits| hits.iter().sum::<u32>() >= FEWEST_SAMPLES);
        Ok(Measurements { counts, hits })
    }
}

/// The measurements as shares of the whole time, from 0 to 1.
pub struct Profile<'a> {
    counts: &'a Counts,
    pub samples: Option<u32>,
    /// For each line of machine code, each step of the survey, and each instruction of the last stage.
    pub lines: Vec<f64>,
    pub steps: Vec<f64>,
    pub instructions: ValueMap<f64>,
    /// For each row of the source. `None` if it never ran.
    pub rows: Vec<Option<RowProfile>>,
    /// The share of code that has no row, such as the loops over workgroups.
    pub unplaced: f64,
}

#[derive(Clone, Copy)]
pub struct RowProfile {
    pub share: f64,
    /// The part of a wave's lanes that were on. `None` if only workgroups that were not counted came here.
    pub lanes: Option<f64>,
}

impl<'a> Profile<'a> {
    pub fn new(measured: &'a Measurements, stage: &Stage, decisions: Option<&Decisions>, row_count: usize) -> Self {
        let (body, counts) = (&stage.function.body, &measured.counts);
        let does_work = |at: Value| match body[at].op.class() {
            Class::Floating => false,
            Class::Control => matches!(body[at].op, Op::If | Op::Break | Op::Continue),
            _ => body[at].op != Op::Param,
        };
        let mut profile = Profile {
            counts,
            samples: measured.hits.as_ref().map(|hits| hits.iter().sum()),
            lines: Vec::new(),
            steps: Vec::new(),
            instructions: ValueMap::new(body, 0.0),
            rows: Vec::new(),
            unplaced: 0.0,
        };
        match decisions {
            Some(decisions) => profile.spread(decisions, measured.hits.as_deref()),
            None => {
                let waves = |at| if does_work(at) { counts.instructions[at].waves as f64 } else { 0.0 };
                profile.instructions = ValueMap(shares(body.values().map(waves).collect()));
            }
        }
        let mut sums = vec![(0.0, Count::default()); row_count];
        for (at, row) in body.values().filter_map(|at| Some((at, stage.rows[at]?))) {
            let ((share, sum), count) = (&mut sums[row], counts.instructions[at]);
            *share += profile.instructions[at];
            if does_work(at) {
                (sum.waves, sum.lanes) = (sum.waves + count.waves, sum.lanes + count.lanes);
            }
        }
        let width = f64::from(stage.function.subgroup_size);
        profile.unplaced = (1.0 - sums.iter().map(|sum| sum.0).sum::<f64>()).max(0.0);
        let row = |(share, Count { waves, lanes }): (f64, Count)| {
            let lanes = (waves != 0).then(|| lanes as f64 / waves as f64 / width);
            (share > 0.0 || lanes.is_some()).then_some(RowProfile { share, lanes })
        };
        profile.rows = sums.into_iter().map(row).collect();
        profile
    }

    /// Gives each line of machine code its share, and passes that on to its steps and their instructions.
    fn spread(&mut self, Decisions { survey, lines, .. }: &Decisions, hits: Option<&[u32]>) {
        let source = |step: u32| Some(survey.steps[step as usize].source).filter(|&at| at != Value::NONE);
        let executed = |line: &Line| {
            let at = line.steps.iter().filter(|_| !line.is_aside).find_map(|&step| source(step));
            at.map_or(0.0, |at| self.waves(at) as f64)
        };
        self.lines = shares(hits.map_or_else(|| lines.iter().map(executed).collect(), |hits| sampled(lines, hits)));
        self.steps = vec![0.0; survey.steps.len()];
        for (line, share) in lines.iter().zip(&self.lines) {
            for &step in &line.steps {
                let part = share / line.steps.len() as f64;
                self.steps[step as usize] += part;
                source(step).into_iter().for_each(|at| self.instructions[at] += part);
            }
        }
    }

    /// How many times a wave came to an instruction of the last stage.
    pub fn waves(&self, at: Value) -> u64 {
        self.counts.instructions.0.get(at.index()).map_or(0, |count| count.waves)
    }

    /// A share, or a trace for code that ran but was never sampled.
    pub fn at_least_a_trace(&self, share: f64, at: Value) -> f64 {
        share + self.waves(at) as f64 * f64::MIN_POSITIVE
    }

    /// What a share is of.
    pub fn unit(&self) -> &'static str {
        if self.samples.is_some() { "time" } else { "instructions" }
    }

    /// How it was measured, as a sentence.
    pub fn method(&self) -> String {
        let Counts { groups_run, groups, .. } = *self.counts;
        let counted = match groups_run == groups {
            true => crate::counted(groups as usize, "workgroup"),
            false => format!("{groups_run} of {groups} workgroups"),
        };
        match self.samples {
            Some(samples) => {
                format!("Time is from {samples} samples on one thread, and lanes are counted in {counted}.")
            }
            None => format!("Nothing was timed: instructions and lanes are counted in {counted}."),
        }
    }

    /// The rows that ran, the costliest first.
    pub fn costliest_rows(&self) -> Vec<(usize, RowProfile)> {
        let mut rows = Vec::from_iter(self.rows.iter().enumerate().filter_map(|(row, ran)| Some((row, (*ran)?))));
        rows.sort_by(|a, b| b.1.share.total_cmp(&a.1.share));
        rows
    }
}

/// A thread is interrupted once an instruction has finished, so a sample belongs to the one before. After a label there
/// is no telling which that was.
fn sampled(lines: &[Line], hits: &[u32]) -> Vec<f64> {
    let mut samples = vec![0.0; lines.len()];
    for (row, offset) in lines.iter().enumerate().filter_map(|(row, line)| Some((row, line.offset?))) {
        let before = row.checked_sub(1).filter(|&before| lines[before].offset.is_some());
        samples[before.unwrap_or(row)] += f64::from(hits[offset]);
    }
    samples
}

fn shares(amounts: Vec<f64>) -> Vec<f64> {
    let total = amounts.iter().sum::<f64>().max(1.0);
    amounts.into_iter().map(|amount| amount / total).collect()
}
