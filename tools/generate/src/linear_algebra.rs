//! Functions of vectors and matrices. Sums of products are rounded at each step, from the first component on.

use spirv::{GlslStd450Op as Glsl, Op as Spv};
use wavesmith_ir::{Builder, Op, Ty, Value};

use crate::float_functions::with_number;
use crate::generator::Generator;
use crate::spelling::Operand::{Matrix, Scalar, Vector};
use crate::spelling::Part;

fn dot(b: &mut Builder, u: &[Value], v: &[Value]) -> Value {
    let products: Vec<Value> = u.iter().zip(v).map(|(&x, &y)| b.fmul(x, y)).collect();
    products.into_iter().reduce(|sum, product| b.fadd(sum, product)).expect("a vector has components")
}

/// `w * x - y * z`.
fn crossed(b: &mut Builder, [w, x, y, z]: [Value; 4]) -> Value {
    let (first, second) = (b.fmul(w, x), b.fmul(y, z));
    b.fsub(first, second)
}

fn length(b: &mut Builder, v: &[Value]) -> Value {
    let square = dot(b, v, v);
    b.op(Op::Sqrt, &[square])
}

impl Generator<'_> {
    pub fn linear_algebra(&mut self, ty: Ty, depth: u32) -> Value {
        let of = self.random.pick(&[2, 2, 3, 3, 4]);
        if self.random.one_in(3) {
            return self.matrix_function(ty, of.min(3), depth);
        }
        let (u, v) = (self.components(ty, of, depth), self.components(ty, of, 0));
        let at = self.random.below(of as u32) as usize;
        let (part, first, both) =
            (Part::Component { of, at }, vec![Vector(u.clone())], vec![Vector(u.clone()), Vector(v.clone())]);
        let (factor, zero, one) = (self.operand(ty, 0), self.b.float(ty, 0.0), self.b.float(ty, 1.0));
        match self.random.below(10) {
            0 => self.spell(Glsl::Length, first, Part::Whole, |b| length(b, &u)),
            1 => self.spell(Glsl::Distance, both, Part::Whole, |b| {
                let difference: Vec<Value> = u.iter().zip(&v).map(|(&x, &y)| b.fsub(x, y)).collect();
                length(b, &difference)
            }),
            2 => self.spell(Glsl::Normalize, first, part, |b| {
                let square = dot(b, &u, &u);
                let factor = b.op(Op::Rsqrt, &[square]);
                b.fmul(u[at], factor)
            }),
            3 | 4 if of == 3 => {
                let (i, j) = ((at + 1) % 3, (at + 2) % 3);
                self.spell(Glsl::Cross, both, part, |b| crossed(b, [u[i], v[j], u[j], v[i]]))
            }
            5 => self.spell(Glsl::Reflect, both, part, |b| {
                let cosine = dot(b, &u, &v);
                let twice = b.fadd(cosine, cosine);
                crossed(b, [u[at], one, twice, v[at]])
            }),
            6 => self.spell(Glsl::FaceForward, [first, both].concat(), part, |b| {
                let alignment = dot(b, &u, &v);
                let (is_facing, flipped) = (with_number(b, Op::FLt, alignment, 0.0), b.fneg(u[at]));
                b.select(is_facing, u[at], flipped)
            }),
            7 => self.spell(Glsl::Refract, [both, vec![Scalar(factor)]].concat(), part, |b| {
                let cosine = dot(b, &u, &v);
                let (sine_squared, square) = (crossed(b, [one, one, cosine, cosine]), b.fmul(factor, factor));
                let k = crossed(b, [one, one, square, sine_squared]);
                let (root, scaled) = (b.op(Op::Sqrt, &[k]), b.fmul(factor, cosine));
                let along = b.fadd(scaled, root);
                let (is_reflected, bent) = (b.op(Op::FLt, &[k, zero]), crossed(b, [factor, u[at], along, v[at]]));
                b.select(is_reflected, zero, bent)
            }),
            8 => {
                let operands = [first, vec![Scalar(factor)]].concat();
                self.spell(Spv::VectorTimesScalar, operands, part, |b| b.fmul(u[at], factor))
            }
            _ => self.spell(Spv::Dot, both, Part::Whole, |b| dot(b, &u, &v)),
        }
    }

    fn matrix_function(&mut self, ty: Ty, of: usize, depth: u32) -> Value {
        let (m, v) = (self.components(ty, of * of, depth), self.components(ty, of, 0));
        let [column, row] = [(); 2].map(|()| self.random.below(of as u32) as usize);
        let (down, across) = (&m[column * of..][..of], Vec::from_iter(m[row..].iter().copied().step_by(of)));
        let (matrix, vector, cell) = (Matrix(m.clone()), Vector(v.clone()), Part::Cell { of, column, row });
        let determinant = |b: &mut Builder| crossed(b, [m[0], m[3], m[1], m[2]]);
        match self.random.below(8) {
            0 | 1 if of == 2 => self.spell(Glsl::Determinant, vec![matrix], Part::Whole, determinant),
            2 if of == 2 => self.spell(Glsl::MatrixInverse, vec![matrix], cell, |b| {
                let (one, determinant, minor) = (b.float(ty, 1.0), determinant(b), m[(1 - row) * 2 + 1 - column]);
                let (signed, scale) = (if row == column { minor } else { b.fneg(minor) }, b.fdiv(one, determinant));
                b.fmul(signed, scale)
            }),
            3 => self.spell(Spv::MatrixTimesMatrix, vec![matrix.clone(), matrix], cell, |b| dot(b, &across, down)),
            4 => self.spell(Spv::MatrixTimesScalar, vec![matrix, Scalar(v[0])], cell, |b| b.fmul(down[row], v[0])),
            5 => {
                let operands = vec![Vector(down.to_vec()), vector];
                self.spell(Spv::OuterProduct, operands, cell, |b| b.fmul(down[row], v[column]))
            }
            6 => {
                let part = Part::Component { of, at: column };
                self.spell(Spv::VectorTimesMatrix, vec![vector, matrix], part, |b| dot(b, &v, down))
            }
            _ => {
                let part = Part::Component { of, at: row };
                self.spell(Spv::MatrixTimesVector, vec![matrix, vector], part, |b| dot(b, &across, &v))
            }
        }
    }
}
