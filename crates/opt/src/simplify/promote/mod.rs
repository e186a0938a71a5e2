//! Turns private memory into values: SSA construction, and with it the splitting of aggregates.
//!
//! [`cells`] decides which regions leave memory, [`reaching`] finds what each load reads and which parameters that
//! takes, and this file rewrites the body. A cell that was never written reads as zero.

mod cells;
mod reaching;
mod tables;

use wavesmith_ir::{Builder, Op, Rewriter, Ty, Value};

use self::cells::{Access, CELL_BYTES, Cells, Offsets};
use self::reaching::{Definition, Reaching};
use crate::Analysed;

/// Promotes each private region that is accessed only at constant offsets.
pub fn promote(function: &mut Analysed, builder: &mut Builder) -> bool {
    promote_cells(function, builder, Offsets::Constant)
}

/// Like [`promote`], but also turns variable indices into small arrays into selects, and arrays that hold only
/// constants into tables. Best run after unrolling, which makes many indices constant.
pub fn promote_indexed(function: &mut Analysed, builder: &mut Builder) -> bool {
    let promoted = promote_cells(function, builder, Offsets::Any);
    // Promotion can make another region's offsets constant.
    if promoted {
        promote_cells(function, builder, Offsets::Any);
    }
    tables::share_constant_arrays(function) | promoted
}

fn promote_cells(function: &mut Analysed, builder: &mut Builder, offsets: Offsets) -> bool {
    let Some(cells) = Cells::choose(function, offsets) else { return false };
    let Some(reaching) = Reaching::find(function, &cells) else { return false };
    let mut promoter = Promoter {
        values: vec![Value::NONE; reaching.definitions()],
        cells: &cells,
        reaching: &reaching,
        next_access: 0,
    };
    Rewriter::run(&mut function.edit().body, builder, |rewriter, at| promoter.step(rewriter, at));
    for (region, promoted) in function.edit().regions.iter_mut().zip(cells.promoted()) {
        if promoted {
            region.size = 0;
        }
    }
    true
}

struct Promoter<'a> {
    cells: &'a Cells,
    reaching: &'a Reaching,
    /// The new value of each definition.
    values: Vec<Value>,
    next_access: usize,
}

impl Promoter<'_> {
    fn step(&mut self, rewriter: &mut Rewriter, at: Value) {
        let inst = &rewriter.old[at];
        match inst.op {
            Op::Load | Op::Store => {
                let accesses = &self.cells.accesses;
                while accesses.get(self.next_access).is_some_and(|access| access.at < at) {
                    self.next_access += 1;
                }
                match accesses.get(self.next_access).filter(|access| access.at == at) {
                    Some(access) if inst.op == Op::Load => self.load(rewriter, access),
                    Some(access) => self.store(rewriter, access),
                    None => rewriter.copy(at),
                }
            }
            Op::Break | Op::Loop | Op::Continue => self.branch(rewriter, at),
            Op::End if rewriter.old[inst.partner()].op == Op::Block => {
                let results = rewriter.end_block();
                self.define_params(rewriter, at, inst.partner(), &results);
            }
            _ => rewriter.copy(at),
        }
    }

    fn branch(&mut self, rewriter: &mut Rewriter, at: Value) {
        let inst = rewriter.old[at];
        let construct = if inst.op == Op::Loop { at } else { inst.partner() };
        let mut arguments = rewriter.arguments(at);
        if rewriter.new.is_reachable() {
            for (cell, definition) in self.reaching.passed(construct, at) {
                arguments.push(self.value(rewriter.new, cell, definition));
            }
        }
        match inst.op {
            Op::Break => rewriter.new.break_to(rewriter.label(construct), &arguments),
            Op::Continue => rewriter.new.end_loop(&arguments),
            _ => {
                let params = rewriter.new.begin_loop(inst.loop_hint(), &arguments);
                self.define_params(rewriter, at, at, &params);
            }
        }
    }

    fn define_params(&mut self, rewriter: &mut Rewriter, marker: Value, construct: Value, params: &[Value]) {
        rewriter.set_params(marker, params);
        let added = params.iter().skip(rewriter.old.params(marker).len());
        for (&param, (cell, definition)) in added.zip(self.reaching.params(construct)) {
            self.define(rewriter.new, cell, definition, param);
        }
    }

    fn define(&mut self, builder: &mut Builder, cell: u32, definition: Definition, value: Value) {
        builder.name(value, self.cells.name(cell));
        self.values[definition.index()] = value;
    }

    fn value(&self, builder: &mut Builder, cell: u32, definition: Definition) -> Value {
        match definition {
            Definition::UNWRITTEN => builder.constant(self.cells.ty(cell), 0),
            _ => self.values[definition.index()],
        }
    }

    /// Whether an access with a variable offset touches `cell`.
    fn hits(&self, rewriter: &mut Rewriter, access: &Access, cell: u32) -> Value {
        let inst = rewriter.old[access.at];
        let offset = rewriter.get(inst.offset());
        let wanted = ((cell - access.region_start) * CELL_BYTES).wrapping_sub(inst.displacement());
        rewriter.new.op_imm(Op::Eq, offset, wanted.into())
    }

    fn load(&mut self, rewriter: &mut Rewriter, access: &Access) {
        let ty: Ty = rewriter.old.ty(access.at);
        let mut result = if access.indexed || access.count == 0 { rewriter.new.constant(ty, 0) } else { Value::NONE };
        for (touch, cell) in access.touches() {
            let held = self.value(rewriter.new, cell, self.reaching.read(touch));
            let held = rewriter.new.bitcast(ty, held);
            result = if access.indexed {
                let hits = self.hits(rewriter, access, cell);
                rewriter.new.select(hits, held, result)
            } else {
                held
            };
        }
        rewriter.set(access.at, result);
    }

    fn store(&mut self, rewriter: &mut Rewriter, access: &Access) {
        let stored = rewriter.get(rewriter.old[access.at].stored());
        for (touch, cell) in access.touches() {
            let mut value = rewriter.new.bitcast(self.cells.ty(cell), stored);
            if access.indexed {
                let held = self.value(rewriter.new, cell, self.reaching.read(touch));
                let hits = self.hits(rewriter, access, cell);
                value = rewriter.new.select(hits, value, held);
            }
            self.define(rewriter.new, cell, Definition::written_by(touch), value);
        }
    }
}
