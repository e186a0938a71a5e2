//! Finds what a keyword names in a kernel's interface, once for each kernel.

use std::sync::{Arc, Mutex, PoisonError};

use pyo3::prelude::*;
use rustc_hash::FxHashMap;
use wavesmith::internal::Member;
use wavesmith::{BindingKind, DataType, Interface, Slot};

use crate::call::Place;
use crate::error::{OrRaise, misfit};
use crate::fit::Demands;

/// What a keyword names.
pub enum Parameter {
    Push(usize),
    Binding {
        place: Place,
        demands: Demands,
        /// A uniform buffer takes values too, for what its name leads to.
        contents: Option<Field>,
        /// The keyword is an array of descriptors, which takes a list.
        is_array: bool,
    },
    Field(Field),
    Unused,
    Threads,
    Timeout,
}

/// A [`Member`] that owns its type.
pub struct Field {
    binding: usize,
    offset: u64,
    ty: DataType,
}

impl Field {
    pub fn member(&self) -> Member<'_> {
        Member { binding: self.binding, offset: self.offset, ty: &self.ty }
    }
}

/// The keywords that have been used so far.
#[derive(Default)]
pub struct Parameters(Mutex<FxHashMap<String, Arc<Parameter>>>);

impl Parameters {
    pub fn find(&self, py: Python, interface: &Interface, name: &str) -> PyResult<Arc<Parameter>> {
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
        let has_elements = interface.is_in_array(binding);
        // `table[0]` is a slot too, but a field of that name is what is meant.
        if has_elements || !name.ends_with(']') {
            let (place, demands) =
                (Place { index, element: Slot::from(name).element() }, Demands::of(interface, binding));
            let is_array = has_elements && !name.ends_with(']');
            let is_needed = binding.used || is_array;
            return Ok(if is_needed {
                Parameter::Binding { place, demands, contents, is_array }
            } else {
                Parameter::Unused
            });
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
