//! `enable`, `requires` and `diagnostic`.

use rustc_hash::FxHashMap;

use super::Name;
use super::parser::Parser;
use super::token::{Keyword, Kind};
use crate::error::{Offset, Result, error, require};
use crate::words::words;

words! {
    /// What `enable` takes. The last four come from wgpu.
    pub enum Extension {
        F16 "f16", Subgroups "subgroups", ClipDistances "clip_distances", DualSourceBlending "dual_source_blending",
        PrimitiveIndex "primitive_index", DrawIndex "draw_index", F64 "wgpu_f64", Int16 "wgpu_int16",
        BindingArray "wgpu_binding_array",
    }
}

/// What `requires` takes. All are always available.
const LANGUAGE_EXTENSIONS: &[&str] = &[
    "buffer_view",
    "fragment_depth",
    "immediate_address_space",
    "linear_indexing",
    "packed_4x8_integer_dot_product",
    "pointer_composite_access",
    "readonly_and_readwrite_storage_textures",
    "subgroup_id",
    "subgroup_uniformity",
    "swizzle_assignment",
    "texture_and_sampler_let",
    "texture_formats_tier1",
    "uniform_buffer_standard_layout",
    "unrestricted_pointer_parameters",
];

#[derive(Clone, Copy, Default)]
pub struct Extensions(u16);

impl Extensions {
    pub fn has(self, extension: Extension) -> bool {
        self.0 >> extension as u16 & 1 != 0
    }

    pub fn require(self, extension: Extension, at: Offset, what: &str) -> Result<()> {
        require!(self.has(extension), at, "`{what}` needs `enable {extension};` at the top of the file");
        Ok(())
    }
}

/// The severity that is set for each rule, which has one name or two.
pub type Filters = FxHashMap<(Name, Option<Name>), usize>;

impl Parser {
    pub(super) fn directives(&mut self) -> Result<()> {
        let mut filters = Filters::default();
        loop {
            let at = self.at();
            let count = if self.eat_keyword(Keyword::Enable) {
                self.list(Kind::Semicolon, Self::extension)?
            } else if self.eat_keyword(Keyword::Requires) {
                self.list(Kind::Semicolon, |p| p.one_of("a language extension", LANGUAGE_EXTENSIONS).map(drop))?
            } else if self.eat_keyword(Keyword::Diagnostic) {
                self.diagnostic_filter(&mut filters)?;
                self.expect(Kind::Semicolon)?;
                continue;
            } else {
                return Ok(());
            };
            require!(count > 0, at, "this directive names no extension");
        }
    }

    fn extension(&mut self) -> Result<()> {
        let token = self.tokens[self.next];
        if token.kind == Kind::Name {
            let word = &self.names[Name(token.index)];
            let is_foreign = word.starts_with("wgpu_") || word.starts_with("chromium_");
            if (is_foreign && Extension::parse(word).is_none()) || word == "subgroup_size_control" {
                return Err(error!(Unsupported, token.at, "the extension `{word}` is not supported"));
            }
        }
        self.extensions.0 |= 1 << self.one_of("an extension", Extension::SPELLINGS)?;
        Ok(())
    }

    /// Reads `(severity, rule)`. No rule is ever triggered, so a filter need only agree with the others of its place.
    /// Returns whether its rule is new there.
    pub(super) fn diagnostic_filter(&mut self, filters: &mut Filters) -> Result<bool> {
        self.expect(Kind::OpenParen)?;
        let severity = self.one_of("a severity", &["error", "warning", "info", "off"])?;
        self.expect(Kind::Comma)?;
        let (at, first) = (self.at(), self.any_word("a diagnostic rule")?);
        let second = if self.eat(Kind::Dot) { Some(self.any_word("a diagnostic rule")?) } else { None };
        self.eat(Kind::Comma);
        self.expect(Kind::CloseParen)?;
        let earlier = filters.insert((first, second), severity);
        require!(earlier.is_none_or(|earlier| earlier == severity), at, "this rule already has another severity");
        Ok(earlier.is_none())
    }
}
