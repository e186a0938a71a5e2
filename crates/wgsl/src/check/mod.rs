//! The rules of the language. Checking a declaration also resolves its names, gives each expression its type, evaluates
//! what is constant, and turns the rest into instructions.

mod access;
mod aliasing;
mod behaviour;
mod bindings;
mod builtin_calls;
mod calls;
mod constructors;
mod declarations;
mod entry_points;
mod expressions;
mod memory_calls;
mod operand;
mod operators;
mod overloads;
mod predeclared;
mod stage_io;
mod statements;
mod texture_calls;
mod type_names;

use aliasing::Accesses;
use entry_points::Restrictions;
use expressions::Guard;
use operand::Operand;
use predeclared::Predeclared;
use rustc_hash::FxHashMap;
use stage_io::Io;
use statements::Construct;

use crate::Override;
use crate::dependencies::{DeclarationId, Dependencies};
use crate::error::{Offset, Result};
use crate::program::{FunctionId, Instruction, Op, Program, Value};
use crate::syntax::{Name, Syntax};
use crate::types::TypeId;

/// The bits of the overrides that are set.
pub type OverrideValues = FxHashMap<DeclarationId, u64>;

struct Checker<'a> {
    syntax: &'a Syntax,
    dependencies: &'a Dependencies,
    /// `None` while the module is checked by itself.
    override_values: Option<&'a OverrideValues>,
    program: Program,
    overrides: Vec<Override>,
    override_ids: FxHashMap<u32, Name>,
    /// By declaration. Each is checked before any that uses it.
    meanings: Vec<Option<Meaning>>,
    /// By name, once it has been looked up.
    predeclared: Vec<Option<Predeclared>>,
    locals: Vec<Operand>,
    /// For each struct, what its members are as a shader's inputs or outputs.
    member_io: FxHashMap<TypeId, Vec<Io>>,
    /// By function.
    summaries: Vec<Summary>,
    entry_point_count: usize,

    // The function that is being checked.
    summary: Summary,
    result: TypeId,
    constructs: Vec<Construct>,

    // The expression that is being checked.
    stack: Vec<Operand>,
    guards: Vec<Guard>,
    /// How many of the guards keep their right operand from being evaluated.
    closed_guards: u32,
    /// A `bitcast` in it that was left for run time only because its result is not finite.
    last_deferred_bitcast: Option<Offset>,
}

#[derive(Clone, Copy)]
enum Meaning {
    Operand(Operand),
    Function(FunctionId),
}

/// What its callers must know of a function.
#[derive(Default)]
struct Summary {
    is_entry_point: bool,
    must_be_used: bool,
    restrictions: Restrictions,
    accesses: Accesses,
}

/// Checks every declaration.
pub fn module(syntax: &Syntax, dependencies: &Dependencies) -> Result<(Program, Vec<Override>)> {
    let order = dependencies.in_order(syntax, (0..syntax.declarations.len() as u32).map(DeclarationId))?;
    let mut checker = Checker::new(syntax, dependencies, None);
    order.iter().try_for_each(|&id| checker.declaration(id))?;
    checker.check_aliases_of_variables()?;
    checker.program.entries.sort_by_key(|entry| entry.declaration);
    checker.overrides.sort_by_key(|item| item.declaration);
    Ok((checker.program, checker.overrides))
}

/// Checks again the declarations that one entry point uses, which are in order.
pub fn with_overrides(
    syntax: &Syntax,
    dependencies: &Dependencies,
    used: &[DeclarationId],
    values: &OverrideValues,
) -> Result<Program> {
    let mut checker = Checker::new(syntax, dependencies, Some(values));
    used.iter().try_for_each(|&id| checker.declaration(id))?;
    Ok(checker.program)
}

impl<'a> Checker<'a> {
    fn new(syntax: &'a Syntax, dependencies: &'a Dependencies, override_values: Option<&'a OverrideValues>) -> Self {
        let mut program = Program::new();
        program.instructions.reserve(syntax.nodes.len());
        program.arguments.reserve(syntax.nodes.len() * 3 / 2);
        Checker {
            syntax,
            dependencies,
            override_values,
            program,
            overrides: Vec::new(),
            override_ids: FxHashMap::default(),
            meanings: vec![None; syntax.declarations.len()],
            predeclared: vec![None; syntax.names.count()],
            locals: vec![Operand::runtime(TypeId::VOID, Value::Unknown, 0); syntax.locals.len()],
            member_io: FxHashMap::default(),
            summaries: Vec::new(),
            entry_point_count: 0,
            summary: Summary::default(),
            result: TypeId::VOID,
            constructs: Vec::new(),
            stack: Vec::new(),
            guards: Vec::new(),
            closed_guards: 0,
            last_deferred_bitcast: None,
        }
    }

    fn text(&self, name: Name) -> &'a str {
        &self.syntax.names[name]
    }

    fn spell(&self, ty: TypeId) -> String {
        self.program.types.spell(ty, &self.syntax.names)
    }

    /// Adds an instruction to the function.
    fn push(&mut self, op: Op, ty: TypeId, arguments: impl IntoIterator<Item = Value>, at: Offset) -> Value {
        let Program { instructions, arguments: all, .. } = &mut self.program;
        let start = all.len() as u32;
        all.extend(arguments);
        instructions.push(Instruction { op, ty, at, arguments: (start, all.len() as u32 - start) });
        Value::Result(instructions.len() as u32 - 1)
    }

    /// Adds an instruction that gives nothing.
    fn mark(&mut self, op: Op, arguments: impl IntoIterator<Item = Value>, at: Offset) {
        self.push(op, TypeId::VOID, arguments, at);
    }
}
