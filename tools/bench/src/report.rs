//! Turns a race's times into tables.

use std::{fs, thread};

use crate::cases::ONE_WORKGROUP;
use crate::engines::Times;
use crate::race::{Race, Results};
use crate::table::{self, Column, Unit, three_digits};

/// Picks one contender's times.
type Who<'a> = &'a dyn Fn(&Results) -> Option<Times>;
/// Picks one of the times.
type What = fn(Times) -> f64;

const FIRST_COMPILE: What = |times| times.first_compile;
const BEST_COMPILE: What = |times| times.best_compile;
const RUN: What = |times| times.dispatch;

pub fn markdown(race: &Race) -> String {
    let (arguments, threads) = (race.arguments, race.arguments.threads);
    let ours: Who = &|results| results.wavesmith(threads);
    let (one_thread, two_threads): (Who, Who) = (&|all| all.wavesmith(1), &|all| all.wavesmith(2));
    let time = |heading: &str, who: Who, what: What| {
        column(race, format!("{heading}, ms"), Unit::Milliseconds, |results| who(results).map(what))
    };

    let mut text = setting(race);
    let mut section = |title: &str, columns: &[Column]| {
        if !columns[0].cells.is_empty() {
            text += &format!("\n### {title}\n\n{}", table::markdown(columns));
        }
    };
    let compiles = [("First compile", FIRST_COMPILE), ("Best compile", BEST_COMPILE)];
    if arguments.vulkan {
        let theirs: Who = &Results::vulkan;
        let compare = |(name, what)| {
            [time(name, ours, what), time("Vulkan", theirs, what), ratio(race, "Ratio", theirs, ours, what)]
        };
        section("Run time beside Vulkan", &compare(("Run", RUN)));
        section("Compile time beside Vulkan", compiles.map(compare).as_flattened());
    } else {
        section("Times", &[compiles[0], compiles[1], ("Run", RUN)].map(|(name, what)| time(name, ours, what)));
    }
    if arguments.ispc {
        let theirs: Who = &Results::ispc;
        let speed = ratio(race, "Ratio", theirs, one_thread, RUN);
        section(
            "Run time beside ISPC, on one thread",
            &[time("Run", one_thread, RUN), time("ISPC", theirs, RUN), speed],
        );
    }
    if arguments.scaling {
        let gain = ratio(race, "Ratio", one_thread, two_threads, RUN);
        section("Two threads", &[time("One thread", one_thread, RUN), time("Two threads", two_threads, RUN), gain]);
    }

    if let Some(results) = race.results.iter().find(|results| results.name == ONE_WORKGROUP.name) {
        let microseconds = |who: Who| who(results).map(|times| three_digits(times.dispatch * 1e6));
        let on_vulkan = microseconds(&Results::vulkan).map(|cost| format!(", and {cost} µs on Vulkan"));
        if let Some(cost) = microseconds(ours) {
            text += &format!("\nA dispatch of one workgroup takes {cost} µs{}.\n", on_vulkan.unwrap_or_default());
        }
    }
    text
}

/// How many times faster Wavesmith is than each peer.
pub fn ratios_to_peers(race: &Race) -> Vec<Column> {
    let mut columns = Vec::new();
    if let Some(device) = &race.vulkan_device {
        let driver = if device.starts_with("llvmpipe") { "lavapipe" } else { "Vulkan" };
        for (name, what) in [("First compile", FIRST_COMPILE), ("Run", RUN)] {
            let ours: Who = &|results| results.wavesmith(race.arguments.threads);
            columns.push(ratio(race, &format!("{name}, against {driver}"), &Results::vulkan, ours, what));
        }
    }
    if race.arguments.ispc {
        columns.push(ratio(race, "Run, against ISPC", &Results::ispc, &|results| results.wavesmith(1), RUN));
    }
    columns
}

fn column(race: &Race, heading: String, unit: Unit, figure: impl Fn(&Results) -> Option<f64>) -> Column {
    let kernels = race.results.iter().filter(|results| results.name != ONE_WORKGROUP.name);
    Column { heading, unit, cells: kernels.map(|results| (results.name, figure(results))).collect() }
}

fn ratio(race: &Race, heading: &str, above: Who, below: Who, what: What) -> Column {
    column(race, heading.into(), Unit::Ratio, |results| Some(what(above(results)?) / what(below(results)?)))
}

/// What the figures depend on.
fn setting(race: &Race) -> String {
    let cpuinfo = fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let model = cpuinfo.lines().find_map(|line| line.strip_prefix("model name")?.split_once(": "));
    let threads = match race.arguments.threads {
        0 => thread::available_parallelism().map_or(1, usize::from),
        threads => threads,
    };
    let processor = model.map_or("unknown", |(_, model)| model);
    let device = race.vulkan_device.as_ref().map(|device| format!(" Vulkan device: {device}.")).unwrap_or_default();
    format!("Processor: {processor}. Target: {}. Threads: {threads}.{device}\n", race.target)
}
