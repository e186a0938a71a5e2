//! What a back end decided, for reports.

use wavesmith_ir::Value;
use wavesmith_wave::survey::Survey;

#[derive(Clone, Debug, Default)]
pub struct Decisions {
    pub survey: Survey,
    /// The machine code.
    pub lines: Vec<Line>,
    /// On a CPU, how each load, store and atomic that varies from lane to lane is made.
    pub accesses: Vec<(Value, Access)>,
    /// Only a GPU has this.
    pub occupancy: Option<Occupancy>,
}

/// A label, an instruction or a heading.
#[derive(Clone, Debug)]
pub struct Line {
    pub text: String,
    /// The steps of the survey that it carries out.
    pub steps: Vec<u32>,
    /// It runs only when a bounds check or a guess fails.
    pub is_aside: bool,
    /// Where an instruction starts in a CPU's code.
    pub offset: Option<usize>,
}

impl Line {
    pub fn is_label(&self) -> bool {
        self.text.ends_with(':')
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Access {
    /// One element for each row of lanes.
    Broadcast,
    Contiguous,
    /// Whole vectors, rearranged in registers.
    Permuted,
    /// A permutation of a table that is held in registers.
    Table,
    /// Sixteen bytes from each lane's place, which neighbouring fields share.
    Records,
    /// With `tries_load`, it first tests whether plain loads will do.
    Gather {
        why: Obstacle,
        tries_load: bool,
    },
    Scatter(Obstacle),
    EachLane(Obstacle),
}

/// What rules out whole vectors.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Obstacle {
    /// The lanes' offsets are far apart, or not known to be near.
    Scattered,
    /// They are at known distances, but leave too many gaps or collide.
    Sparse,
    DeviceAddress,
    Atomic,
    /// A 64-bit load that must not be split.
    Indivisible,
}

/// The waves that fit on a SIMD, and what keeps more from fitting.
#[derive(Clone, Copy, Debug, Default)]
pub struct Occupancy {
    pub waves: u32,
    pub most_waves: u32,
    /// Each is there if it would have to shrink for another wave to fit. With neither, the workgroup's size is to blame.
    pub registers: Option<Limit>,
    pub lds_bytes: Option<Limit>,
}

#[derive(Clone, Copy, Debug)]
pub struct Limit {
    pub used: u32,
    /// The most that allows more waves.
    pub enough: u32,
}
