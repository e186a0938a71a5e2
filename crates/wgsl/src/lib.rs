//! WGSL to SPIR-V.
//!
//! Internal to Wavesmith: this interface changes between releases. Use the `wavesmith` crate.
//!
//! `syntax` parses the text, and `dependencies` orders its declarations. `check` applies the language's rules, has
//! `constant` evaluate what it can, and makes a `program`, from which `emit` writes one entry point. An entry point that
//! uses overrides is first checked again with their values, so that they are evaluated as constants are.

mod builtins;
mod check;
mod constant;
mod dependencies;
mod emit;
mod error;
pub mod limits;
mod program;
mod syntax;
mod types;
mod words;

use dependencies::{DeclarationId, Dependencies};
pub use error::{Error, ErrorKind};
use program::Program;
use syntax::Syntax;

/// A valid module.
pub struct Module {
    syntax: Syntax,
    dependencies: Dependencies,
    /// As it is with no value for any override.
    program: Program,
    overrides: Vec<Override>,
}

/// A constant that is set when an entry point is translated.
#[derive(Clone, Debug)]
pub struct Override {
    pub name: String,
    pub id: Option<u32>,
    /// The name of its scalar type.
    pub ty: &'static str,
    /// The bits of its initialiser's value, if that depends on no override.
    pub default: Option<u64>,
    /// Whether it has no initialiser.
    pub must_be_set: bool,
    declaration: DeclarationId,
}

/// The text that a module was parsed from, for the SPIR-V's debugging information.
#[derive(Clone, Copy)]
pub struct Source<'a> {
    pub file: &'a str,
    pub text: &'a str,
}

impl Module {
    /// Parses and validates a whole module.
    pub fn parse(text: &str) -> Result<Module, Error> {
        let syntax = syntax::parse(text)?;
        let dependencies = Dependencies::find(&syntax)?;
        let (program, overrides) = check::module(&syntax, &dependencies)?;
        Ok(Module { syntax, dependencies, program, overrides })
    }

    /// The names of the compute entry points, in the order of the text.
    pub fn entry_points(&self) -> impl Iterator<Item = &str> {
        self.program
            .entries
            .iter()
            .map(|entry| &self.syntax.names[self.program.functions[entry.function.0 as usize].name])
    }

    /// In the order of the text.
    pub fn overrides(&self) -> &[Override] {
        &self.overrides
    }

    /// Writes SPIR-V 1.6 for Vulkan, for the entry point at a position in [`entry_points`](Self::entry_points).
    ///
    /// Each of `values` has a position in [`overrides`](Self::overrides), and the bits that memory would hold.
    pub fn to_spirv(&self, entry: usize, values: &[(usize, u64)], source: Source) -> Result<Vec<u32>, Error> {
        let Module { syntax, dependencies, program, overrides } = self;
        let entry = &program.entries[entry];
        let used = dependencies.in_order(syntax, [entry.declaration])?;
        if !used.iter().any(|id| overrides.binary_search_by_key(id, |item| item.declaration).is_ok()) {
            return emit::entry_point(program, entry, &used, syntax, source);
        }
        let values = values.iter().map(|&(position, bits)| (overrides[position].declaration, bits)).collect();
        let program =
            check::with_overrides(syntax, dependencies, &used, &values).map_err(Error::caused_by_overrides)?;
        emit::entry_point(&program, &program.entries[0], &used, syntax, source)
    }
}
