//! Turns counts into tables.

use super::counts::Count;
use crate::table::{aligned, geometric_mean};

/// How many of the largest gains and losses the summary names.
const NAMED: usize = 3;
/// The summary names no kernel whose ratio is closer to 1 than this.
const LEAST_NAMED: f64 = 0.005;

/// Each kernel's counts before and after one change.
pub struct Comparison {
    pub name: String,
    pub kernels: Vec<(&'static str, Count, Count)>,
}

fn gain(before: Count, after: Count) -> f64 {
    before.executed as f64 / after.executed as f64
}

fn change(before: u64, after: u64) -> String {
    format!("{before} to {after}")
}

fn headings(names: &[&str]) -> Vec<Vec<String>> {
    vec![names.iter().map(|&name| name.into()).collect()]
}

pub fn summary(comparisons: &[Comparison]) -> String {
    let mut rows =
        headings(&["Measured", "Mean gain", "Better", "Worse", "Spills", "Reloads", "Largest gains", "Largest losses"]);
    for Comparison { name, kernels } in comparisons {
        let mut gains = Vec::from_iter(kernels.iter().map(|&(kernel, before, after)| (kernel, gain(before, after))));
        gains.sort_by(|a, b| a.1.total_cmp(&b.1));
        let total = |figure: fn(&Count) -> u64| {
            let before = kernels.iter().map(|(_, before, _)| figure(before)).sum();
            change(before, kernels.iter().map(|(_, _, after)| figure(after)).sum())
        };
        rows.push(vec![
            name.clone(),
            geometric_mean(gains.iter().map(|each| each.1)).map_or("-".into(), |mean| format!("{mean:.3}x")),
            gains.iter().filter(|each| each.1 > 1.0).count().to_string(),
            gains.iter().filter(|each| each.1 < 1.0).count().to_string(),
            total(|count| count.spills),
            total(|count| count.reloads),
            named(gains.iter().rev().filter(|each| each.1 > 1.0 + LEAST_NAMED)),
            named(gains.iter().filter(|each| each.1 < 1.0 - LEAST_NAMED)),
        ]);
    }
    aligned(rows, 1..6)
}

fn named<'a>(gains: impl Iterator<Item = &'a (&'a str, f64)>) -> String {
    Vec::from_iter(gains.take(NAMED).map(|(kernel, gain)| format!("`{kernel}` {gain:.2}x"))).join(", ")
}

pub fn by_kernel(comparisons: &[Comparison]) -> String {
    let mut rows = headings(&["Measured", "Kernel", "Executed", "Gain", "Spills", "Reloads"]);
    for Comparison { name, kernels } in comparisons {
        for &(kernel, before, after) in kernels.iter().filter(|(_, before, after)| before != after) {
            rows.push(vec![
                name.clone(),
                format!("`{kernel}`"),
                change(before.executed, after.executed),
                format!("{:.3}x", gain(before, after)),
                change(before.spills, after.spills),
                change(before.reloads, after.reloads),
            ]);
        }
    }
    aligned(rows, 2..6)
}
