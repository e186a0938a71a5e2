//! Finds what each keyword argument names, and holds its value to the kernel's declaration.

use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList, PyMapping, PyString, PyTuple};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use wavesmith::internal::Member;
use wavesmith::{BindingKind, DataType, Interface, ScalarType};

use crate::array::{Array, Element};
use crate::call::{Call, Memory};
use crate::error::{OrRaise, misfit};
use crate::fit::Demands;
use crate::kernel::Kernel;
use crate::values::{self, Values};

/// What a keyword names.
enum Parameter {
    Push(usize),
    /// A uniform buffer takes values too, for what its name leads to.
    Buffer {
        index: usize,
        demands: Demands,
        contents: Option<Field>,
    },
    Field(Field),
    Unused,
    Threads,
    Timeout,
}

/// A [`Member`] that owns its type.
struct Field {
    binding: usize,
    offset: u64,
    ty: DataType,
}

impl Field {
    fn member(&self) -> Member<'_> {
        Member { binding: self.binding, offset: self.offset, ty: &self.ty }
    }
}

/// The keywords that have been used so far.
#[derive(Default)]
pub struct Parameters(Mutex<FxHashMap<String, Arc<Parameter>>>);

impl Parameters {
    fn find(&self, py: Python, interface: &Interface, name: &str) -> PyResult<Arc<Parameter>> {
        let known = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(parameter) = known().get(name) {
            return Ok(parameter.clone());
        }
        let parameter = Arc::new(resolve(py, interface, name)?);
        known().insert(name.to_owned(), parameter.clone());
        Ok(parameter)
    }
}

/// A push constant comes first, since it has no other name.
fn resolve(py: Python, interface: &Interface, name: &str) -> PyResult<Parameter> {
    if let Some(index) = interface.push_constants.iter().position(|constant| constant.name == name) {
        return Ok(Parameter::Push(index));
    }
    let field = || {
        let member = interface.find_member(name).or_raise(py)?;
        PyResult::Ok(member.map(|Member { binding, offset, ty }| Field { binding, offset, ty: ty.clone() }))
    };
    if let Some(index) = interface.find_binding(name).or_raise(py)? {
        let binding = &interface.bindings[index];
        let contents = if binding.kind == BindingKind::Uniform { field()? } else { None };
        // `table[0]` is a slot too, but a field of that name is what is meant.
        if contents.is_none() || !name.ends_with(']') || binding.element != 0 {
            let demands = Demands::of(interface, binding);
            return Ok(if binding.used { Parameter::Buffer { index, demands, contents } } else { Parameter::Unused });
        }
    }
    match (field()?, name) {
        (Some(field), _) if interface.bindings[field.binding].used => Ok(Parameter::Field(field)),
        (Some(_), _) => Ok(Parameter::Unused),
        (None, "threads") => Ok(Parameter::Threads),
        (None, "timeout") => Ok(Parameter::Timeout),
        _ if interface.spec_constants.iter().any(|constant| constant.name.as_deref() == Some(name)) => {
            Err(misfit!(py, "`{name}` is a specialisation constant; give it to `compile`, in `constants`"))
        }
        _ => {
            let buffers = interface.used_bindings().iter();
            let buffers = buffers.map(|binding| binding.names.first().cloned().unwrap_or(binding.slot().to_string()));
            let pushed = interface.push_constants.iter().map(|constant| constant.name.clone());
            let known = Vec::from_iter(buffers.chain(interface.member_names()).chain(pushed));
            Err(misfit!(py, "the kernel has nothing named `{name}`; it has {}", known.join(", ")))
        }
    }
}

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
            Parameter::Buffer { index, demands, contents } => {
                let is_values = |array: &Array| array.shape.is_empty() && !matches!(array.element, Element::Record(_));
                let array = if values::is_plain_number(value) { None } else { Array::of(value)? };
                match (array, contents) {
                    (Some(array), _) if contents.is_none() || !is_values(&array) => {
                        self.bind(name, *index, demands, value, array)?;
                    }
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
        index: usize,
        demands: &Demands,
        object: &Bound<PyAny>,
        array: Array,
    ) -> PyResult<()> {
        let check_records = || self.kernel.call_method1("_check_records", (name, index, object)).map(drop);
        demands.check_type(name, object, &array, check_records)?;
        let array = demands.check_memory(object.py(), name, &self.interface.bindings[index], array)?;
        let memory = self.hold(array);
        self.set_buffer(index, memory)
    }

    fn hold(&mut self, array: Array) -> Memory {
        let memory = Memory { address: array.start.expose_provenance(), bytes: array.bytes() };
        self.arrays.push(array);
        memory
    }

    fn set_buffer(&mut self, index: usize, memory: Memory) -> PyResult<()> {
        if self.call.buffers.iter().any(|&(other, _)| other == index) {
            return Err(misfit!(self.kernel.py(), "{} is given twice", self.interface.bindings[index]));
        }
        self.call.buffers.push((index, memory));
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
        let is_list = value.is_instance_of::<PyList>() || value.is_instance_of::<PyTuple>();
        match *member.ty {
            DataType::Struct { .. } if value.cast::<PyMapping>().is_ok() => {
                let items: Vec<(String, Bound<PyAny>)> = value.cast::<PyMapping>()?.items()?.extract()?;
                return items.iter().try_for_each(|(field, value)| fill_part(format!(".{field}"), value));
            }
            DataType::Array { length: Some(length), .. } if is_list && value.len()? == length as usize => {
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
            self.set_buffer(index, memory)?;
        }
        for &(index, memory) in &self.call.buffers {
            let (binding, whole) = (&interface.bindings[index], 0..memory.bytes as u64);
            let filled = self.filled.iter().find(|filled| filled.index == index);
            let set = filled.map_or(std::slice::from_ref(&whole), |filled| &filled.set);
            if binding.kind == BindingKind::Uniform && !interface.is_covered(binding, set) {
                let accesses = self.kernel.get().accesses().or_raise(py)?;
                accesses.check_length(binding, memory.bytes).or_raise(py)?;
                accesses.check_set(interface, binding, set).or_raise(py)?;
            }
        }
        Ok(())
    }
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
