//! What a kernel declares about the contents of its buffers.

mod members;
mod reads;

use std::fmt;
use std::ops::{ControlFlow, Range};

use wavesmith_spirv::{Declaration, Declared};

use crate::{Binding, Interface, ScalarType};
pub use members::Member;
pub use reads::Accesses;

/// The type of a buffer's contents, or of a part of them. Offsets and strides are in bytes.
///
/// It displays much as WGSL spells it, such as `array<vec4<f32>, 8>`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum DataType {
    /// A number. A device address is a `u64`.
    Scalar(ScalarType),
    /// Numbers that lie side by side.
    #[non_exhaustive]
    Vector {
        /// The type of each.
        scalar: ScalarType,
        /// From 2 to 4.
        length: u32,
    },
    /// A matrix, whose columns or rows may be padded.
    #[non_exhaustive]
    Matrix {
        /// The type of each element.
        scalar: ScalarType,
        /// From 2 to 4.
        columns: u32,
        /// From 2 to 4.
        rows: u32,
        /// From one column to the next.
        column_stride: u32,
        /// From one row to the next.
        row_stride: u32,
    },
    /// An array.
    #[non_exhaustive]
    Array {
        /// The type of each element.
        element: Box<DataType>,
        /// `None` if it reaches to the end of the buffer.
        length: Option<u32>,
        /// From one element to the next.
        stride: u32,
    },
    /// A struct, or a block.
    #[non_exhaustive]
    Struct {
        /// Empty if the module has none.
        name: String,
        /// In the order of the source.
        fields: Vec<Field>,
    },
}

/// A member of a struct.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Field {
    /// Its name, or its number if it has none.
    pub name: String,
    /// From the start of the struct.
    pub offset: u32,
    /// Its type.
    pub ty: DataType,
}

/// The declaration of each variable that is bound to a buffer, sorted by set and binding.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Layouts(Vec<((u32, u32), DataType)>);

impl Layouts {
    pub fn from_reader(declarations: Vec<Declaration>) -> Layouts {
        let layout = |Declaration { set, binding, block }| ((set, binding), DataType::from_block(block));
        Layouts(declarations.into_iter().map(layout).collect())
    }
}

impl Interface {
    /// The type of what a buffer holds. IR text declares none, and a type that nests over 64 deep or has tens of
    /// thousands of fields is not described.
    ///
    /// ```
    /// # #[cfg(feature = "wgsl")] {
    /// use wavesmith::{DataType, Module};
    ///
    /// let source = "struct Light { colour: vec3f, range: f32 }
    ///               @group(0) @binding(0) var<uniform> light: Light;
    ///               @compute @workgroup_size(1) fn main() { let range = light.range; }";
    /// let interface = Module::from_wgsl("light.wgsl", source)?.interfaces()?.remove(0);
    /// let Some(DataType::Struct { fields, .. }) = interface.layout(&interface.bindings[0]) else { panic!() };
    /// assert_eq!((&*fields[1].name, fields[1].offset), ("range", 12));
    /// # }
    /// # Ok::<(), wavesmith::Error>(())
    /// ```
    pub fn layout(&self, binding: &Binding) -> Option<&DataType> {
        self.layouts(binding).next()
    }

    /// Like [`layout`](Self::layout), with a type for each of the variables that share the buffer.
    pub fn layouts<'a>(&'a self, binding: &Binding) -> impl Iterator<Item = &'a DataType> + Clone + use<'a> {
        let (all, slot) = (&self.layouts.0, (binding.set, binding.binding));
        all[all.partition_point(|row| row.0 < slot)..].iter().take_while(move |row| row.0 == slot).map(|row| &row.1)
    }
}

impl DataType {
    /// WGSL and HLSL have no blocks of their own, so their variables' types come wrapped in one.
    fn from_block(block: Declared) -> DataType {
        match block {
            Declared::Struct { mut members, .. } if matches!(&members[..], [only] if only.offset == 0 && matches!(&*only.name, "" | "@data")) => {
                DataType::from_reader(members.remove(0).ty)
            }
            block => DataType::from_reader(block),
        }
    }

    fn from_reader(ty: Declared) -> DataType {
        match ty {
            Declared::Scalar(scalar) => DataType::Scalar(ScalarType::from_reader(scalar)),
            Declared::Vector { scalar, length } => DataType::Vector { scalar: ScalarType::from_reader(scalar), length },
            Declared::Matrix { scalar, columns, rows, column_stride, row_stride } => {
                DataType::Matrix { scalar: ScalarType::from_reader(scalar), columns, rows, column_stride, row_stride }
            }
            Declared::Array { element, length, stride } => {
                DataType::Array { element: DataType::from_reader(*element).into(), length, stride }
            }
            Declared::Struct { name, members } => {
                let fields = members.into_iter().enumerate().map(|(number, member)| Field {
                    name: if member.name.is_empty() { number.to_string() } else { member.name },
                    offset: member.offset,
                    ty: DataType::from_reader(member.ty),
                });
                DataType::Struct { name, fields: fields.collect() }
            }
        }
    }

