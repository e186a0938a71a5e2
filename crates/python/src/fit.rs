//! Holds an array to what the kernel declares for its buffer. Nothing is converted, since arrays are used in place.

use std::sync::{Mutex, PoisonError};

use pyo3::intern;
use pyo3::prelude::*;
use wavesmith::{Binding, DataType, Interface, ScalarType};

use crate::array::{Array, Element, numpy_name};
use crate::error::misfit;

/// What a buffer takes, worked out once.
pub struct Demands {
    /// The types of which a plain array will do.
    plain: Vec<ScalarType>,
    has_integers: bool,
    is_declared: bool,
    /// The scalars in an element and in its stride, if those differ.
    padded_rows: Option<(u64, u64)>,
    /// The last format of records that was found to fit.
    records: Mutex<String>,
    /// As in "the kernel declares ...".
    declaration: String,
}

impl Demands {
    pub fn of(interface: &Interface, binding: &Binding) -> Demands {
        let types = Vec::from_iter(interface.layouts(binding).map(DataType::scalar_types));
        let plain = Vec::from_iter(types.iter().filter(|types| types.len() == 1).map(|types| types[0]));
        let rows = interface.layout(binding).and_then(DataType::as_array).zip(plain.first());
        let rows = rows.map(|((element, stride), ty)| (element.scalar_count(), u64::from(stride) / ty.size() as u64));
        let declared = |ty: &DataType| match ty {
            DataType::Struct { fields, .. } if fields.len() == 1 => fields[0].ty.to_string(),
            _ => ty.to_string(),
        };
        let access = if binding.written { "writes" } else { "reads" };
        Demands {
            has_integers: types
                .iter()
                .flatten()
                .any(|ty| !matches!(ty, ScalarType::F16 | ScalarType::F32 | ScalarType::F64)),
            is_declared: !types.is_empty(),
            padded_rows: rows.filter(|(scalars, stride)| scalars < stride && *scalars > 1),
            plain,
            records: Mutex::default(),
            declaration: match interface.layout(binding) {
                Some(ty) => format!("the kernel declares {binding} as {}, and {access} it", declared(ty)),
                None => format!("the kernel {access} {binding}, a {}", binding.kind),
            },
        }
    }

    pub fn declaration(&self) -> &str {
        &self.declaration
    }

    /// `check_records` is the slow check of a record's fields.
    pub fn check_type(
        &self,
        name: &str,
        object: &Bound<PyAny>,
        array: &Array,
        check_records: impl FnOnce() -> PyResult<()>,
    ) -> PyResult<()> {
        let (py, declaration) = (object.py(), &self.declaration);
        let found = match &array.element {
            Element::Number(ty) | Element::Complex(ty) if self.plain.contains(ty) || !self.is_declared => {
                let row = array.shape.last().filter(|_| array.shape.len() > 1).map(|&count| count as u64);
                let Some((scalars, stride)) = self.padded_rows.filter(|rows| Some(rows.0) == row) else {
                    return Ok(());
                };
                return Err(misfit!(
                    py,
                    "`{name}` has rows of {scalars}, but {declaration}; that pads each row to {stride}"
                ));
            }
            // An integer may have bytes packed in it, and `bytes` and its kin have no type at all.
            Element::Number(ScalarType::U8) if self.has_integers || !object.hasattr(intern!(py, "dtype"))? => {
                return Ok(());
            }
            Element::Record(format) => {
                let known = || self.records.lock().unwrap_or_else(PoisonError::into_inner);
                if *known() != *format {
                    check_records()?;
                    known().clone_from(format);
                }
                return Ok(());
            }
            Element::Number(ty) => numpy_name(*ty),
            Element::Complex(ty) => format!("complex{}", 16 * ty.size()),
            Element::Other(what) => what.clone(),
        };
        let wanted = self.plain.first().map_or("records of the binding's `dtype`".to_owned(), |&ty| numpy_name(ty));
        Err(misfit!(py, "`{name}` has {found}, but {declaration}; it takes {wanted}"))
    }

    /// Gives an array that the kernel can use: this one, or a contiguous copy if it is only read.
    pub fn check_memory(&self, py: Python, name: &str, binding: &Binding, array: Array) -> PyResult<Array> {
        let declaration = &self.declaration;
        if array.bytes() > wavesmith::internal::MAX_BUFFER_BYTES {
            return Err(misfit!(py, "`{name}` has {} bytes, and a buffer must be under 2 GiB", array.bytes()));
        }
        match (binding.written, array.is_writable, array.is_contiguous()) {
            (true, false, _) => Err(misfit!(py, "`{name}` is not writable, but {declaration}")),
            (true, _, false) => Err(misfit!(py, "`{name}` is not contiguous in row-major order, but {declaration}")),
            (false, _, false) => {
                array.to_contiguous().ok_or_else(|| pyo3::exceptions::PyMemoryError::new_err(name.to_owned()))
            }
            (_, _, true) => Ok(array),
        }
    }
}
