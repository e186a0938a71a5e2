//! What a kernel reads of its uniform buffers. A field that nobody gave a value would silently read as zero.

use std::ops::{ControlFlow, Range};

use wavesmith_ir::Space;
use wavesmith_opt::Facts;
use wavesmith_opt::pipeline::{Phase, Probes};

use super::{DataType, distinct};
use crate::error::{Result, error, listed};
use crate::{Binding, Compiler, Interface, Module, Options, ScalarType, Slot};

/// A kernel's accesses to its buffers, as its optimised IR shows them.
#[derive(Debug)]
pub struct Accesses(Vec<Access>);

#[derive(Debug)]
struct Access {
    slot: Slot<'static>,
    /// The IR's integers have no sign, and count as signed.
    ty: ScalarType,
    /// All that it may touch.
    bytes: Range<u64>,
    /// The path of the field that it is in, or nothing.
    field: String,
}

impl Accesses {
    /// Compiles the kernel again. Only optimised code is rid of the loads of unused fields, which a copy of a struct has.
    pub fn find(module: &Module, options: &Options) -> Result<Accesses> {
        let probes = Probes { stop_after: Some(Phase::Optimise), ..Probes::default() };
        let program = Compiler::new().build(module, &options.clone().sanitize(false).probes(probes))?;
        let (function, interface) = (program.function().expect("the compile stopped at the IR"), &program.interface);
        let (body, facts) = (&function.body, Facts::of(function));
        let accesses = body.iter().filter(|(_, inst)| inst.op.is_access()).filter_map(|(at, inst)| {
            let Space::Buffer { slot, .. } = function.regions[body.region_of(inst)?].space else { return None };
            let binding = interface.bindings.get(slot as usize)?;
            let ty: ScalarType = inst.width().stored_ty(body.accessed_ty(inst)).name().parse().ok()?;
            // The constant part of a varying offset leads to the array, and the index may reach all of that.
            let (offset, displacement) = (facts.offset(at), (inst.displacement() as i32).max(0) as u64);
            let (start, size) = (offset.min.max(displacement).min(offset.max), ty.size() as u64);
            let (field, field_end) = interface.layouts(binding).find_map(|ty| field_at(ty, start)).unwrap_or_default();
            let bytes = start..field_end.clamp(start + size, offset.max.saturating_add(size));
            Some(Access { slot: binding.slot(), ty, bytes, field })
        });
        let mut accesses = Vec::from_iter(accesses);
        accesses.sort_by_key(|access| (access.bytes.start, access.bytes.end));
        accesses.dedup_by_key(|access| (access.slot, access.ty, access.bytes.clone()));
        Ok(Accesses(accesses))
    }

    fn of<'a>(&'a self, binding: &'a Binding) -> impl Iterator<Item = &'a Access> {
        self.0.iter().filter(|access| access.slot == binding.slot())
    }

    /// Each type that a buffer is accessed as, once.
    pub fn scalar_types(&self, binding: &Binding) -> Vec<ScalarType> {
        distinct(self.of(binding).map(|access| access.ty))
    }

    /// Fails if a uniform buffer of `length` bytes lacks something that the kernel reads.
    pub fn check_length(&self, binding: &Binding, length: usize) -> Result<()> {
        let Some(Access { bytes, field, .. }) = self.of(binding).find(|access| access.bytes.end > length as u64) else {
            return Ok(());
        };
        let name = if field.is_empty() { String::new() } else { format!(" `{field}`") };
        Err(error!(
            InvalidArgument,
            "the uniform buffer {binding} is too short: it has {length} bytes, and reading{name} needs {}", bytes.end
        ))
    }

    /// Fails if the kernel reads a scalar of a uniform buffer that is in none of the ranges that are `set`.
    pub fn check_set(&self, interface: &Interface, binding: &Binding, set: &[Range<u64>]) -> Result<()> {
        let is_unset = |access: &&Access| interface.layouts(binding).any(|ty| ty.has_unset(&access.bytes, set));
        let name = |access: &Access| match &*access.field {
            "" => "elements that its index may reach".to_owned(),
            field => format!("`{field}`"),
        };
        let mut unset = Vec::from_iter(self.of(binding).filter(is_unset).map(name));
        unset.dedup();
        if unset.is_empty() {
            return Ok(());
        }
        Err(error!(InvalidArgument, "the kernel reads fields of {binding} that are not set: {}", listed(unset)))
    }
}

impl Interface {
    /// Whether a buffer declares its contents, and these bytes hold them all. Then what the kernel reads is no matter.
    #[doc(hidden)]
    pub fn is_covered(&self, binding: &Binding, set: &[Range<u64>]) -> bool {
        let is_whole = |ty: &DataType| match set {
            [only] => only.start == 0 && only.end >= ty.size(),
            _ => !ty.has_unset(&(0..u64::MAX), set),
        };
        self.layout(binding).is_some() && self.layouts(binding).all(is_whole)
    }
}

impl DataType {
    /// Whether a scalar that starts `within` is in none of the ranges that are `set`.
    fn has_unset(&self, within: &Range<u64>, set: &[Range<u64>]) -> bool {
        let is_set = |offset| set.iter().any(|range| range.contains(&offset));
        let mut visit = |offset, _| if is_set(offset) { ControlFlow::Continue(()) } else { ControlFlow::Break(()) };
        self.visit(0, within, &mut visit).is_break()
    }
}

/// The path and the end of the innermost field that covers an offset. An array counts as one field, whatever it holds.
fn field_at(mut ty: &DataType, offset: u64) -> Option<(String, u64)> {
    let (mut names, mut base) = (Vec::new(), 0);
    while let DataType::Struct { fields, .. } = ty {
        let within = |start: u32| (offset - base).checked_sub(start.into());
        let field = fields.iter().find(|field| within(field.offset).is_some_and(|within| within < field.ty.size()))?;
        names.push(&*field.name);
        (ty, base) = (&field.ty, base + u64::from(field.offset));
    }
    Some((names.join("."), base.saturating_add(ty.size())))
}
