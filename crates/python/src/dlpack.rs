//! Takes a tensor through DLPack, with or without a version.

#![allow(unsafe_code)]

use std::ffi::{CStr, c_void};

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{IntoPyDict, PyDict};
use pyo3::{ffi, intern};

use crate::array::{Array, Element, Kind, Owner};
use crate::error::misfit;

/// The device types that are this process's own memory: a CPU's, and what CUDA and ROCm have pinned there.
const HOST_DEVICES: [i32; 3] = [1, 3, 11];
const READ_ONLY: u64 = 1;
const IS_COPIED: u64 = 2;

/// `DLTensor`.
#[repr(C)]
struct Description {
    data: *mut c_void,
    device_type: i32,
    device_id: i32,
    axes: i32,
    type_code: u8,
    bits: u8,
    lanes: u16,
    shape: *const i64,
    /// In elements, or null for row-major order.
    strides: *const i64,
    byte_offset: u64,
}

/// `DLManagedTensorVersioned`.
#[repr(C)]
struct Versioned {
    version: [u32; 2],
    context: *mut c_void,
    deleter: *const c_void,
    flags: u64,
    tensor: Description,
}

/// A capsule that is never marked as used, so its own destructor frees the tensor.
pub struct Tensor(#[allow(dead_code)] Py<PyAny>);

pub fn import<'py>(object: &Bound<'py, PyAny>) -> PyResult<Array> {
    let py = object.py();
    let export = |options: Option<&Bound<'py, PyDict>>| object.call_method(intern!(py, "__dlpack__"), (), options);
    // An exporter from before version 1 takes no options.
    let capsule = match export(Some(&[(intern!(py, "max_version"), (1, 0))].into_py_dict(py)?)) {
        Err(refusal) if refusal.is_instance_of::<PyTypeError>(py) => export(None)?,
        exported => exported?,
    };
    // SAFETY: a capsule of either name points to that struct, and keeps it and its memory alive. The one without a
    // version starts with the description.
    unsafe {
        let pointer = |name: &CStr| {
            let is_valid = ffi::PyCapsule_IsValid(capsule.as_ptr(), name.as_ptr()) != 0;
            is_valid.then(|| ffi::PyCapsule_GetPointer(capsule.as_ptr(), name.as_ptr()))
        };
        let (tensor, flags) = match (pointer(c"dltensor_versioned"), pointer(c"dltensor")) {
            (Some(versioned), _) if *versioned.cast::<u32>() == 1 => {
                let versioned = &*versioned.cast::<Versioned>();
                (&versioned.tensor, versioned.flags)
            }
            (_, Some(plain)) => (&*plain.cast::<Description>(), 0),
            _ => return Err(misfit!(py, "`__dlpack__` gave no tensor of version 0 or 1")),
        };
        if !HOST_DEVICES.contains(&tensor.device_type) {
            return Err(misfit!(py, "the tensor is on another device; move it to the CPU"));
        }
        let element_bytes = (usize::from(tensor.bits) * usize::from(tensor.lanes)).div_ceil(8);
        let axes = |list: *const i64| {
            (0..if list.is_null() { 0 } else { tensor.axes as usize }).map(move |axis| *list.add(axis))
        };
        Ok(Array {
            start: tensor.data.cast::<u8>().wrapping_add(tensor.byte_offset as usize),
            element: element(tensor),
            element_bytes,
            shape: axes(tensor.shape).map(|count| count as usize).collect(),
            strides: axes(tensor.strides)
                .map(|stride| (stride as isize).wrapping_mul(element_bytes as isize))
                .collect(),
            // Writes to a copy would be lost.
            is_writable: flags & (READ_ONLY | IS_COPIED) == 0,
            _owner: Owner::Tensor(Tensor(capsule.unbind())),
        })
    }
}

fn element(&Description { type_code, bits, .. }: &Description) -> Element {
    let number = |kind| Element::number(kind, usize::from(bits) / 8);
    let known = match type_code {
        0 => number(Kind::Signed),
        1 => number(Kind::Unsigned),
        2 => number(Kind::Float),
        4 => Some(Element::Other("bfloat16".into())),
        5 => number(Kind::Complex),
        6 => Some(Element::Other("bool".into())),
        _ => None,
    };
    known.unwrap_or_else(|| Element::Other(format!("DLPack's type {type_code} of {bits} bits")))
}
