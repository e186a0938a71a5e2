//! What a compile decided, for reports.

use wavesmith_backend::{Decisions, Limit, Line, Occupancy};
use wavesmith_ir::{Body, Value};
use wavesmith_wave::survey::{Allocated, survey};
use wavesmith_wave::{Class, Reg};

use crate::machine::{Kernel, Operand, Output, code_lines};
use crate::op::Op;

/// An instruction's tag is the number of the step that made it, modulo this. Later stages move instructions only a
/// little, so a neighbour's step gives the rest of the number.
const TAGS: u32 = u16::MAX as u32;

/// Never 0, which is what the instructions that are added later have.
pub(crate) fn tag(step: u32) -> u16 {
    (step % TAGS + 1) as u16
}

/// The step with this tag that is nearest to another.
fn untag(tag: u16, near: u32) -> u32 {
    let ahead = (u32::from(tag - 1) + TAGS - near % TAGS) % TAGS;
    if ahead > TAGS / 2 && near + ahead >= TAGS { near + ahead - TAGS } else { near + ahead }
}

/// `holders` says which registers stand for which values.
pub(crate) fn decisions(
    holders: &[(Value, Reg)],
    body: &Body,
    allocated: &Allocated<Op>,
    kernel: &Kernel,
    output: &Output,
) -> Decisions {
    let name = |class: Class, number: u32| {
        let (prefix, first) = match crate::emit::register(allocated.allocation, class.file, number) {
            Operand::VCC_HI => return "vcc_hi".to_owned(),
            Operand::Sgpr(first) => ('s', first),
            Operand::Vgpr(first) => ('v', first),
            _ => unreachable!("a register is scalar or vector"),
        };
        match class.width {
            1 => format!("{prefix}{first}"),
            width => format!("{prefix}[{first}:{}]", first + (width - 1)),
        }
    };
    Decisions {
        survey: survey(body, allocated, holders, name),
        lines: lines(output, kernel),
        accesses: Vec::new(),
        occupancy: Some(occupancy(kernel, output.stats.vgprs)),
    }
}

fn lines(output: &Output, kernel: &Kernel) -> Vec<Line> {
    let (mut lines, mut near) = (Vec::new(), 0);
    for (text, insts) in code_lines(&output.blocks, kernel.chip.isa(), kernel.wave) {
        let tagged = insts.iter().filter(|inst| inst.tag != 0);
        let steps: Vec<u32> = tagged.map(|inst| untag(inst.tag, near)).collect();
        near = steps.first().copied().unwrap_or(near);
        lines.push(Line { text: text.replace('\t', "  "), steps, is_aside: false, offset: None });
    }
    // A wait or a hint goes with the instruction after it, and a branch with the one before.
    for block in lines.split_mut(Line::is_label) {
        let mut next = block.iter().rev().find_map(|line| line.steps.first().copied());
        for line in block.iter_mut().rev() {
            line.steps.extend(next.filter(|_| line.steps.is_empty()));
            next = line.steps.first().copied();
        }
    }
    lines
}

fn occupancy(kernel: &Kernel, vgprs: u32) -> Occupancy {
    let invocations = kernel.workgroup_size.iter().product();
    let fitting = |vgprs, lds_bytes| kernel.chip.waves_per_simd(kernel.wave, vgprs, lds_bytes, invocations);
    let waves = fitting(vgprs, kernel.lds_bytes);
    let limit = |used: u32, gains: &dyn Fn(u32) -> bool| {
        (0..used).rev().find(|&less| gains(less)).filter(|_| !gains(used)).map(|enough| Limit { used, enough })
    };
    Occupancy {
        waves,
        most_waves: kernel.chip.generation().waves_per_simd,
        registers: limit(vgprs, &|vgprs| fitting(vgprs, 0) > waves),
        lds_bytes: limit(kernel.lds_bytes, &|bytes| fitting(1, bytes) > waves),
    }
}

#[test]
fn a_tag_gives_back_its_step() {
    for step in [0, 1, 40_000, TAGS - 1, TAGS, TAGS + 1, 3 * TAGS - 2] {
        for near in [step.saturating_sub(100), step, step + 100] {
            assert_eq!(untag(tag(step), near), step);
        }
    }
}
