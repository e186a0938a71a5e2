//! What costs a kernel time, and why.
//!
//! A cost is a rough count of one wave's instructions, as if every loop ran [`ROUNDS`] times. It only ranks.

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
}

fn weight(depth: u32) -> f64 {
    ROUNDS.powi(depth.min(DEEPEST) as i32)
}

/// The costliest first.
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
    let mut all = Vec::from_iter(all.into_iter().flatten());
    // Of the reasons for one thing on one line, the costliest is given.
    all.sort_by(|a, b| b.cost.total_cmp(&a.cost));
    for finding in all {
        let place = *places.entry((finding.row, finding.title.clone())).or_insert(findings.len());
        match findings.get_mut(place) {
            Some(alike) => (alike.cost, alike.count) = (alike.cost + finding.cost, alike.count + finding.count),
            None => findings.push(finding),
        }
    }
    findings.sort_by(|a, b| b.cost.total_cmp(&a.cost).then(a.row.cmp(&b.row)));
    findings
}
