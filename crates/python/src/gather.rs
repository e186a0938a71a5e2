//! Holds each keyword argument to the kernel's declaration, and gathers them into a call.

use std::ops::Range;
use std::time::Duration;

use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList, PyMapping, PyString, PyTuple};
use smallvec::SmallVec;
use wavesmith::internal::Member;
use wavesmith::{BindingKind, DataType, Interface, ScalarType};

use crate::array::{Array, Element};
use crate::call::{Call, Memory, Place};
use crate::error::{OrRaise, misfit};
use crate::fit::Demands;
use crate::images::{self, Image};
use crate::kernel::Kernel;
use crate::parameters::Parameter;
use crate::values::{self, Values};

/// A uniform buffer that is made of values.
struct Filled {
    index: usize,
    bytes: Vec<u8>,
    set: SmallVec<[Range<u64>; 8]>,
}

/// A call, and all that keeps its memory alive.
pub struct Gathered<'a, 'py> {
    pub call: Call,
    kernel: &'a Bound<'py, Kernel>,
    interface: &'a Interface,
    arrays: Vec<Array>,
    filled: Vec<Filled>,
}

impl<'a, 'py> Gathered<'a, 'py> {
    pub fn new(
        kernel: &'a Bound<'py, Kernel>,
        groups: &Bound<PyAny>,
        arguments: Option<&Bound<PyDict>>,
    ) -> PyResult<Self> {
        let own = kernel.get();
        let call =
            Call { groups: values::groups(groups)?, threads: own.threads, timeout: own.timeout, ..Call::default() };
        let mut gathered =
            Gathered { call, kernel, interface: own.compiled.interface(), arrays: Vec::new(), filled: Vec::new() };
        for (name, value) in arguments.into_iter().flatten() {
            gathered.add(name.cast::<PyString>()?.to_str()?, &value)?;
        }
        gathered.finish()?;
        Ok(gathered)
    }

    fn add(&mut self, name: &str, value: &Bound<PyAny>) -> PyResult<()> {
        let py = value.py();
        match &*self.kernel.get().parameters.find(py, self.interface, name)? {
            &Parameter::Push(index) => {
                let constant = &self.interface.push_constants[index];
                let values = self.values(name, value, constant.offsets.len() as u64, Some(constant.ty))?;
                self.call.push_constants.push((index, values));
            }
            Parameter::Binding { is_array: true, .. } => {
                if !is_list(value) {
                    return self.add(&format!("{name}[0]"), value);
                }
                let mut elements = value.try_iter()?.enumerate();
                elements.try_for_each(|(index, element)| self.add(&format!("{name}[{index}]"), &element?))?;
            }
            Parameter::Binding { place, demands, .. } if !self.interface.bindings[place.index].kind.is_buffer() => {
                self.bind_descriptor(name, *place, demands, value)?;
            }
            Parameter::Binding { place, demands, contents, .. } => {
                let is_values = |array| contents.as_ref().is_some_and(|all| has_values(value, array, all.member().ty));
                let array = if values::is_plain_number(value) { None } else { Array::of(value)? };
                let is_memory = array.as_ref().is_some_and(|array| !is_values(array));
                match (array, contents) {
                    (Some(array), _) if is_memory => self.bind(name, *place, demands, value, array)?,
                    (_, Some(field)) => self.fill(name, field.member(), value)?,
                    _ => {
                        let (found, declaration) = (values::type_name(value), demands.declaration());
                        return Err(misfit!(py, "`{name}` is {found}, but {declaration}; it takes an array"));
                    }
                }
            }
            Parameter::Field(field) => self.fill(name, field.member(), value)?,
            Parameter::Unused => {}
            Parameter::Threads => self.call.threads = threads(value)?,
            Parameter::Timeout => self.call.timeout = timeout(value)?,
        }
        Ok(())
    }

    fn bind(
        &mut self,
        name: &str,
        place: Place,
        demands: &Demands,
        object: &Bound<PyAny>,
        array: Array,
    ) -> PyResult<()> {
        let check_records = || self.kernel.call_method1("_check_records", (name, place.index, object)).map(drop);
        demands.check_type(name, object, &array, check_records)?;
        let array = demands.check_memory(object.py(), name, &self.interface.bindings[place.index], array)?;
        let memory = self.hold(array);
        self.set_buffer(place, memory)
    }

