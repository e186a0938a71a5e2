//! Finds the definition that each read of a cell sees.
//!
//! The search starts from the reads, so a construct gets a parameter for a cell only if it writes the cell and the
//! result is read. It never walks instructions: in structured code the answer follows from where the cell's nearest
//! stores, before and after the read, stand in the tree of constructs.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use wavesmith_ir::{Body, MAX_ARGUMENTS, Op, Value};

use super::cells::Cells;
use crate::Analysed;
use crate::analysis::nest::Nest;

/// A store to one cell, or a new parameter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Definition(u32);

impl Definition {
    pub const UNWRITTEN: Definition = Definition(u32::MAX);

    pub fn written_by(touch: u32) -> Definition {
        Definition(touch)
    }

    pub fn index(self) -> usize {
        self.0 as usize
    }
}

struct Param {
    construct: Value,
    cell: u32,
    definition: Definition,
    /// Where its incoming definitions start: one for each of the construct's edges, in order.
    first_incoming: u32,
}

pub struct Reaching {
    reads: Vec<Definition>,
    /// Sorted by construct, then by cell.
    params: Vec<Param>,
    incoming: Vec<(Value, Definition)>,
    edge_counts: Vec<u32>,
}

impl Reaching {
    /// `None` if the branches would have too much to pass on.
    pub fn find(function: &Analysed, cells: &Cells) -> Option<Reaching> {
        let body = &function.body;
        let mut search = Search::new(body, function.nest(), cells);
        let mut reads = vec![Definition::UNWRITTEN; cells.touches as usize];
        for access in cells.accesses.iter().filter(|access| access.indexed || body[access.at].op == Op::Load) {
            for (touch, cell) in access.touches() {
                reads[touch as usize] = search.definition_at(cell, access.at);
            }
        }
        let (mut incoming, mut edge_counts) = (Vec::new(), Vec::new());
        while let Some(param) = search.params.get_mut(edge_counts.len()) {
            let (construct, cell, first) = (param.construct, param.cell, incoming.len());
            param.first_incoming = first as u32;
            let mut add = |edge| incoming.push((edge, search.definition_at(cell, edge)));
            if body[construct].op == Op::Loop {
                [body[construct].partner(), construct].into_iter().for_each(&mut add);
            } else {
                body.breaks(construct).for_each(&mut add);
            }
            if body.lists.len() + incoming.len() > MAX_ARGUMENTS {
                return None;
            }
            incoming[first..].reverse();
            edge_counts.push((incoming.len() - first) as u32);
        }
        let mut params = search.params;
        params.sort_unstable_by_key(|param| (param.construct, param.cell));
        Some(Reaching { reads, params, incoming, edge_counts })
    }

    pub fn definitions(&self) -> usize {
        self.reads.len() + self.params.len()
    }

    /// What a cell holds just before an access touches it.
    pub fn read(&self, touch: u32) -> Definition {
        self.reads[touch as usize]
    }

    fn params_of(&self, construct: Value) -> impl Iterator<Item = &Param> {
        let first = self.params.partition_point(|param| param.construct < construct);
        self.params[first..].iter().take_while(move |param| param.construct == construct)
    }

    /// The cells for which a block or a loop needs parameters.
    pub fn params(&self, construct: Value) -> impl Iterator<Item = (u32, Definition)> {
        self.params_of(construct).map(|param| (param.cell, param.definition))
    }

    /// What one of a construct's edges passes to each of those parameters.
    pub fn passed(&self, construct: Value, edge: Value) -> impl Iterator<Item = (u32, Definition)> {
        let mut position = None;
        self.params_of(construct).map(move |param| {
            let count = self.edge_counts[param.definition.index() - self.reads.len()];
            let incoming = &self.incoming[param.first_incoming as usize..][..count as usize];
            let position = *position.get_or_insert_with(|| incoming.partition_point(|&(from, _)| from < edge));
            (param.cell, incoming[position].1)
        })
    }
}

#[derive(Clone, Copy)]
struct Store {
    at: Value,
    definition: Definition,
    /// An `if` around the store that a search has stepped over, and what it found before it.
    skipped: (Value, Definition),
}

struct Search<'a> {
    body: &'a Body,
    nest: &'a Nest,
    /// Each cell's stores in order, from its entry in `first_store` to the next.
    stores: Vec<Store>,
    first_store: Vec<u32>,
    touches: u32,
    params: Vec<Param>,
    known_params: FxHashMap<(Value, u32), Definition>,
}

impl<'a> Search<'a> {
    fn new(body: &'a Body, nest: &'a Nest, cells: &Cells) -> Self {
        let writes = || cells.accesses.iter().filter(|access| body[access.at].op == Op::Store);
        let mut first_store = vec![0; cells.len() + 1];
        for (_, cell) in writes().flat_map(|access| access.touches()) {
            first_store[cell as usize] += 1;
        }
        let mut total = 0;
        for count in &mut first_store {
            total += *count;
            *count = total;
        }
        let blank =
            Store { at: Value::NONE, definition: Definition::UNWRITTEN, skipped: (Value::NONE, Definition::UNWRITTEN) };
        let mut stores = vec![blank; total as usize];
        for access in writes().rev() {
            for (touch, cell) in access.touches() {
                let slot = &mut first_store[cell as usize];
                *slot -= 1;
                stores[*slot as usize] = Store { at: access.at, definition: Definition::written_by(touch), ..blank };
            }
        }
        Search {
            body,
            nest,
            stores,
            first_store,
            touches: cells.touches,
            params: Vec::new(),
            known_params: FxHashMap::default(),
        }
    }

    /// What `cell` holds just before the instruction `at`.
    fn definition_at(&mut self, cell: u32, mut at: Value) -> Definition {
        let (first, end) = (self.first_store[cell as usize] as usize, self.first_store[cell as usize + 1] as usize);
        let mut stepped_over = SmallVec::<[(usize, Value); 4]>::new();
        let found = loop {
            let next = first + self.stores[first..end].partition_point(|store| store.at < at);
            let earlier = (next > first).then(|| self.stores[next - 1]);
            if next < end
                && let Some(repeated) = self.nest.loop_around_both(at, self.stores[next].at)
                && earlier.is_none_or(|store| store.at < repeated)
            {
                break self.param(repeated, cell);
            }
            let Some(store) = earlier else { break Definition::UNWRITTEN };
            let Some(closed) = self.nest.outermost_closed(store.at, at) else { break store.definition };
            if self.body[closed].op == Op::Block {
                break self.param(closed, cell);
            }
            // Nothing falls out of an `if`, so its stores don't count here.
            if store.skipped.0 == closed {
                break store.skipped.1;
            }
            // A loop that opened since then, and writes the cell only later, was caught above.
            stepped_over.push((next - 1, closed));
            at = closed;
        };
        for (store, closed) in stepped_over {
            self.stores[store].skipped = (closed, found);
        }
        found
    }

    fn param(&mut self, construct: Value, cell: u32) -> Definition {
        *self.known_params.entry((construct, cell)).or_insert_with(|| {
            let definition = Definition(self.touches + self.params.len() as u32);
            self.params.push(Param { construct, cell, definition, first_incoming: 0 });
            definition
        })
    }
}