    /// The bytes up to the end of its last scalar. An array of no fixed length counts as one element.
    pub fn size(&self) -> u64 {
        let last = |count: u32, stride: u32| u64::from(count.saturating_sub(1)) * u64::from(stride);
        match *self {
            DataType::Scalar(scalar) => scalar.size() as u64,
            DataType::Vector { scalar, length } => scalar.size() as u64 * u64::from(length),
            DataType::Matrix { scalar, columns, rows, column_stride, row_stride } => {
                last(columns, column_stride) + last(rows, row_stride) + scalar.size() as u64
            }
            DataType::Array { ref element, length, stride } => {
                element.size().saturating_add(last(length.unwrap_or(1), stride))
            }
            DataType::Struct { ref fields, .. } => {
                fields.iter().map(|field| field.ty.size().saturating_add(field.offset.into())).max().unwrap_or(0)
            }
        }
    }

    /// Each type of scalar in it, once.
    pub fn scalar_types(&self) -> Vec<ScalarType> {
        match self {
            DataType::Scalar(scalar) | DataType::Vector { scalar, .. } | DataType::Matrix { scalar, .. } => {
                vec![*scalar]
            }
            DataType::Array { element, .. } => element.scalar_types(),
            DataType::Struct { fields, .. } => distinct(fields.iter().flat_map(|field| field.ty.scalar_types())),
        }
    }

    /// The element and the stride, if this is an array or a struct that holds nothing but one.
    pub fn as_array(&self) -> Option<(&DataType, u32)> {
        match self {
            DataType::Array { element, stride, .. } => Some((element, *stride)),
            DataType::Struct { fields, .. } if fields.len() == 1 && fields[0].offset == 0 => fields[0].ty.as_array(),
            _ => None,
        }
    }

    /// The number of its scalars. An array of no fixed length counts as one element.
    #[doc(hidden)]
    pub fn scalar_count(&self) -> u64 {
        match self {
            DataType::Scalar(_) => 1,
            DataType::Vector { length, .. } => (*length).into(),
            DataType::Matrix { columns, rows, .. } => (columns * rows).into(),
            DataType::Array { element, length, .. } => {
                element.scalar_count().saturating_mul(length.unwrap_or(1).into())
            }
            DataType::Struct { fields, .. } => {
                fields.iter().fold(0, |count, field| field.ty.scalar_count().saturating_add(count))
            }
        }
    }

    /// Visits the offset and the type of each scalar that starts `within`, in the order of the source, and a matrix
    /// column by column. The value itself starts at `base`.
    fn visit<B>(
        &self,
        base: u64,
        within: &Range<u64>,
        visit: &mut impl FnMut(u64, ScalarType) -> ControlFlow<B>,
    ) -> ControlFlow<B> {
        let mut scalar_at = |offset: u64, scalar| {
            let offset = base.saturating_add(offset);
            if within.contains(&offset) { visit(offset, scalar) } else { ControlFlow::Continue(()) }
        };
        match *self {
            DataType::Scalar(scalar) => scalar_at(0, scalar),
            DataType::Vector { scalar, length } => {
                (0..u64::from(length)).try_for_each(|index| scalar_at(index * scalar.size() as u64, scalar))
            }
            DataType::Matrix { scalar, columns, rows, column_stride, row_stride } => {
                (0..columns * rows).try_for_each(|index| {
                    let (column, row) = (u64::from(index / rows), u64::from(index % rows));
                    scalar_at(column * u64::from(column_stride) + row * u64::from(row_stride), scalar)
                })
            }
            DataType::Array { ref element, .. } if element.scalar_count() == 0 => ControlFlow::Continue(()),
            DataType::Array { ref element, stride: 0, .. } => element.visit(base, within, visit),
            DataType::Array { ref element, length, stride } => {
                let stride = u64::from(stride);
                let first = within.start.saturating_sub(base) / stride;
                let end = within.end.saturating_sub(base).div_ceil(stride).min(length.unwrap_or(1).into());
                (first..end).try_for_each(|index| element.visit(base + index * stride, within, visit))
            }
            DataType::Struct { ref fields, .. } => fields
                .iter()
                .try_for_each(|field| field.ty.visit(base.saturating_add(field.offset.into()), within, visit)),
        }
    }
}

fn distinct(types: impl Iterator<Item = ScalarType>) -> Vec<ScalarType> {
    types.fold(Vec::new(), |mut known, ty| {
        known.extend((!known.contains(&ty)).then_some(ty));
        known
    })
}

impl fmt::Display for DataType {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            DataType::Scalar(scalar) => write!(f, "{scalar}"),
            DataType::Vector { scalar, length } => write!(f, "vec{length}<{scalar}>"),
            DataType::Matrix { scalar, columns, rows, .. } => write!(f, "mat{columns}x{rows}<{scalar}>"),
            DataType::Array { element, length: Some(length), .. } => write!(f, "array<{element}, {length}>"),
            DataType::Array { element, .. } => write!(f, "array<{element}>"),
            DataType::Struct { name, .. } => f.write_str(if name.is_empty() { "struct" } else { name }),
        }
    }
}
