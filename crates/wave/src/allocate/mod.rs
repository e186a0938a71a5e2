//! Register allocation.
//!
//! Files are allocated one at a time, each along its own graph. One [`walk`] through the blocks decides both which
//! values are in registers ([`spill`], [`distance`]) and in which ([`assign`], [`tuples`], [`search`]), and notes what
//! each edge must copy ([`edges`]). Then the spilled values get [`slots`], and [`finish`] writes the moves. The program
//! is never changed. Work and memory are bounded by its size times the size of a file.
//!
//! Start with [`spill`] for the method and [`walk`] for the invariants. `docs/internals/allocation.md` has the reasons.

mod assign;
mod demand;
mod distance;
mod edges;
mod finish;
mod liveness;
mod numbers;
mod parallel;
mod search;
mod set;
mod slots;
mod spill;
mod tuples;
mod walk;

use demand::Demands;
use liveness::Liveness;
use numbers::{FileSet, MAX_FILES, MAX_REGISTERS};
use walk::Walk;

use crate::{Allocation, Error, File, FileId, Program, Refinements, Spill};

/// Gives every operand of `program` a place in `files`, of which there may be 8, with up to 256 registers each.
///
/// Fails if a file is too small for one instruction's operands.
#[inline(never)]
pub fn allocate<O>(program: &Program<O>, files: &[File], refinements: Refinements) -> Result<Allocation, Error> {
    if files.len() > MAX_FILES || files.iter().any(|file| file.registers as usize > MAX_REGISTERS) {
        return Err(Error::new(format_args!("a target may have {MAX_FILES} files of {MAX_REGISTERS} registers")));
    }
    let liveness = Liveness::new(program, files)?;
    let demands = Demands::new(program, files, &liveness);
    // Sets of registers are much faster as one word.
    if files.iter().all(|file| file.registers <= u64::BITS) {
        walk_files(Walk::<O, 1>::new(program, &liveness, &demands, files.len(), refinements), files)
    } else {
        walk_files(
            Walk::<O, { MAX_REGISTERS / 64 }>::new(program, &liveness, &demands, files.len(), refinements),
            files,
        )
    }
}

#[inline(never)]
fn walk_files<O, const W: usize>(mut walk: Walk<'_, O, W>, files: &[File]) -> Result<Allocation, Error> {
    // A host comes after its guests, since their slots take some of its registers.
    let mut done = FileSet::default();
    for _ in files {
        let is_ready = |&id: &FileId| !done.contains(id) && guests(files, id).all(|(guest, _)| done.contains(guest));
        let Some(id) = (0..files.len() as u8).map(FileId).find(is_ready) else {
            return Err(Error::new(format_args!("register files spill into each other")));
        };
        done.insert(id);
        let (file, usage) = (&files[id.index()], &walk.allocation.usage);
        let set_aside: u32 = guests(files, id).map(|(guest, lanes)| usage[guest.index()].slots.div_ceil(lanes)).sum();
        let capacity = file.registers.checked_sub(set_aside).ok_or_else(|| Error::crowded_out(file, set_aside))?;
        if walk.liveness.files.contains(id) {
            let blame_guests = |error| if set_aside > 0 { Error::crowded_out(file, set_aside) } else { error };
            walk.allocate_file(id, file, capacity).map_err(blame_guests)?;
        }
        let usage = &mut walk.allocation.usage;
        for (guest, lanes) in guests(files, id) {
            usage[guest.index()].first_host = usage[id.index()].registers;
            usage[id.index()].registers += usage[guest.index()].slots.div_ceil(lanes);
        }
    }

    let mut allocation = walk.allocation;
    for moves in &mut allocation.moves {
        moves.sort_by_key(|step| step.before);
    }
    Ok(allocation)
}

/// The files that spill into `host`, each with the lanes that it gets from one register.
fn guests(files: &[File], host: FileId) -> impl Iterator<Item = (FileId, u32)> {
    files.iter().zip((0..).map(FileId)).filter_map(move |(file, guest)| match file.spill {
        Spill::Lanes { host: its_host, lanes } if its_host == host => Some((guest, lanes)),
        _ => None,
    })
}