    /// Binds an image, a sampler, or both.
    fn bind_descriptor(&mut self, name: &str, place: Place, demands: &Demands, value: &Bound<PyAny>) -> PyResult<()> {
        let (py, binding) = (value.py(), &self.interface.bindings[place.index]);
        let Some(ty) = binding.image else {
            self.call.samplers.push((place, images::sampler(name, value)?));
            return Ok(());
        };
        let image = Image::of(value)?;
        let Some(array) = Array::of(&image.array)? else {
            let (found, declaration) = (values::type_name(&image.array), demands.declaration());
            return Err(misfit!(py, "`{name}` is {found}, but {declaration}; it takes an array or an `Image`"));
        };
        let view = image.view(name, &array, binding, ty)?;
        let memory = self.hold(demands.check_memory(py, name, binding, array)?);
        self.call.images.push((place, memory, view));
        match &image.sampler {
            Some(words) => self.call.samplers.push((place, images::sampler(name, words)?)),
            None if binding.kind.has_sampler() => {
                return Err(misfit!(
                    py,
                    "`{name}` has a sampler too; give it as Image(array, sampler=\"linear,clamp\")"
                ));
            }
            None => {}
        }
        Ok(())
    }

    fn hold(&mut self, array: Array) -> Memory {
        let memory = Memory { address: array.start.expose_provenance(), bytes: array.bytes() };
        self.arrays.push(array);
        memory
    }

    fn set_buffer(&mut self, place: Place, memory: Memory) -> PyResult<()> {
        if self.call.buffers.iter().any(|&(other, _)| other == place) {
            return Err(misfit!(self.kernel.py(), "{} is given twice", self.interface.bindings[place.index]));
        }
        self.call.buffers.push((place, memory));
        Ok(())
    }

    /// Where a kernel with device addresses takes one `u64`, an array stands for its address.
    fn values(&mut self, name: &str, value: &Bound<PyAny>, count: u64, ty: Option<ScalarType>) -> PyResult<Values> {
        let may_be_address = self.interface.uses_device_addresses && count == 1 && ty == Some(ScalarType::U64);
        let array = may_be_address.then(|| Array::of(value)).transpose()?.flatten();
        let Some(array) = array.filter(|array| !array.shape.is_empty()) else {
            return values::flattened(name, value, count);
        };
        if !array.is_writable || !array.is_contiguous() {
            return Err(misfit!(
                value.py(),
                "`{name}` is a device address, so its array must be contiguous and writable"
            ));
        }
        let memory = self.hold(array);
        self.call.addressed.push(memory);
        Ok(Values::from_slice(&[memory.address.into()]))
    }

    fn fill(&mut self, name: &str, member: Member, value: &Bound<PyAny>) -> PyResult<()> {
        let py = value.py();
        let mut fill_part = |path: String, value: &Bound<PyAny>| {
            let part =
                member.part(&path).ok_or_else(|| misfit!(py, "`{name}` is {}, which has no `{path}`", member.ty))?;
            self.fill(&format!("{name}{path}"), part, value)
        };
        match *member.ty {
            DataType::Struct { .. } if value.cast::<PyMapping>().is_ok() => {
                let items: Vec<(String, Bound<PyAny>)> = value.cast::<PyMapping>()?.items()?.extract()?;
                return items.iter().try_for_each(|(field, value)| fill_part(format!(".{field}"), value));
            }
            DataType::Array { length: Some(length), .. } if is_list(value) && value.len()? == length as usize => {
                return value
                    .try_iter()?
                    .enumerate()
                    .try_for_each(|(index, value)| fill_part(format!("[{index}]"), &value?));
            }
            DataType::Matrix { columns, rows, .. }
                if columns != rows && value.len().is_ok_and(|length| length == rows as usize) =>
            {
                return Err(misfit!(py, "`{name}` is {}, so it takes {columns} columns of {rows}", member.ty));
            }
            _ => {}
        }
        let scalar = if let DataType::Scalar(ty) = *member.ty { Some(ty) } else { None };
        let values = self.values(name, value, member.ty.scalar_count(), scalar)?;
        let filled = self.filled(member.binding)?;
        filled.set.push(member.bytes());
        member.write(name, &values, &mut filled.bytes).or_raise(py)
    }

