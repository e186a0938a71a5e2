//! Sends each call to what checks it, and checks those of the module's own functions.

use super::expressions::Resolved;
use super::operand::{Form, Operand};
use super::predeclared::Predeclared;
use super::{Checker, Meaning};
use crate::error::{Offset, Result, invalid, require};
use crate::program::{FunctionId, Op};
use crate::syntax::{Expression, Name, NodeKind};
use crate::types::{Count, Type, TypeId};

impl Checker<'_> {
    pub(super) fn call(
        &mut self,
        name: Name,
        templates: &[Operand],
        arguments: &mut [Operand],
        at: Offset,
    ) -> Result<Operand> {
        let ty = match self.resolve(name, at)? {
            Resolved::Declared(Meaning::Function(function)) => {
                self.refuse_templates(name, templates, at)?;
                return self.call_function(function, arguments, at);
            }
            Resolved::Predeclared(Predeclared::Function(builtin)) => {
                return self.call_builtin(builtin, templates, arguments, at);
            }
            Resolved::Predeclared(Predeclared::Generator(generator)) if templates.is_empty() => {
                self.infer(generator, name, arguments, at)?
            }
            _ => match self.global(name, templates, at)? {
                Operand { form: Form::Type, ty, .. } => ty,
                _ => return Err(invalid!(at, "`{}` is not a function or a type", self.text(name))),
            },
        };
        self.construct(ty, arguments, at)
    }

    pub(super) fn call_statement(&mut self, call: Expression) -> Result<()> {
        let at = self.operand(call)?.at;
        let Some(NodeKind::Call { name, .. }) = self.syntax.nodes_of(call).last().map(|node| node.kind) else {
            unreachable!("the parser has seen the call");
        };
        let must_be_used = match self.resolve(name, at)? {
            Resolved::Declared(Meaning::Function(function)) => self.summaries[function.0 as usize].must_be_used,
            Resolved::Predeclared(Predeclared::Function(builtin)) => builtin.must_be_used(),
            _ => true,
        };
        require!(!must_be_used, at, "the result of `{}` must be used; `_ = ...` ignores it", self.text(name));
        Ok(())
    }

    fn call_function(&mut self, id: FunctionId, arguments: &mut [Operand], at: Offset) -> Result<Operand> {
        let (function, callee) = (&self.program.functions[id.0 as usize], &self.summaries[id.0 as usize]);
        let (name, result, wanted) = (self.text(function.name), function.result, function.parameters.len());
        require!(!callee.is_entry_point, at, "`{name}` is an entry point, so it can't be called");
        let (given, plural) = (arguments.len(), if wanted == 1 { "" } else { "s" });
        require!(given == wanted, at, "`{name}` takes {wanted} argument{plural}, not {given}");
        self.summary.restrictions.include(&callee.restrictions);
        for (position, argument) in arguments.iter_mut().enumerate() {
            let parameter = self.program.functions[id.0 as usize].parameters[position];
            *argument = match self.shortened_buffer(argument.ty, parameter) {
                Some(buffer) => {
                    Operand { ty: parameter, value: self.push(Op::Shorten, buffer, [argument.value], at), ..*argument }
                }
                None => self.convert(*argument, parameter)?,
            };
        }
        self.note_call(id, arguments)?;
        Ok(self.at_runtime(Op::Call(id), result, arguments, at))
    }

    /// What a parameter points to, if it takes a pointer to a buffer that is longer.
    fn shortened_buffer(&self, argument: TypeId, parameter: TypeId) -> Option<TypeId> {
        let types = &self.program.types;
        let (Type::Pointer(space, long, access), Type::Pointer(_, short, _)) = (types[argument], types[parameter])
        else {
            return None;
        };
        let is_shorter = match (types[long], types[short]) {
            (Type::Buffer(Count::Fixed(long)), Type::Buffer(Count::Fixed(short))) => short < long,
            (Type::Buffer(long), Type::Buffer(Count::Runtime)) => long != Count::Runtime,
            _ => false,
        };
        (is_shorter && types[parameter] == Type::Pointer(space, short, access)).then_some(short)
    }
}
