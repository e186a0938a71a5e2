//! Turns a kernel for one invocation into a program with which one wave runs a row of workgroups.
//!
//! Needs legalised IR. Afterwards the only built-ins are `Lane`, `GroupX`, `GroupEndX`, `GroupY`, `GroupZ` and the
//! group counts, and there is no barrier and no private region. The waves of a workgroup run
//!
//! - one after another, if none waits for another ([`loops`]);
//! - in a loop for each stretch between barriers, if the whole workgroup takes one path to them ([`fission`]);
//! - otherwise as [`coroutines`]. Then the workgroup size stays a multiple of the wave's, and `Subgroup` remains.

mod cells;
mod coroutines;
mod fission;
mod invocation;
mod loops;
mod plan;
mod polling;
mod shape;
mod survey;
mod width;

use wavesmith_ir::{Builder, Region, Space};

use wavesmith_opt::Analysed;

use self::invocation::Lowering;
use self::plan::Plan;
use self::shape::{Layout, Shape};
use self::survey::Survey;
use wavesmith_opt::split_inductions;
use wavesmith_opt::{Level, levels};

/// What the target offers a wave.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct WorkgroupPolicy {
    pub vector_registers: u32,
    /// A kernel that can't observe its subgroups may get a wave of up to this many times the subgroup size.
    pub max_parts: u32,
}

/// Lowers workgroups to loops or coroutines.
pub fn lower_workgroups(function: &mut Analysed, builder: &mut Builder, policy: &WorkgroupPolicy) -> bool {
    let survey = Survey::new(function);
    let shape = width::choose_shape(function, &survey, policy);
    function.edit().subgroup_size = shape.lanes;
    let waves_wait = shape.waves() > 1 && (survey.has_barrier || !survey.polls.is_empty());
    let mut plan = None;
    if waves_wait && survey.polls.is_empty() {
        // An index that went through a slot would lose its stride.
        let levels = levels(function, |builtin| shape.level(builtin));
        if let Some(split) = split_inductions(&function.body, builder, &levels, Level::Group) {
            function.edit().body = split;
        }
        plan = Plan::new(function, &shape);
    }

    let mut lowering = Lowering::new(function, builder, &survey, &shape, waves_wait);
    let added = match &plan {
        Some(plan) => fission::emit(&mut lowering, plan),
        None if waves_wait => coroutines::emit(&mut lowering),
        None => loops::emit(&mut lowering),
    };
    let function = function.edit();
    builder.finish(&mut function.body);

    cells::share_private_regions(function, &shape, waves_wait);
    if let Some((name, size)) = added {
        let name = function.debug.add_name(name);
        function.regions.push(Region { space: Space::Workgroup, size, name });
    }
    function.workgroup_size = [shape.lanes * if waves_wait && plan.is_none() { shape.waves() } else { 1 }, 1, 1];
    if shape.layout == Layout::Packed {
        function.groups_per_wave = shape.lanes.div_ceil(shape.size[0]);
    }
    true
}

/// The name and size of a workgroup region that a strategy needs for itself. It follows the kernel's own regions.
type AddedRegion = Option<(&'static str, u32)>;
