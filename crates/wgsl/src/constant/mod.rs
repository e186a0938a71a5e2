//! Values that are known before a kernel runs, and their evaluation.

mod evaluate;
mod floats;
mod integers;
mod packing;

pub use evaluate::{Evaluator, Fault};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::types::{Type, TypeId, Types};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct ConstantId(u32);

impl ConstantId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Copy)]
enum Data {
    /// A boolean, an integer extended to 64 bits, or the bits of an `f64`.
    Scalar(u64),
    /// The start and the number of its parts.
    Composite(u32, u32),
    /// A composite of zeros, which takes no room however large its type.
    Zero,
}

/// The scalars of a scalar, a vector or a matrix, column by column.
pub type Lanes<T> = SmallVec<[T; 4]>;

#[derive(Default)]
pub struct Constants {
    entries: Vec<(TypeId, Data)>,
    parts: Vec<ConstantId>,
    /// Scalars and zeros.
    leaves: FxHashMap<(TypeId, u64), ConstantId>,
    /// Arrays that have been converted, since many may share one.
    conversions: FxHashMap<(ConstantId, TypeId), ConstantId>,
}

impl Constants {
    pub fn count(&self) -> usize {
        self.entries.len()
    }

    fn leaf(&mut self, ty: TypeId, bits: u64, data: Data) -> ConstantId {
        *self.leaves.entry((ty, bits)).or_insert_with(|| {
            self.entries.push((ty, data));
            ConstantId(self.entries.len() as u32 - 1)
        })
    }

    pub fn scalar(&mut self, ty: TypeId, bits: u64) -> ConstantId {
        self.leaf(ty, bits, Data::Scalar(bits))
    }

    pub fn zero(&mut self, ty: TypeId) -> ConstantId {
        self.leaf(ty, 0, if ty.as_scalar().is_some() { Data::Scalar(0) } else { Data::Zero })
    }

    pub fn composite(&mut self, ty: TypeId, parts: &[ConstantId]) -> ConstantId {
        self.entries.push((ty, Data::Composite(self.parts.len() as u32, parts.len() as u32)));
        self.parts.extend(parts);
        ConstantId(self.entries.len() as u32 - 1)
    }

    /// Makes a scalar, a vector or a matrix.
    pub fn of_lanes(&mut self, types: &Types, ty: TypeId, lanes: &[u64]) -> ConstantId {
        let Some((part, _)) = types.elements(ty) else { return self.scalar(ty, lanes[0]) };
        let each = lanes.chunks(lanes.len() / types.part_count(ty) as usize);
        let parts: Lanes<_> = each.map(|lanes| self.of_lanes(types, part, lanes)).collect();
        self.composite(ty, &parts)
    }

    pub fn type_of(&self, id: ConstantId) -> TypeId {
        self.entries[id.index()].0
    }

    /// `None` for a composite.
    pub fn bits(&self, id: ConstantId) -> Option<u64> {
        if let Data::Scalar(bits) = self.entries[id.index()].1 { Some(bits) } else { None }
    }

    /// Empty for a scalar, and for a composite of zeros.
    pub fn parts(&self, id: ConstantId) -> &[ConstantId] {
        match self.entries[id.index()].1 {
            Data::Composite(start, count) => &self.parts[start as usize..][..count as usize],
            _ => &[],
        }
    }

    pub fn part(&mut self, types: &Types, id: ConstantId, index: u32) -> ConstantId {
        match self.parts(id).get(index as usize) {
            Some(&part) => part,
            None => self.zero(types.part(self.type_of(id), index)),
        }
    }

    pub fn lanes(&self, types: &Types, id: ConstantId) -> Lanes<u64> {
        match self.entries[id.index()] {
            (_, Data::Scalar(bits)) => smallvec::smallvec![bits],
            (_, Data::Composite(..)) => self.parts(id).iter().flat_map(|&part| self.lanes(types, part)).collect(),
            (ty, Data::Zero) => {
                let rows = if let Type::Matrix { rows, .. } = types[ty] { rows } else { 1 };
                smallvec::smallvec![0; types.part_count(ty) as usize * usize::from(rows)]
            }
        }
    }

    /// The lanes of integers or booleans.
    pub fn integers(&self, types: &Types, id: ConstantId) -> Lanes<i128> {
        let scalar = types.scalar_of(self.type_of(id)).expect("it has lanes");
        self.lanes(types, id).into_iter().map(|bits| scalar.wrap(bits.into())).collect()
    }

    pub fn floats(&self, types: &Types, id: ConstantId) -> Lanes<f64> {
        self.lanes(types, id).into_iter().map(f64::from_bits).collect()
    }
}
