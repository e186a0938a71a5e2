//! Where a term can be computed: in which register file, and outside which loops.

use wavesmith_ir::{Value, ValueMap};

use crate::simplify::licm::least_depths;
use crate::{Analysed, Bounds, Uniformity};

/// Terms of one rank are added together first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Rank {
    pub varies: bool,
    /// The number of loops in which the term changes.
    pub depth: u32,
}

pub(super) struct Ranks<'a> {
    uniformity: &'a ValueMap<Uniformity>,
    depths: ValueMap<u32>,
}

impl<'a> Ranks<'a> {
    pub fn new(function: &'a Analysed) -> Self {
        Ranks { uniformity: function.uniformity(), depths: least_depths(function, Bounds::Checked) }
    }

    pub fn of(&self, value: Value) -> Rank {
        Rank { varies: self.uniformity[value] == Uniformity::Lane, depth: self.depths[value] }
    }
}
