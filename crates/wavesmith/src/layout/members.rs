//! Finds the fields of uniform buffers by name, and gives them values.

use std::ops::{ControlFlow, Range};

use super::DataType;
use crate::error::{Result, error, listed};
use crate::{Binding, BindingKind, Interface, Value};

/// A uniform buffer's contents, or a part of them.
#[derive(Clone, Copy, Debug)]
pub struct Member<'a> {
    /// The buffer's position in [`Interface::bindings`].
    pub binding: usize,
    /// From the start of the buffer.
    pub offset: u64,
    /// What is there.
    pub ty: &'a DataType,
}

impl<'a> Member<'a> {
    /// The part that a path such as `lights[2].colour` leads to.
    pub fn part(mut self, mut path: &str) -> Option<Member<'a>> {
        while !path.is_empty() {
            let (offset, ty, rest) = match self.ty {
                DataType::Array { element, length, stride } => {
                    let (index, rest) = path.strip_prefix('[')?.split_once(']')?;
                    let index = index.parse().ok().filter(|&index: &u32| index < length.unwrap_or(1))?;
                    (u64::from(index) * u64::from(*stride), &**element, rest)
                }
                DataType::Struct { fields, .. } => {
                    let own = path.strip_prefix('.').unwrap_or(path);
                    let (name, rest) = own.split_at(own.find(['.', '[']).unwrap_or(own.len()));
                    let field = fields.iter().find(|field| field.name == name)?;
                    (field.offset.into(), &field.ty, rest)
                }
                _ => return None,
            };
            (self.offset, self.ty, path) = (self.offset.saturating_add(offset), ty, rest);
        }
        Some(self)
    }

    /// Where it is in the buffer.
    pub fn bytes(&self) -> Range<u64> {
        self.offset..self.offset.saturating_add(self.ty.size())
    }

    /// Writes all of its scalars into `buffer`, a matrix column by column. Errors call it `name`.
    pub fn write(&self, name: &str, values: &[Value], buffer: &mut [u8]) -> Result<()> {
        let (count, given) = (self.ty.scalar_count(), values.len());
        if count != given as u64 {
            let plural = if count == 1 { "" } else { "s" };
            return Err(error!(
                InvalidArgument,
                "`{name}` is {}, and takes {count} value{plural}, not {given}", self.ty
            ));
        }
        let (mut values, length) = (values.iter(), buffer.len());
        let written = self.ty.visit(self.offset, &(0..u64::MAX), &mut |offset, scalar| {
            let Some(place) = buffer.get_mut(offset as usize..).and_then(|rest| rest.get_mut(..scalar.size())) else {
                return ControlFlow::Break(error!(InvalidArgument, "`{name}` lies past its buffer's {length} bytes"));
            };
            match values.next().expect("they were counted").to_bits(scalar) {
                Ok(bits) => place.copy_from_slice(&bits.to_le_bytes()[..scalar.size()]),
                Err(why) => return ControlFlow::Break(error!(InvalidArgument, "`{name}`: {why}")),
            }
            ControlFlow::Continue(())
        });
        written.break_value().map_or(Ok(()), Err)
    }
}

impl Interface {
    /// What `FIELD`, `BUFFER.FIELD` or `BUFFER` names among the uniform buffers.
    ///
    /// # Errors
    ///
    /// If several buffers have such a field.
    #[doc(hidden)]
    pub fn find_member(&self, name: &str) -> Result<Option<Member<'_>>> {
        if name.is_empty() {
            return Ok(None);
        }
        for end in name.match_indices(['.', '[']).map(|(end, _)| end).chain([name.len()]) {
            let (buffer, path) = name.split_at(end);
            // `table[0]` is a slot too, but only an array of buffers is meant that way.
            let index = self.find_binding(buffer).ok().flatten();
            let index = index.filter(|&index| !buffer.ends_with(']') || self.is_in_array(&self.bindings[index]));
            if let Some(member) = index.and_then(|index| self.part_of(index, path)) {
                return Ok(Some(member));
            }
        }
        let found = Vec::from_iter((0..self.bindings.len()).filter_map(|index| self.part_of(index, name)));
        // The used bindings come first, and a field of one of them is the one that is meant.
        let is_used = |member: &Member| self.bindings[member.binding].used;
        match &found[..] {
            [first, second, ..] if is_used(first) == is_used(second) => {
                let spelled = found.iter().map(|member| format!("`{}.{name}`", label(&self.bindings[member.binding])));
                Err(error!(InvalidArgument, "several buffers have a field `{name}`; use one of {}", listed(spelled)))
            }
            _ => Ok(found.first().copied()),
        }
    }

    /// The names by which the used uniform buffers can be filled.
    #[doc(hidden)]
    pub fn member_names(&self) -> Vec<String> {
        let uniforms = self.used_bindings().iter().filter(|binding| binding.kind == BindingKind::Uniform);
        let names = uniforms.flat_map(|binding| match self.layout(binding) {
            Some(DataType::Struct { fields, .. }) => fields.iter().map(|field| field.name.clone()).collect(),
            Some(_) => vec![label(binding)],
            None => Vec::new(),
        });
        names.collect()
    }

    fn part_of(&self, index: usize, path: &str) -> Option<Member<'_>> {
        let binding =
            Some(&self.bindings[index]).filter(|binding| binding.kind == BindingKind::Uniform && !binding.is_table)?;
        self.layouts(binding).find_map(|ty| Member { binding: index, offset: 0, ty }.part(path))
    }

    /// Whether a binding is a table, or one of a short array of descriptors.
    #[doc(hidden)]
    pub fn is_in_array(&self, binding: &Binding) -> bool {
        let is_sibling = |other: &Binding| (other.set, other.binding) == (binding.set, binding.binding);
        binding.is_table || self.bindings.iter().any(|other| other.element != 0 && is_sibling(other))
    }
}

/// A slot that names the buffer.
fn label(binding: &Binding) -> String {
    binding.names.first().filter(|_| binding.element == 0).cloned().unwrap_or_else(|| binding.slot().to_string())
}
