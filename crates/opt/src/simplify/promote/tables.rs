//! Turns private arrays that only ever hold constants into tables that all invocations share.
//!
//! glslang copies a constant array into a local variable wherever it is indexed. Private memory starts with arbitrary
//! contents, so if each cell is only given one constant, it may as well hold it from the start.

use wavesmith_ir::{Function, Inst, Op, Space, Ty};

use super::cells::{CELL_BYTES, MAX_REGION_CELLS};
use crate::Analysed;

/// The bytes that have been stored so far, or `None` once the region is ruled out.
type Contents = Option<Vec<Option<u8>>>;

pub fn share_constant_arrays(function: &mut Analysed) -> bool {
    let Function { body, regions, .. } = &**function;
    let is_candidate = |region: &wavesmith_ir::Region| {
        region.space == Space::Private && (1..=4 * MAX_REGION_CELLS * CELL_BYTES).contains(&region.size)
    };
    if !regions.iter().any(is_candidate) {
        return false;
    }
    let mut tables: Vec<Contents> = regions.iter().map(|region| is_candidate(region).then(Vec::new)).collect();
    for inst in body.insts.iter().filter(|inst| inst.op.is_access()) {
        let Some(region) = body.region_of(inst) else { continue };
        let Some(bytes) = &mut tables[region] else { continue };
        let ty = body.accessed_ty(inst);
        let fits = match (inst.op, body.constant(inst.offset())) {
            _ if ty == Ty::Bool => false,
            (Op::Load, _) => true,
            (Op::Store, Some(offset)) => body.constant(inst.stored()).is_some_and(|bits| {
                bytes.resize(regions[region].size as usize, None);
                let start = inst.displacement().wrapping_add(offset as u32) as usize;
                let place = bytes.get_mut(start..start + body.accessed_bytes(inst) as usize).unwrap_or_default();
                place.iter_mut().zip(bits.to_le_bytes()).all(|(held, byte)| *held.get_or_insert(byte) == byte)
            }),
            _ => false,
        };
        if !fits {
            tables[region] = None;
        }
    }
    tables.iter_mut().for_each(|table| _ = table.take_if(|bytes| bytes.is_empty()));
    if tables.iter().all(Option::is_none) {
        return false;
    }
    let Function { body, regions, .. } = function.edit();
    for at in body.values() {
        if body[at].op == Op::Store && body.region_of(&body[at]).is_some_and(|region| tables[region].is_some()) {
            body[at] = Inst::NOP;
        }
    }
    for (region, table) in regions.iter_mut().zip(tables) {
        if let Some(bytes) = table {
            region.space = Space::Constant(bytes.into_iter().map(Option::unwrap_or_default).collect());
        }
    }
    true
}
