//! What costs a kernel time, and why.
//!
//! In a measured kernel, a cost is a share of the time. In any other it only ranks: it is a rough count of one wave's
//! instructions, as if every loop ran [`ROUNDS`] times.

mod accesses;
mod passes;
mod registers;

use std::collections::HashMap;

use wavesmith_ir::Value;

use super::Subject;

const ROUNDS: f64 = 8.0;
/// Deeper loops weigh no more.
const DEEPEST: u32 = 12;

pub struct Finding {
    pub kind: &'static str,
    /// In the source.
    pub row: Option<usize>,
    /// An instruction of the last stage that shows it.
    pub at: Option<Value>,
    pub title: String,
    pub why: String,
    pub cost: f64,
    /// How often the line has it, once it is inlined, split and unrolled.
    pub count: usize,
    /// The steps that spill and reload, if that is what it is about.
    pub steps: Vec<u32>,
}

fn weight(depth: u32) -> f64 {
    ROUNDS.powi(depth.min(DEEPEST) as i32)
}

impl Subject<'_> {
    /// What these instructions of the last stage were measured to take, or else the `estimate`.
    fn cost(&self, instructions: impl IntoIterator<Item = Value>, estimate: f64) -> f64 {
        let Some(profile) = &self.profile else { return estimate };
        instructions.into_iter().map(|at| profile.at_least_a_trace(profile.instructions[at], at)).sum()
    }
}

/// The costliest first. Those whose code was measured and never ran are left out.
pub fn find(subject: &Subject) -> Vec<Finding> {
    let all = [
        accesses::find(subject),
        registers::spills(subject),
        registers::waves(subject),
        passes::unfused(subject),
        passes::arrays(subject),
        passes::switches(subject),
    ];
    let (mut findings, mut places) = (Vec::<Finding>::new(), HashMap::new());
    let has_run = |finding: &Finding| subject.profile.is_none() || finding.cost > 0.0;
    let mut all = Vec::from_iter(all.into_iter().flatten().filter(has_run));
    // Of the reasons for one thing on one line, the costliest is given.
    all.sort_by(|a, b| b.cost.total_cmp(&a.cost));
    for finding in all {
        let place = *places.entry((finding.row, finding.title.clone())).or_insert(findings.len());
        match findings.get_mut(place) {
            Some(alike) => {
                (alike.cost, alike.count) = (alike.cost + finding.cost, alike.count + finding.count);
                alike.steps.extend(finding.steps);
            }
            None => findings.push(finding),
        }
    }
    findings.sort_by(|a, b| b.cost.total_cmp(&a.cost).then(a.row.cmp(&b.row)));
    findings
}
