//! Attributes: their arguments, and where each may stand.

use smallvec::SmallVec;

use super::Expression;
use super::directives::Filters;
use super::parser::Parser;
use super::token::Kind;
use crate::error::{Offset, Result, require};
use crate::words::words;

words! {
    /// The last three come from wgpu.
    pub enum Attribute {
        Align "align", Binding "binding", BlendSrc "blend_src", Builtin "builtin", Compute "compute",
        Diagnostic "diagnostic", Fragment "fragment", Group "group", Id "id", Interpolate "interpolate",
        Invariant "invariant", Location "location", MustUse "must_use", Size "size", Vertex "vertex",
        WorkgroupSize "workgroup_size", Coherent "coherent", Volatile "volatile", EarlyDepthTest "early_depth_test",
    }
}

words! {
    /// The last three come from wgpu.
    pub enum BuiltinValue {
        LocalInvocationId "local_invocation_id", LocalInvocationIndex "local_invocation_index",
        GlobalInvocationId "global_invocation_id", GlobalInvocationIndex "global_invocation_index",
        WorkgroupId "workgroup_id", WorkgroupIndex "workgroup_index", NumWorkgroups "num_workgroups",
        SubgroupInvocationId "subgroup_invocation_id", SubgroupSize "subgroup_size", SubgroupId "subgroup_id",
        NumSubgroups "num_subgroups", VertexIndex "vertex_index", InstanceIndex "instance_index",
        DrawIndex "draw_index", ClipDistances "clip_distances", Position "position", FrontFacing "front_facing",
        FragDepth "frag_depth", PrimitiveIndex "primitive_index", SampleIndex "sample_index", SampleMask "sample_mask",
        ViewIndex "view_index", Barycentric "barycentric", LinearBarycentric "barycentric_no_perspective",
    }
}

words! {
    pub enum Interpolation { Perspective "perspective", Linear "linear", Flat "flat", }
}

pub struct Written {
    pub attribute: Attribute,
    pub at: Offset,
    pub arguments: SmallVec<[Expression; 3]>,
}

#[derive(Default)]
pub struct Attributes {
    written: Vec<Written>,
    pub builtin: Option<BuiltinValue>,
    pub interpolation: Option<Interpolation>,
}

impl Attributes {
    pub fn get(&self, attribute: Attribute) -> Option<&Written> {
        self.written.iter().find(|written| written.attribute == attribute)
    }

    pub fn has(&self, attribute: Attribute) -> bool {
        self.get(attribute).is_some()
    }

    pub fn allow(&self, allowed: &[Attribute], place: &str) -> Result<()> {
        for &Written { attribute, at, .. } in &self.written {
            require!(allowed.contains(&attribute), at, "`@{attribute}` can't be put on {place}");
        }
        Ok(())
    }
}

impl Parser {
    pub(super) fn attributes(&mut self) -> Result<Attributes> {
        let (mut attributes, mut filters) = (Attributes::default(), Filters::default());
        while self.peek() == Kind::At {
            let at = self.advance().at;
            let attribute = Attribute::ALL[self.one_of("an attribute", Attribute::SPELLINGS)?];
            let (is_new, mut arguments) = (!attributes.has(attribute), SmallVec::new());
            require!(is_new || attribute == Attribute::Diagnostic, at, "`@{attribute}` is given twice");
            match attribute {
                Attribute::Diagnostic => {
                    require!(self.diagnostic_filter(&mut filters)?, at, "this rule already has a filter here");
                }
                Attribute::Builtin => attributes.builtin = Some(self.builtin_value()?),
                Attribute::Interpolate => attributes.interpolation = Some(self.interpolation()?),
                Attribute::EarlyDepthTest => {
                    self.expect(Kind::OpenParen)?;
                    self.one_of("a depth test", &["force", "greater_equal", "less_equal", "unchanged"])?;
                    self.expect(Kind::CloseParen)?;
                }
                Attribute::WorkgroupSize => {
                    arguments = self.attribute_arguments()?;
                    require!((1..=3).contains(&arguments.len()), at, "`@{attribute}` takes one to three arguments");
                }
                Attribute::Align
                | Attribute::Binding
                | Attribute::BlendSrc
                | Attribute::Group
                | Attribute::Id
                | Attribute::Location
                | Attribute::Size => {
                    arguments = self.attribute_arguments()?;
                    require!(arguments.len() == 1, at, "`@{attribute}` takes one argument");
                }
                _ => {}
            }
            attributes.written.extend(is_new.then_some(Written { attribute, at, arguments }));
        }
        Ok(attributes)
    }

    /// Reads the attributes of a statement or a block, which change nothing.
    pub(super) fn statement_attributes(&mut self) -> Result<()> {
        if self.peek() == Kind::At { self.attributes()?.allow(&[Attribute::Diagnostic], "a statement") } else { Ok(()) }
    }

    fn attribute_arguments(&mut self) -> Result<SmallVec<[Expression; 3]>> {
        let mut arguments = SmallVec::new();
        self.expect(Kind::OpenParen)?;
        self.list(Kind::CloseParen, |p| p.expression().map(|argument| arguments.push(argument)))?;
        Ok(arguments)
    }

    fn builtin_value(&mut self) -> Result<BuiltinValue> {
        self.expect(Kind::OpenParen)?;
        let value = BuiltinValue::ALL[self.one_of("a built-in value", BuiltinValue::SPELLINGS)?];
        if self.eat(Kind::Comma) && value == BuiltinValue::FragDepth && self.peek() != Kind::CloseParen {
            self.one_of("a depth mode", &["less", "greater"])?;
            self.eat(Kind::Comma);
        }
        self.expect(Kind::CloseParen)?;
        Ok(value)
    }

    fn interpolation(&mut self) -> Result<Interpolation> {
        self.expect(Kind::OpenParen)?;
        let interpolation = Interpolation::ALL[self.one_of("a kind of interpolation", Interpolation::SPELLINGS)?];
        if self.eat(Kind::Comma) && self.peek() != Kind::CloseParen {
            let samplings: &[&str] = match interpolation {
                Interpolation::Flat => &["first", "either"],
                _ => &["center", "centroid", "sample"],
            };
            self.one_of("a sampling for this interpolation", samplings)?;
            self.eat(Kind::Comma);
        }
        self.expect(Kind::CloseParen)?;
        Ok(interpolation)
    }
}
