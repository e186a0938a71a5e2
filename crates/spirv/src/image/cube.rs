//! The faces of a cube, and the way from one to the next.

use wavesmith_ir::{Op, Value};

use crate::reader::Reader;

/// The face that a direction points at, as three booleans.
#[derive(Clone, Copy)]
pub(super) struct Face {
    is_z: Value,
    /// Only counts where `is_z` is false.
    is_y: Value,
    is_negative: Value,
}

impl Reader<'_> {
    /// Among equals, z wins over y, and y over x.
    pub(super) fn face(&mut self, direction: [Value; 3]) -> Face {
        let [x, y, z] = direction.map(|component| self.ir.fabs(component));
        let [over_x, over_y, is_y] = [[x, z], [y, z], [x, y]].map(|sides| self.ir.op(Op::FLe, &sides));
        let is_z = self.ir.and(over_x, over_y);
        let major = self.by_axis(Face { is_z, is_y, is_negative: is_z }, direction);
        Face { is_z, is_y, is_negative: self.with_single(Op::FLt, major, 0.0) }
    }

    fn by_axis(&mut self, face: Face, [x, y, z]: [Value; 3]) -> Value {
        let other = self.ir.select(face.is_y, y, x);
        self.ir.select(face.is_z, z, other)
    }

    fn by_sign(&mut self, face: Face, value: Value) -> Value {
        let negated = self.ir.fneg(value);
        self.ir.select(face.is_negative, negated, value)
    }

    /// The layer that has the face, in a cube whose layers start at `first`.
    pub(super) fn face_layer(&mut self, face: Face, first: Value) -> Value {
        let [zero, one, two, four] = [0, 1, 2, 4].map(|number| self.ir.i32(number));
        let (axis, side) = (self.by_axis(face, [zero, two, four]), self.ir.select(face.is_negative, one, zero));
        let layer = self.ir.add(axis, side);
        self.ir.add(first, layer)
    }

    /// A vector in a face's terms: across, down, and out through it.
    pub(super) fn onto_face(&mut self, face: Face, vector @ [x, y, z]: [Value; 3]) -> [Value; 3] {
        let (signed_x, signed_z, down) = (self.by_sign(face, x), self.by_sign(face, z), self.ir.fneg(y));
        let (back, major) = (self.ir.fneg(signed_z), self.by_axis(face, vector));
        [self.by_axis(face, [back, x, signed_x]), self.by_axis(face, [down, signed_z, down]), self.by_sign(face, major)]
    }

    /// Undoes [`onto_face`](Self::onto_face).
    fn out_of_face(&mut self, face: Face, vector @ [across, down, _]: [Value; 3]) -> [Value; 3] {
        let [signed_across, signed_down, major] = vector.map(|component| self.by_sign(face, component));
        let (up, back) = (self.ir.fneg(down), self.ir.fneg(signed_across));
        [[major, across, signed_across], [up, major, up], [back, signed_down, major]]
            .map(|axes| self.by_axis(face, axes))
    }

    /// The face and the coordinates of a texel that may lie one step past an edge of `face`, whose sides are `size`.
    pub(super) fn across_edge(&mut self, face: Face, texel: [Value; 2], size: Value) -> (Face, [Value; 2]) {
        // In half texels from the cube's centre, every number here is whole, and past an edge another axis is longest.
        let (last, two) = (self.with_single(Op::FSub, size, 1.0), self.single(2.0));
        let first = self.ir.fneg(last);
        let [across, down] = texel.map(|index| self.ir.fma(index, two, first));
        let direction = self.out_of_face(face, [across, down, size]);
        let face = self.face(direction);
        let [across, down, _] = self.onto_face(face, direction);
        let texel = [across, down].map(|centre| {
            let inside = self.clamp_single(centre, first, last);
            let doubled = self.ir.fadd(inside, last);
            let index = self.with_single(Op::FMul, doubled, 0.5);
            self.whole_to_integer(index)
        });
        (face, texel)
    }
}
