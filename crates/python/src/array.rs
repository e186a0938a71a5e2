//! Another object's memory, through the buffer protocol or DLPack.

#![allow(unsafe_code)]

use std::ffi::CStr;

use pyo3::prelude::*;
use pyo3::{ffi, intern};
use smallvec::SmallVec;
use wavesmith::ScalarType;

use crate::dlpack::{self, Tensor};

/// What an array's elements are.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Element {
    Number(ScalarType),
    /// Two numbers of this type.
    Complex(ScalarType),
    /// With the buffer protocol's format.
    Record(String),
    /// A type that no kernel has, with its name.
    Other(String),
}

/// Its memory stays valid, and in place, while this lives.
pub struct Array {
    pub start: *mut u8,
    pub element: Element,
    pub element_bytes: usize,
    pub shape: SmallVec<[usize; 4]>,
    /// In bytes, or none if the elements lie in row-major order.
    pub strides: SmallVec<[isize; 4]>,
    pub is_writable: bool,
    pub _owner: Owner,
}

/// Dropping it gives the memory back.
#[allow(dead_code)]
pub enum Owner {
    View(View),
    Tensor(Tensor),
    Copy(Vec<u8>),
}

/// It is boxed, since an exporter may point into it. It is made and dropped with the GIL held, and is not `Send`.
pub struct View(Box<ffi::Py_buffer>, std::marker::PhantomData<*mut ()>);

impl Drop for View {
    fn drop(&mut self) {
        // SAFETY: the view was filled, and is released once.
        unsafe { ffi::PyBuffer_Release(&mut *self.0) }
    }
}

impl Array {
    /// `None` if the object offers neither protocol.
    pub fn of(object: &Bound<PyAny>) -> PyResult<Option<Array>> {
        let offers_dlpack = || object.hasattr(intern!(object.py(), "__dlpack__"));
        // SAFETY: the object is alive.
        if unsafe { ffi::PyObject_CheckBuffer(object.as_ptr()) } == 0 {
            return offers_dlpack()?.then(|| dlpack::import(object)).transpose();
        }
        Array::from_buffer(object).map(Some)
    }

    fn from_buffer(object: &Bound<PyAny>) -> PyResult<Array> {
        let mut view = Box::new(ffi::Py_buffer::new());
        // SAFETY: with these flags a view that is filled has `ndim` sizes and strides, or else null, and a format that
        // is a C string or null.
        unsafe {
            if ffi::PyObject_GetBuffer(object.as_ptr(), &mut *view, ffi::PyBUF_RECORDS_RO) != 0 {
                return Err(PyErr::fetch(object.py()));
            }
            let axes = |list: *mut isize| {
                (0..if list.is_null() { 0 } else { view.ndim as usize }).map(move |axis| *list.add(axis))
            };
            let format = if view.format.is_null() { c"B" } else { CStr::from_ptr(view.format) };
            Ok(Array {
                start: view.buf.cast(),
                element: Element::from_format(format.to_bytes(), view.itemsize as usize),
                element_bytes: view.itemsize as usize,
                shape: axes(view.shape).map(|count| count as usize).collect(),
                strides: axes(view.strides).collect(),
                is_writable: view.readonly == 0,
                _owner: Owner::View(View(view, std::marker::PhantomData)),
            })
        }
    }

    /// The size of its elements, without the gaps between them.
    pub fn bytes(&self) -> usize {
        self.shape.iter().fold(self.element_bytes, |bytes, &count| bytes.saturating_mul(count))
    }

    pub fn is_contiguous(&self) -> bool {
        let mut expected = self.element_bytes as isize;
        let mut axes = self.shape.iter().zip(&self.strides).rev();
        self.bytes() == 0
            || axes.all(|(&count, &stride)| {
                let fits = count == 1 || stride == expected;
                expected = expected.saturating_mul(count as isize);
                fits
            })
    }

    /// A copy in row-major order. `None` if there is no memory for one.
    pub fn to_contiguous(&self) -> Option<Array> {
        let (mut bytes, mut index) = (Vec::<u8>::new(), vec![0; self.shape.len()]);
        bytes.try_reserve_exact(self.bytes()).ok()?;
        while bytes.len() < self.bytes() {
            let offset = index.iter().zip(&self.strides).map(|(&at, stride)| at as isize * stride).sum();
            // SAFETY: the index is within the shape, and the exporter vouches for each such element.
            bytes.extend_from_slice(unsafe {
                std::slice::from_raw_parts(self.start.offset(offset), self.element_bytes)
            });
            for (at, &count) in index.iter_mut().zip(&self.shape).rev() {
                *at = (*at + 1) % count;
                if *at != 0 {
                    break;
                }
            }
        }
        Some(Array {
            start: bytes.as_mut_ptr(),
            element: self.element.clone(),
            element_bytes: self.element_bytes,
            shape: self.shape.clone(),
            strides: SmallVec::new(),
            is_writable: false,
            _owner: Owner::Copy(bytes),
        })
    }
}

impl Element {
    /// From the syntax of Python's `struct` module, as PEP 3118 extends it.
    fn from_format(format: &[u8], bytes: usize) -> Element {
        let text = || String::from_utf8_lossy(format).into_owned();
        let own = if let [b'@' | b'=' | b'<' | b'|', own @ ..] = format { own } else { format };
        let known = match own {
            [b'b' | b'h' | b'i' | b'l' | b'q' | b'n'] => Element::number(Kind::Signed, bytes),
            [b'B' | b'c' | b'H' | b'I' | b'L' | b'Q' | b'N'] => Element::number(Kind::Unsigned, bytes),
            [b'e' | b'f' | b'd'] => Element::number(Kind::Float, bytes),
            [b'Z', b'f' | b'd'] => Element::number(Kind::Complex, bytes),
            [b'?'] => Some(Element::Other("bool".into())),
            [b'T', b'{', ..] => Some(Element::Record(format!("{bytes}{}", text()))),
            [b'>' | b'!', ..] => Some(Element::Other("big-endian numbers".into())),
            _ => None,
        };
        known.unwrap_or_else(|| Element::Other(format!("the format `{}`", text())))
    }

    pub fn number(kind: Kind, bytes: usize) -> Option<Element> {
        use ScalarType::*;
        let (types, bytes): (&[ScalarType], _) = match kind {
            Kind::Signed => (&[I8, I16, I32, I64], bytes),
            Kind::Unsigned => (&[U8, U16, U32, U64], bytes),
            Kind::Float => (&[F16, F32, F64], bytes),
            Kind::Complex => (&[F32, F64], bytes / 2),
        };
        let ty = *types.iter().find(|ty| ty.size() == bytes)?;
        Some(if kind == Kind::Complex { Element::Complex(ty) } else { Element::Number(ty) })
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Signed,
    Unsigned,
    Float,
    Complex,
}

/// What NumPy calls a type.
pub fn numpy_name(ty: ScalarType) -> String {
    let name = ty.to_string();
    let kind = [("u", "uint"), ("i", "int"), ("f", "float")].into_iter().find(|kind| name.starts_with(kind.0));
    kind.map_or(name.clone(), |(_, kind)| format!("{kind}{}", &name[1..]))
}
