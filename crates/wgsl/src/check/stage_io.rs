//! The inputs and outputs of entry points, of every stage.

use rustc_hash::FxHashSet;

use super::Checker;
use super::entry_points::ShaderStage::{self, *};
use crate::error::{Offset, Result, require};
use crate::syntax::{Attribute, Attributes, BuiltinValue, Extension, Interpolation};
use crate::types::{Count, Scalar, Type, TypeId};

/// A parameter, a result or a member, as an input or an output.
#[derive(Clone, Copy)]
pub struct Io {
    pub builtin: Option<BuiltinValue>,
    location: Option<u32>,
    blend_source: Option<u32>,
    interpolation: Option<Interpolation>,
    ty: TypeId,
    at: Offset,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    In,
    Out,
}

fn uses_of(builtin: BuiltinValue) -> &'static [(ShaderStage, Direction)] {
    use BuiltinValue::*;
    use Direction::*;
    match builtin {
        VertexIndex | InstanceIndex | DrawIndex => &[(Vertex, In)],
        ClipDistances => &[(Vertex, Out)],
        Position => &[(Vertex, Out), (Fragment, In)],
        ViewIndex => &[(Vertex, In), (Fragment, In)],
        FrontFacing | PrimitiveIndex | SampleIndex | Barycentric | LinearBarycentric => &[(Fragment, In)],
        FragDepth => &[(Fragment, Out)],
        SampleMask => &[(Fragment, In), (Fragment, Out)],
        SubgroupInvocationId | SubgroupSize => &[(Compute, In), (Fragment, In)],
        _ => &[(Compute, In)],
    }
}

impl Checker<'_> {
    /// Applies the rules that hold wherever the attributes stand.
    pub(super) fn io(&mut self, attributes: &Attributes, ty: TypeId, at: Offset) -> Result<Io> {
        let (builtin, interpolation) = (attributes.builtin, attributes.interpolation);
        let location = self.attribute_value(attributes, Attribute::Location)?;
        let blend_source = self.attribute_value(attributes, Attribute::BlendSrc)?;
        if let Some(builtin) = builtin {
            require!(location.is_none(), at, "a built-in value can't have a `@location`");
            self.check_builtin_type(builtin, ty, at)?;
        }
        if blend_source.is_some() {
            self.syntax.extensions.require(Extension::DualSourceBlending, at, "@blend_src")?;
        }
        let is_numeric = ty.as_vector().is_some_and(|(scalar, _)| scalar != Scalar::Bool);
        require!(location.is_none() || is_numeric, at, "`{}` can't have a `@location`", self.spell(ty));
        require!(location.is_some() || interpolation.is_none(), at, "`@interpolate` needs a `@location`");
        let may_be_invariant = builtin == Some(BuiltinValue::Position);
        require!(may_be_invariant || !attributes.has(Attribute::Invariant), at, "only `position` can be `@invariant`");
        Ok(Io { builtin, location, blend_source, interpolation, ty, at })
    }

    fn check_builtin_type(&self, builtin: BuiltinValue, ty: TypeId, at: Offset) -> Result<()> {
        use BuiltinValue::*;
        let needs = |extension| self.syntax.extensions.require(extension, at, builtin.text());
        let wanted = match builtin {
            ClipDistances => {
                let fits = matches!(self.program.types[ty], Type::Array(TypeId::F32, Count::Fixed(..=8)));
                require!(fits, at, "`{builtin}` is an array of up to 8 `f32`s");
                return needs(Extension::ClipDistances);
            }
            PrimitiveIndex => needs(Extension::PrimitiveIndex).map(|()| TypeId::U32)?,
            DrawIndex => needs(Extension::DrawIndex).map(|()| TypeId::U32)?,
            LocalInvocationId | GlobalInvocationId | WorkgroupId | NumWorkgroups => TypeId::vector(Scalar::U32, 3),
            Position => TypeId::vector(Scalar::F32, 4),
            Barycentric | LinearBarycentric => TypeId::vector(Scalar::F32, 3),
            FrontFacing => TypeId::BOOL,
            FragDepth => TypeId::F32,
            _ => TypeId::U32,
        };
        require!(ty == wanted, at, "`{builtin}` is `{}`, not `{}`", self.spell(wanted), self.spell(ty));
        Ok(())
    }

    pub(super) fn check_blend_sources(&self, members: &[Io]) -> Result<()> {
        let Some(source) = members.iter().find(|member| member.blend_source.is_some()) else { return Ok(()) };
        let placed = members.iter().filter(|member| member.location.or(member.blend_source).is_some());
        let mut found: Vec<_> =
            placed.map(|member| (member.location, member.blend_source, member.ty == source.ty)).collect();
        found.sort_unstable();
        let fits = found == [(Some(0), Some(0), true), (Some(0), Some(1), true)];
        require!(fits, source.at, "`@blend_src` needs two members of one type at location 0, and no other locations");
        Ok(())
    }

    /// Adds a parameter or a result to `all`, or else its members.
    pub(super) fn collect_io(
        &mut self,
        attributes: &Attributes,
        ty: TypeId,
        at: Offset,
        all: &mut Vec<Io>,
    ) -> Result<()> {
        let own = self.io(attributes, ty, at)?;
        all.extend(self.member_io.get(&ty).map_or(&[own][..], Vec::as_slice));
        Ok(())
    }

    pub(super) fn check_io(&self, stage: ShaderStage, direction: Direction, all: &[Io], entry: Offset) -> Result<()> {
        let role = if direction == Direction::In { "an input" } else { "an output" };
        let mut taken = FxHashSet::default();
        for &Io { builtin, location, blend_source, interpolation, ty, at } in all {
            require!(taken.insert((builtin, location, blend_source)), at, "the entry point already has this as {role}");
            if let Some(builtin) = builtin {
                require!(
                    uses_of(builtin).contains(&(stage, direction)),
                    at,
                    "`{builtin}` is not {role} of a {stage} shader"
                );
                continue;
            }
            require!(stage != Compute, at, "a compute shader's inputs must each have a `@builtin`");
            require!(location.is_some(), at, "{role} needs a `@builtin` or a `@location`");
            let is_colour = (stage, direction) == (Fragment, Direction::Out);
            require!(blend_source.is_none() || is_colour, at, "only a fragment shader's output can have `@blend_src`");
            let is_interpolated = !is_colour && (stage, direction) != (Vertex, Direction::In);
            let must_be_flat = is_interpolated && self.program.types.scalar_of(ty).is_some_and(Scalar::is_integer);
            require!(
                !must_be_flat || interpolation == Some(Interpolation::Flat),
                at,
                "an integer needs `@interpolate(flat)`"
            );
        }
        let has_position = taken.contains(&(Some(BuiltinValue::Position), None, None));
        require!(
            has_position || (stage, direction) != (Vertex, Direction::Out),
            entry,
            "a vertex shader must return `position`"
        );
        Ok(())
    }
}
