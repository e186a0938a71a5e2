//! Follows every read back to the writes that reach it.
//!
//! Each block is first run symbolically, to find what each place that it writes ends up holding. A read that the block
//! doesn't satisfy becomes a demand on its predecessors, where a phi stands for its input.

use std::collections::BTreeMap;
use std::fmt::{self, Display, Formatter};

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Checker, Site};
use crate::dump::place;
use crate::{BlockId, Class, Effect, Error, FileId, Location, Phi, Reg};

/// One register or slot.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Place {
    file: FileId,
    is_slot: bool,
    number: u32,
}

/// One register's worth of a value or of a constant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
enum Part {
    Value(Reg, u8),
    Constant { number: u32, width: u8, part: u8 },
}

impl Display for Part {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (Part::Value(_, part) | Part::Constant { part, .. }) = *self;
        if part > 0 {
            write!(f, "part {part} of ")?;
        }
        match self {
            Part::Value(reg, _) => write!(f, "{reg}"),
            Part::Constant { number, .. } => write!(f, "constant{number}"),
        }
    }
}

#[derive(Clone, Copy, Debug)]
enum Content {
    Known(Part),
    /// What this place held when the block began.
    Initial(Place),
    Clobbered,
}

#[derive(Clone, Copy, Debug)]
struct Read {
    site: Site,
    reg: Reg,
    location: Location,
}

/// For `read` to be right, `place` must hold some part when `block` begins.
#[derive(Clone, Copy, Debug)]
struct Demand {
    block: BlockId,
    place: Place,
    read: Read,
}

struct Flow<'a, O> {
    checker: &'a Checker<'a, O>,
    /// The last write to each place in each block.
    written: FxHashMap<(BlockId, Place), (Content, Site)>,
    /// For each value, the block that defines it, and its phi if it is one.
    definitions: Vec<Option<(BlockId, Option<&'a Phi>)>>,
    /// Grouped by the part that is wanted, so that only one part's visits are remembered at a time.
    demands: BTreeMap<Part, Vec<Demand>>,
}

pub(super) fn check<O>(checker: &Checker<'_, O>) -> Result<(), Error> {
    let program = checker.program;
    let mut definitions = vec![None; program.regs.len()];
    for (block, id) in program.blocks.iter().zip((0..).map(BlockId)) {
        for phi in &block.phis {
            definitions[phi.result.index()] = Some((id, Some(phi)));
        }
        for result in block.insts.iter().flat_map(|inst| program.results(inst)) {
            definitions[result.reg.index()] = Some((id, None));
        }
    }
    let mut flow = Flow { checker, written: FxHashMap::default(), definitions, demands: BTreeMap::new() };
    (0..program.blocks.len() as u32).try_for_each(|block| flow.run(BlockId(block)))?;
    flow.meet_demands()
}

fn place_of(class: Class, location: Location, part: u8) -> Option<Place> {
    let (is_slot, first) = match location {
        Location::Register(first) => (false, first),
        Location::Slot(first) => (true, first),
        Location::Constant(_) => return None,
    };
    Some(Place { file: class.file, is_slot, number: first + u32::from(part) })
}

