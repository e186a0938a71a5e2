//! Register allocation.
//!
//! Files are allocated one at a time, each along its own graph. One walk through the blocks both spills (`spill`) and
//! assigns (`assign`, `pack`), and records what each edge must copy (`edges`). Then the spilled values get `slots`, and
//! `finish` writes the moves. Work and memory are bounded by the program's size times the size of a file.

mod assign;
mod edges;
mod finish;
mod liveness;
mod pack;
mod parallel;
mod pressure;
mod set;
mod slots;
mod spill;
mod tuples;
mod walk;

use liveness::{Liveness, MAX_FILES};
use pressure::Pressure;
use set::MAX_REGISTERS;
use walk::Walk;

use crate::{Allocation, Error, File, Program, Spill};

/// Gives every operand of `program` a place in `files`, of which there may be 8, with up to 256 registers each.
///
/// Fails if a file is too small for one instruction's operands.
#[inline(never)]
pub fn allocate<O>(program: &Program<O>, files: &[File]) -> Result<Allocation, Error> {
    if files.len() > MAX_FILES || files.iter().any(|file| file.registers as usize > MAX_REGISTERS) {
        return Err(Error::new(format_args!("a target may have {MAX_FILES} files of {MAX_REGISTERS} registers")));
    }
    let liveness = Liveness::new(program, files)?;
    let pressure = Pressure::new(program, files, &liveness);
    // Sets of registers are much faster as one word.
    if files.iter().all(|file| file.registers <= u64::BITS) {
        walk_files(Walk::<O, 1>::new(program, &liveness, &pressure, files.len()), files)
    } else {
        walk_files(Walk::<O, { MAX_REGISTERS / 64 }>::new(program, &liveness, &pressure, files.len()), files)
    }
}

#[inline(never)]
fn walk_files<O, const W: usize>(mut walk: Walk<'_, O, W>, files: &[File]) -> Result<Allocation, Error> {
    // A host comes after its guests, since their slots take some of its registers.
    let mut waiting = (1u32 << files.len()) - 1;
    while waiting != 0 {
        let is_ready = |&file: &usize| guests(files, file).all(|(guest, _)| waiting >> guest & 1 == 0);
        let Some(number) = (0..files.len()).filter(|file| waiting >> file & 1 != 0).find(is_ready) else {
            return Err(Error::new(format_args!("register files spill into each other")));
        };
        waiting &= !(1 << number);
        let (file, usage) = (&files[number], &walk.allocation.usage);
        let set_aside: u32 = guests(files, number).map(|(guest, lanes)| usage[guest].slots.div_ceil(lanes)).sum();
        let capacity = file
            .registers
            .checked_sub(set_aside)
            .ok_or_else(|| Error::too_few_registers(file, wavesmith_ir::Value::NONE))?;
        if walk.liveness.files >> number & 1 != 0 {
            walk.run(number as u8, file, capacity)?;
        }
        let usage = &mut walk.allocation.usage;
        for (guest, lanes) in guests(files, number) {
            usage[guest].first_host = usage[number].registers;
            usage[number].registers += usage[guest].slots.div_ceil(lanes);
        }
    }

    let mut allocation = walk.allocation;
    for moves in &mut allocation.moves {
        moves.sort_by_key(|step| step.before);
    }
    Ok(allocation)
}

/// The files that spill into `host`, each with the lanes that it gets from one register.
fn guests(files: &[File], host: usize) -> impl Iterator<Item = (usize, u32)> {
    files.iter().enumerate().filter_map(move |(guest, file)| match file.spill {
        Spill::Lanes { host: number, lanes } if number as usize == host => Some((guest, lanes)),
        _ => None,
    })
}