    fn filled(&mut self, index: usize) -> PyResult<&mut Filled> {
        let position = self.filled.iter().position(|filled| filled.index == index).unwrap_or(self.filled.len());
        if position == self.filled.len() {
            let binding = &self.interface.bindings[index];
            let size = self.interface.layouts(binding).map(DataType::size).max().unwrap_or(0) as usize;
            let mut bytes = Vec::new();
            if size > wavesmith::internal::MAX_BUFFER_BYTES || bytes.try_reserve_exact(size).is_err() {
                return Err(misfit!(self.kernel.py(), "{binding} is too large to fill: it has {size} bytes"));
            }
            bytes.resize(size, 0);
            self.filled.push(Filled { index, bytes, set: SmallVec::new() });
        }
        Ok(&mut self.filled[position])
    }

    /// Binds the buffers that were filled, and sees that no uniform buffer lacks what the kernel reads.
    fn finish(&mut self) -> PyResult<()> {
        let (py, interface) = (self.kernel.py(), self.interface);
        for position in 0..self.filled.len() {
            let Filled { index, ref mut bytes, .. } = self.filled[position];
            let memory = Memory { address: bytes.as_mut_ptr().expose_provenance(), bytes: bytes.len() };
            self.set_buffer(Place { index, element: 0 }, memory)?;
        }
        for &(Place { index, .. }, memory) in &self.call.buffers {
            let (binding, whole) = (&interface.bindings[index], 0..memory.bytes as u64);
            let filled = self.filled.iter().find(|filled| filled.index == index);
            let set = filled.map_or(std::slice::from_ref(&whole), |filled| &filled.set);
            if binding.kind == BindingKind::Uniform && !binding.is_table && !interface.is_covered(binding, set) {
                let accesses = self.kernel.get().accesses().or_raise(py)?;
                accesses.check_length(binding, memory.bytes).or_raise(py)?;
                accesses.check_set(interface, binding, set).or_raise(py)?;
            }
        }
        Ok(())
    }
}

/// Whether an array gives a uniform buffer one number for each scalar, as a list would, and not its memory. That lacks
/// the buffer's padding. An array that has none is used in place, since it may be long.
fn has_values(object: &Bound<PyAny>, array: &Array, contents: &DataType) -> bool {
    match array.element {
        Element::Record(_) => false,
        _ if array.shape.is_empty() => true,
        Element::Number(ty) if ty != ScalarType::U8 => {
            let is_laid_out = contents.as_array().is_some() && array.bytes() as u64 == contents.size();
            (array.bytes() / ty.size()) as u64 == contents.scalar_count() && !is_laid_out && object.try_iter().is_ok()
        }
        _ => false,
    }
}

fn is_list(value: &Bound<PyAny>) -> bool {
    value.is_instance_of::<PyList>() || value.is_instance_of::<PyTuple>()
}

/// 0 stands for one on each core.
pub fn threads(count: &Bound<PyAny>) -> PyResult<usize> {
    let valid = if count.is_none() { Some(0) } else { count.extract().ok().filter(|&count: &usize| count != 0) };
    valid.ok_or_else(|| misfit!(count.py(), "`threads` is a positive whole number or None, not {count:?}"))
}

pub fn timeout(seconds: &Bound<PyAny>) -> PyResult<Option<Duration>> {
    let limit = || seconds.extract().ok().filter(|&seconds: &f64| seconds > 0.0);
    let limit = || limit().map(|seconds| Duration::try_from_secs_f64(seconds).ok());
    let valid = if seconds.is_none() { Some(None) } else { limit() };
    valid.ok_or_else(|| misfit!(seconds.py(), "`timeout` is a positive number of seconds or None, not {seconds:?}"))
}