impl<O> Flow<'_, O> {
    fn part_of(&self, reg: Reg, part: u8) -> Part {
        let program = self.checker.program;
        // The moves for a phi with one input may be in its own block, where a constant is not known by the phi's name.
        let info = match self.definitions[reg.index()].and_then(|(_, phi)| phi).map(|phi| &phi.inputs[..]) {
            Some(&[only]) if only != Reg::UNDEFINED => program.regs[only.index()],
            _ => program.regs[reg.index()],
        };
        info.constant.map_or(Part::Value(reg, part), |number| Part::Constant { number, width: info.class.width, part })
    }

    /// What a place holds at the point that `block` has reached, and the write that put it there.
    fn look(&self, block: BlockId, place: Place) -> (Content, Option<Site>) {
        self.written.get(&(block, place)).map_or((Content::Initial(place), None), |&(held, site)| (held, Some(site)))
    }

    fn load(&self, block: BlockId, class: Class, location: Location, part: u8) -> (Content, Option<Site>) {
        match (place_of(class, location, part), location) {
            (Some(place), _) => self.look(block, place),
            (None, Location::Constant(number)) => {
                (Content::Known(Part::Constant { number, width: class.width, part }), None)
            }
            (None, _) => (Content::Clobbered, None),
        }
    }

    fn store(&mut self, site: Site, class: Class, location: Location, part: u8, content: Content) {
        self.written.extend(place_of(class, location, part).map(|place| ((site.block, place), (content, site))));
    }

    fn run(&mut self, block: BlockId) -> Result<(), Error> {
        let Checker { program, files, allocation } = *self.checker;
        let mut moves = allocation.moves[block.index()].iter().peekable();
        for index in 0..=program[block].insts.len() as u32 {
            let site = Site { block, index, is_move: false };
            while let Some(step) = moves.next_if(|step| step.before == index) {
                // Part by part, as a target may do it, so that a move between overlapping tuples is not trusted.
                for part in 0..step.class.width {
                    let (content, _) = self.load(block, step.class, step.from, part);
                    self.store(Site { is_move: true, ..site }, step.class, step.to, part, content);
                }
            }
            let Some(inst) = program[block].insts.get(index as usize) else { break };
            for (input, &location) in program.inputs(inst).iter().zip(&allocation.locations[inst.input_range()]) {
                let (class, read) = (program.class(input.reg), Read { site, reg: input.reg, location });
                for part in 0..class.width {
                    let wanted = self.part_of(input.reg, part);
                    if let Some(demand) = self.compare(block, self.load(block, class, location, part), wanted, read)? {
                        self.demands.entry(wanted).or_default().push(demand);
                    }
                }
            }
            if inst.effect == Effect::ClobberAll {
                for (file, number) in files.iter().zip(0..) {
                    for register in (0..file.registers).map(Location::Register) {
                        self.store(site, Class::single(FileId(number)), register, 0, Content::Clobbered);
                    }
                }
            }
            for (result, &location) in program.results(inst).iter().zip(&allocation.locations[inst.result_range()]) {
                let class = program.class(result.reg);
                for part in 0..class.width {
                    self.store(site, class, location, part, Content::Known(Part::Value(result.reg, part)));
                }
            }
        }
        Ok(())
    }

    /// Compares what was found in `block` with what is wanted. Returns a demand if that depends on the predecessors.
    fn compare(
        &self,
        block: BlockId,
        (content, writer): (Content, Option<Site>),
        wanted: Part,
        read: Read,
    ) -> Result<Option<Demand>, Error> {
        let is_defined_here = matches!(wanted, Part::Value(reg, _)
            if matches!(self.definitions[reg.index()], Some((home, None)) if home == block));
        let fault = match (content, writer) {
            (Content::Known(part), _) if part == wanted => return Ok(None),
            (Content::Initial(place), _) if !is_defined_here => return Ok(Some(Demand { block, place, read })),
            (Content::Known(part), Some(writer)) => format!("{writer} left {part} in the place of {wanted}"),
            (Content::Known(part), None) => format!("that is {part}"),
            (Content::Initial(_), Some(writer)) => {
                format!("{writer} copied something from before {wanted} was defined")
            }
            (Content::Initial(_), None) => format!("{block} defines {wanted} and doesn't put it there"),
            (Content::Clobbered, writer) => format!("{} left it clobbered", writer.unwrap_or(read.site)),
        };
        Err(self.error(read, &fault))
    }

    fn error(&self, read: Read, fault: &str) -> Error {
        let name = place(self.checker.files, self.checker.program.class(read.reg), read.location);
        self.checker.error(read.site, &format!("reads {} from {name}, but {fault}", read.reg))
    }

    fn meet_demands(&mut self) -> Result<(), Error> {
        let Checker { program, files, .. } = *self.checker;
        let (mut visited, mut visited_phis) = (FxHashSet::default(), FxHashSet::default());
        while let Some((wanted, mut pending)) = self.demands.pop_last() {
            visited.clear();
            while let Some(Demand { block, place, read }) = pending.pop() {
                let phi = match wanted {
                    Part::Value(reg, part) => match self.definitions[reg.index()] {
                        Some((home, Some(phi))) if home == block => Some((phi, part)),
                        _ => None,
                    },
                    Part::Constant { .. } => None,
                };
                if !visited.insert((block, place)) || phi.is_some() && !visited_phis.insert((wanted, place)) {
                    continue;
                }
                if block == BlockId(0) {
                    return Err(self.error(read, &format!("on some path nothing puts {wanted} there")));
                }
                let graph = files[place.file.index()].graph;
                for (edge, &from) in program[block].predecessors[graph as usize].iter().enumerate() {
                    match phi {
                        None => pending.extend(self.compare(from, self.look(from, place), wanted, read)?),
                        Some((phi, _)) if phi.inputs[edge] == Reg::UNDEFINED => {}
                        Some((phi, part)) => {
                            let input = self.part_of(phi.inputs[edge], part);
                            if let Some(demand) = self.compare(from, self.look(from, place), input, read)? {
                                self.demands.entry(input).or_default().push(demand);
                            }
                        }
                    }
                }
            }
        }
        Ok(())
    }
}
