//! Products of vectors and matrices, determinants and inverses.

use smallvec::{SmallVec, smallvec};
use spirv::Op as Spv;
use wavesmith_ir::{Op, Value, Values};

use crate::binary::{Id, first};
use crate::error::{Result, require};
use crate::reader::{Reader, Sort};
use crate::types::Kind;

/// Column by column. A vector is one column.
pub(crate) struct Matrix {
    pub values: Values,
    rows: usize,
}

impl Matrix {
    fn columns(&self) -> usize {
        self.values.len() / self.rows
    }

    fn at(&self, column: usize, row: usize) -> Value {
        self.values[column * self.rows + row]
    }

    pub fn transposed(&self) -> Matrix {
        let cells = (0..self.rows).flat_map(|row| (0..self.columns()).map(move |column| self.at(column, row)));
        Matrix { values: cells.collect(), rows: self.columns() }
    }
}

/// A set of rows or columns, one bit each.
type Lines = u32;

fn members(lines: Lines) -> SmallVec<[usize; 4]> {
    (0..4).filter(|line| lines >> line & 1 == 1).collect()
}

impl Reader<'_> {
    pub fn matrix(&mut self, id: Id, sort: Sort) -> Result<Matrix> {
        let values = self.numbers(id, sort)?;
        let rows = match self.types[self.type_of(id)?].kind {
            Kind::Matrix(column) => self.types[column].length as usize,
            _ => values.len(),
        };
        Ok(Matrix { values, rows })
    }

    /// Both have the same length, which is not 0.
    pub fn dot(&mut self, a: &[Value], b: &[Value]) -> Value {
        let first = self.rounded(Op::FMul, &[a[0], b[0]]);
        a.iter().zip(b).skip(1).fold(first, |sum, (&a, &b)| {
            let product = self.rounded(Op::FMul, &[a, b]);
            self.rounded(Op::FAdd, &[sum, product])
        })
    }

    pub fn scaled(&mut self, values: &[Value], factor: Value) -> Values {
        values.iter().map(|&value| self.rounded(Op::FMul, &[value, factor])).collect()
    }

    pub fn product(&mut self, op: Spv, id: Id, operands: &[u32]) -> Result<Values> {
        let [a, b] = first(operands)?;
        self.set_float_flags(id, a)?;
        let (mut left, mut right) = (self.matrix(a, Sort::Float)?, self.matrix(b, Sort::Float)?);
        match op {
            Spv::VectorTimesScalar | Spv::MatrixTimesScalar => left.rows = left.values.len(),
            Spv::VectorTimesMatrix | Spv::Dot => left = left.transposed(),
            Spv::OuterProduct => right = right.transposed(),
            _ => {}
        }
        let fits = left.columns() == right.rows && self.ir.ty(left.values[0]) == self.ir.ty(right.values[0]);
        require!(fits, "%{a} and %{b} can't be multiplied");
        let (rows, mut results) = (left.transposed(), Values::new());
        for column in right.values.chunks(right.rows) {
            results.extend(rows.values.chunks(rows.rows).map(|row| self.dot(row, column)));
        }
        Ok(results)
    }

    /// `a * b - c * d`.
    pub fn difference_of_products(&mut self, [a, b, c, d]: [Value; 4]) -> Value {
        let products = [[a, b], [c, d]].map(|factors| self.rounded(Op::FMul, &factors));
        self.rounded(Op::FSub, &products)
    }

    /// The determinant of some columns and as many rows, at most 4. Value numbering shares the smaller minors.
    fn minor(&mut self, matrix: &Matrix, columns: Lines, rows: Lines) -> Value {
        let (column, rest) = (columns.trailing_zeros() as usize, columns & (columns - 1));
        let mut sum = None;
        for (position, row) in members(rows).into_iter().enumerate() {
            let mut term = matrix.at(column, row);
            if rest != 0 {
                let minor = self.minor(matrix, rest, rows & !(1 << row));
                term = self.rounded(Op::FMul, &[term, minor]);
            }
            let combine = if position % 2 == 0 { Op::FAdd } else { Op::FSub };
            sum = Some(sum.map_or(term, |sum| self.rounded(combine, &[sum, term])));
        }
        sum.expect("a minor has rows")
    }

    fn square_matrix(&mut self, operands: &[u32]) -> Result<(Matrix, Lines)> {
        let [id] = first(operands)?;
        let matrix = self.matrix(id, Sort::Float)?;
        require!(matrix.rows > 1 && matrix.rows == matrix.columns(), "%{id} is not a square matrix");
        let all = (1 << matrix.rows) - 1;
        Ok((matrix, all))
    }

    pub fn determinant(&mut self, operands: &[u32]) -> Result<Values> {
        let (matrix, all) = self.square_matrix(operands)?;
        Ok(smallvec![self.minor(&matrix, all, all)])
    }

    pub fn inverse(&mut self, operands: &[u32]) -> Result<Values> {
        let (matrix, all) = self.square_matrix(operands)?;
        let determinant = self.minor(&matrix, all, all);
        let one = self.ir.float(self.ir.ty(determinant), 1.0);
        let reciprocal = self.rounded(Op::FDiv, &[one, determinant]);
        let mut adjugate = Values::new();
        for column in 0..matrix.rows {
            for row in 0..matrix.rows {
                let minor = self.minor(&matrix, all & !(1 << row), all & !(1 << column));
                adjugate.push(if (row + column) % 2 == 0 { minor } else { self.ir.fneg(minor) });
            }
        }
        Ok(self.scaled(&adjugate, reciprocal))
    }
}
