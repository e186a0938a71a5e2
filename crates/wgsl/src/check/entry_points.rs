//! Entry points: their stage, their workgroup size, and what they may use.

use rustc_hash::FxHashMap;

use super::operand::{Operands, Phase, Root};
use super::stage_io::Direction;
use super::{Checker, Meaning};
use crate::dependencies::DeclarationId;
use crate::error::{Offset, Result, invalid, require, within};
use crate::limits;
use crate::program::{Entry, FunctionId};
use crate::syntax::{Attribute, Declaration, Expression, Function};
use crate::types::Space;
use crate::words::words;

words! {
    pub enum ShaderStage { Compute "compute", Vertex "vertex", Fragment "fragment", }
}

/// For each stage, the first thing that keeps a function out of it.
#[derive(Default)]
pub struct Restrictions([Option<(&'static str, Offset)>; 3]);

impl Restrictions {
    pub fn not_in(&mut self, stage: ShaderStage, what: &'static str, at: Offset) {
        self.0[stage as usize].get_or_insert((what, at));
    }

    pub fn only_in(&mut self, only: ShaderStage, what: &'static str, at: Offset) {
        ShaderStage::ALL.iter().filter(|&&stage| stage != only).for_each(|&stage| self.not_in(stage, what, at));
    }

    pub fn include(&mut self, callee: &Restrictions) {
        self.0.iter_mut().zip(callee.0).for_each(|(own, theirs)| *own = own.or(theirs));
    }
}

impl Checker<'_> {
    /// Checks a function that may be an entry point, after its body.
    pub(super) fn entry_point(
        &mut self,
        declaration: DeclarationId,
        function: &Function,
        id: FunctionId,
    ) -> Result<()> {
        let &Declaration { at, ref attributes, .. } = &self.syntax.declarations[declaration.index()];
        let marks = [Attribute::Compute, Attribute::Vertex, Attribute::Fragment].into_iter().zip(ShaderStage::ALL);
        let mut stages = marks.filter(|&(mark, _)| attributes.has(mark)).map(|(_, &stage)| stage);
        let (stage, size) = (stages.next(), attributes.get(Attribute::WorkgroupSize));
        require!(stages.next().is_none(), at, "an entry point has only one stage");
        require!(
            size.is_some() == (stage == Some(ShaderStage::Compute)),
            at,
            "`@compute` and `@workgroup_size` go together"
        );
        let is_fragment = stage == Some(ShaderStage::Fragment);
        require!(
            is_fragment || !attributes.has(Attribute::EarlyDepthTest),
            at,
            "`@early_depth_test` needs `@fragment`"
        );
        let Some(stage) = stage else {
            let all = function.parameters.iter().map(|field| &field.attributes);
            let mut all = all.chain(function.result.iter().map(|(attributes, _)| attributes));
            return all.try_for_each(|attributes| attributes.allow(&[], "a function that is not an entry point"));
        };
        self.entry_point_count += 1;
        within(self.entry_point_count, limits::ENTRY_POINTS, at, "entry points")?;
        let (summary, checked) = (&mut self.summaries[id.0 as usize], &self.program.functions[id.0 as usize]);
        summary.is_entry_point = true;
        let (name, parameters, result) = (&self.syntax.names[checked.name], checked.parameters.clone(), checked.result);
        if let Some((what, at)) = summary.restrictions.0[stage as usize] {
            return Err(invalid!(at, "{what} can't be used in the {stage} shader `{name}`"));
        }
        self.check_resources(declaration)?;

        let (mut inputs, mut outputs) = (Vec::new(), Vec::new());
        for (field, ty) in function.parameters.iter().zip(parameters) {
            self.collect_io(&field.attributes, ty, field.at, &mut inputs)?;
        }
        if let Some((attributes, _)) = &function.result {
            require!(stage != ShaderStage::Compute, at, "a compute shader can't return a value");
            self.collect_io(attributes, result, at, &mut outputs)?;
        }
        self.check_io(stage, Direction::In, &inputs, at)?;
        self.check_io(stage, Direction::Out, &outputs, at)?;
        if let Some(size) = size {
            let workgroup_size = self.workgroup_size(&size.arguments)?;
            let inputs = inputs.iter().filter_map(|input| input.builtin).collect();
            self.program.entries.push(Entry { declaration, function: id, workgroup_size, inputs });
        }
        Ok(())
    }

    fn workgroup_size(&mut self, arguments: &[Expression]) -> Result<[u32; 3]> {
        let values: Operands = arguments.iter().map(|&argument| self.value(argument)).collect::<Result<_>>()?;
        let ty = values.iter().fold(values[0].ty, |ty, next| self.program.types.common(ty, next.ty).unwrap_or(ty));
        let mut size = [1; 3];
        for (extent, value) in size.iter_mut().zip(values) {
            let value = self.convert(value, ty)?;
            let value = self.index_type(value, 1)?;
            self.require_phase(&value, Phase::Override, "`@workgroup_size`")?;
            let known = self.known_integer(&value).unwrap_or(1);
            require!(known > 0, value.at, "`@workgroup_size` must be above 0, but this is {known}");
            *extent = known as u32;
        }
        Ok(size)
    }

    fn check_resources(&self, entry: DeclarationId) -> Result<()> {
        let (mut slots, mut immediate) = (FxHashMap::default(), None);
        for used in self.dependencies.in_order(self.syntax, [entry])? {
            let Some(Meaning::Operand(operand)) = self.meanings[used.index()] else { continue };
            let Root::Variable(id) = operand.root else { continue };
            let variable = &self.program.variables[id.0 as usize];
            let (name, at) = (self.text(variable.name), variable.at);
            if let Some(other) = variable.slot.and_then(|slot| slots.insert(slot, name)) {
                return Err(invalid!(at, "`{name}` has the binding of `{other}`, and one entry point uses both"));
            }
            if variable.space == Space::Immediate
                && let Some(other) = immediate.replace(name)
            {
                return Err(invalid!(at, "`{name}` and `{other}` are both `immediate`, and one entry point uses both"));
            }
        }
        Ok(())
    }
}
