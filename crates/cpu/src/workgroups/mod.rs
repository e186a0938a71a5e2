//! Turns a kernel for one invocation into a program with which one wave runs a row of workgroups.
//!
//! Needs legalised IR. Afterwards the only built-ins are `Lane`, `GroupX`, `GroupEndX`, `GroupY`, `GroupZ` and the
//! group counts, and there is no barrier and no private region. The waves of a workgroup run
//!
//! - one after another, if none waits for another ([`loops`]), and may [`regroup`] at long loops;
//! - in a loop for each stretch between barriers, if all that have not returned take one path to them ([`fission`]);
//! - otherwise as [`coroutines`]. Then the workgroup size stays a multiple of the wave's, and `Subgroup` remains.

mod cells;
mod coroutines;
mod counters;
mod fission;
mod invocation;
mod loops;
mod observations;
mod phases;
mod plan;
mod polling;
mod regroup;
mod returns;
mod tiling;
mod width;

use wavesmith_ir::{Builder, Region, Space};
use wavesmith_opt::{Analysed, Uniformity, split_inductions};

use self::cells::Frames;
use self::invocation::Lowering;
pub(crate) use self::observations::Observations;
use self::plan::Plan;
use self::regroup::Regrouping;
use self::tiling::{Pattern, Tiling};
use crate::VectorFile;

/// What the target offers a wave.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct WorkgroupPolicy {
    pub file: VectorFile,
    /// A kernel that can't observe its subgroups may get a wave of up to this many registers.
    pub max_parts: u32,
    pub may_regroup: bool,
}

/// Lowers workgroups to loops or coroutines.
pub fn lower_workgroups(function: &mut Analysed, builder: &mut Builder, policy: &WorkgroupPolicy) -> bool {
    let observed = Observations::new(function);
    let (tiling, mut uniformity) = width::choose_tiling(function, &observed, policy);
    function.edit().subgroup_size = tiling.lanes;
    let waves_wait = tiling.waves() > 1 && (observed.has_barrier || !observed.polls.is_empty());
    let mut plan = None;
    if waves_wait && observed.polls.is_empty() {
        // A counter that differs among lanes would cross barriers in memory, which hides its stride. Split into a first
        // value and a uniform count, it is recomputed instead.
        let uniformity = uniformity.take().unwrap_or_else(|| tiling.uniformity_of_values(function));
        if let Some(split) = split_inductions(&function.body, builder, &uniformity, Uniformity::Group) {
            function.edit().body = split;
        }
        plan = Plan::new(function, &tiling);
        if plan.is_none()
            && let Some(turned) = returns::exit_first(&function.body, builder, &tiling.uniformity_of_values(function))
        {
            function.edit().body = turned;
            plan = Plan::new(function, &tiling);
        }
    }

    // Waves that wait for each other are under way together, so each needs private memory of its own.
    let frames = if waves_wait { Frames::ForEachWave } else { Frames::Reused };
    let mut lowering = Lowering::new(function, builder, &observed, &tiling, frames);
    let added = match &plan {
        Some(plan) => fission::emit(&mut lowering, plan),
        None if waves_wait => coroutines::emit(&mut lowering),
        None if policy.may_regroup => {
            loops::emit(&mut lowering, Regrouping::of(function, &observed, &tiling, uniformity).as_ref())
        }
        None => loops::emit(&mut lowering, None),
    };
    let function = function.edit();
    builder.finish(&mut function.body);

    cells::share_private_regions(function, &tiling, frames);
    if let Some((name, size)) = added {
        let name = function.debug.add_name(name);
        function.regions.push(Region { space: Space::Workgroup, size, name });
    }
    // Idle lanes may now lie in workgroups past the last.
    function.group_counts = None;
    function.workgroup_size = [tiling.lanes * if waves_wait && plan.is_none() { tiling.waves() } else { 1 }, 1, 1];
    if tiling.pattern == Pattern::AcrossGroups {
        function.groups_per_wave = tiling.row_lanes().div_ceil(tiling.size[0]);
    }
    true
}

/// The name and size of a workgroup region that a strategy needs for itself. It follows the kernel's own regions.
type AddedRegion = Option<(&'static str, u32)>;
