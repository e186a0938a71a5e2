//! Chooses the private regions to promote, and numbers their cells.

use wavesmith_ir::{Body, Function, Inst, Op, Space, Ty, Value, Width};

pub const CELL_BYTES: u32 = 4;
/// Larger regions stay in memory whatever their offsets: as values they would only be spilled.
pub const MAX_REGION_CELLS: u32 = 4096;
/// The largest region whose variable offsets become selects.
const MAX_INDEXED_CELLS: u32 = 32;
/// The most cells that one access may choose among.
const MAX_CHOICES: u32 = 8;

const IN_MEMORY: u32 = u32::MAX;

/// The offsets at which a region may be accessed and still be promoted.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Offsets {
    Constant,
    /// Variable ones become selects, if the region is small.
    Any,
}

/// A load or store of a promoted region. It touches one cell, none if it is out of range, or, if `indexed`, any one
/// of several.
pub struct Access {
    pub at: Value,
    pub indexed: bool,
    pub count: u32,
    /// The number of the region's first cell.
    pub region_start: u32,
    region: u32,
    first_cell: u32,
    step: u32,
    first_touch: u32,
}

impl Access {
    /// The cells, each with a number that is unique to this access and that cell.
    pub fn touches(&self) -> impl Iterator<Item = (u32, u32)> {
        (0..self.count).map(|n| (self.first_touch + n, self.region_start + self.first_cell + n * self.step))
    }
}

#[derive(Clone, Copy)]
struct Cell {
    /// `Void` if nothing touches the cell, and `Region` if it is the upper half of an 8-byte scalar.
    ty: Ty,
    name: u32,
}

pub struct Cells {
    /// In the body's order.
    pub accesses: Vec<Access>,
    pub touches: u32,
    cells: Vec<Cell>,
    region_starts: Vec<u32>,
}

impl Cells {
    /// `None` if there is nothing to promote.
    pub fn choose(function: &Function, offsets: Offsets) -> Option<Cells> {
        let is_candidate = |region: &wavesmith_ir::Region| {
            region.space == Space::Private && region.size <= MAX_REGION_CELLS * CELL_BYTES
        };
        if !function.regions.iter().any(|region| is_candidate(region) && region.size > 0) {
            return None;
        }
        let body = &function.body;
        let mut region_starts: Vec<u32> =
            function.regions.iter().map(|region| if is_candidate(region) { 0 } else { IN_MEMORY }).collect();
        let mut accesses = Vec::new();
        for (at, inst) in body.iter().filter(|(_, inst)| inst.op.is_access()) {
            let Some(region) = body.region_of(inst).filter(|&region| region_starts[region] != IN_MEMORY) else {
                continue;
            };
            match describe(body, at, region, function.regions[region].size) {
                Some(access) if offsets == Offsets::Any || !access.indexed => accesses.push(access),
                _ => region_starts[region] = IN_MEMORY,
            }
        }

        let mut cells = Vec::new();
        for (start, region) in region_starts.iter_mut().zip(&function.regions).filter(|(start, _)| **start == 0) {
            *start = cells.len() as u32;
            let unused = Cell { ty: Ty::Void, name: region.name };
            cells.resize(cells.len() + region.size.div_ceil(CELL_BYTES) as usize, unused);
        }
        for access in &mut accesses {
            let start = &mut region_starts[access.region as usize];
            access.region_start = *start;
            let ty = body.accessed_ty(&body[access.at]);
            if *start != IN_MEMORY && !access.touches().all(|(_, cell)| claim(&mut cells[cell as usize..], ty)) {
                *start = IN_MEMORY;
            }
        }
        let mut touches = 0;
        accesses.retain_mut(|access| {
            let promoted = region_starts[access.region as usize] != IN_MEMORY;
            access.first_touch = touches;
            touches += if promoted { access.count } else { 0 };
            promoted
        });
        (!accesses.is_empty()).then_some(Cells { accesses, touches, cells, region_starts })
    }

    pub fn len(&self) -> usize {
        self.cells.len()
    }

    pub fn ty(&self, cell: u32) -> Ty {
        self.cells[cell as usize].ty
    }

    pub fn name(&self, cell: u32) -> u32 {
        self.cells[cell as usize].name
    }

    /// For each region, whether it leaves memory.
    pub fn promoted(&self) -> impl Iterator<Item = bool> {
        self.region_starts.iter().map(|&start| start != IN_MEMORY)
    }
}

/// Which cells an access may touch, or `None` if it needs memory.
fn describe(body: &Body, at: Value, region: usize, size: u32) -> Option<Access> {
    let inst = &body[at];
    if !matches!(inst.op, Op::Load | Op::Store) || inst.width() != Width::Full {
        return None;
    }
    let last_start = size.checked_sub(body.accessed_ty(inst).bytes());
    let constant = body.constant(inst.offset());
    let (first, step, count) = match constant {
        Some(offset) => {
            let first = inst.displacement().wrapping_add(offset as u32);
            (first, 0, u32::from(last_start.is_some_and(|last| first <= last)))
        }
        None if size > MAX_INDEXED_CELLS * CELL_BYTES => return None,
        None => {
            let step = CELL_BYTES.max(1 << trailing_zeros(body, inst.offset(), 3).min(16));
            let first = inst.displacement() % step;
            (first, step, last_start.and_then(|last| last.checked_sub(first)).map_or(0, |span| span / step + 1))
        }
    };
    (first % CELL_BYTES == 0 && count <= MAX_CHOICES).then_some(Access {
        at,
        indexed: constant.is_none(),
        count,
        region_start: 0,
        region: region as u32,
        first_cell: first / CELL_BYTES,
        step: step / CELL_BYTES,
        first_touch: 0,
    })
}

/// How many low bits of an offset are plainly zero.
fn trailing_zeros(body: &Body, value: Value, depth: u32) -> u32 {
    let inst: &Inst = &body[value];
    let of = |operand: Value| trailing_zeros(body, operand, depth - 1);
    match inst.op {
        Op::Const => (inst.bits() as u32).trailing_zeros(),
        _ if depth == 0 => 0,
        Op::Shl => of(inst.left()) + body.constant(inst.right()).map_or(0, |amount| amount as u32 % 32),
        Op::Mul => of(inst.left()) + of(inst.right()),
        Op::And => of(inst.left()).max(of(inst.right())),
        Op::Add | Op::Sub | Op::Or | Op::UMin => of(inst.left()).min(of(inst.right())),
        _ => 0,
    }
}

/// Notes that the first of `cells` holds a `ty`. False if it is also used at another width.
fn claim(cells: &mut [Cell], ty: Ty) -> bool {
    if cells[0].ty != Ty::Void {
        return cells[0].ty.bits() == ty.bits();
    }
    cells[0].ty = ty;
    ty.bytes() <= CELL_BYTES || std::mem::replace(&mut cells[1].ty, Ty::Region) == Ty::Void
}
