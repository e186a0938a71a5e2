//! Checks a function in one pass:
//!
//! - markers nest and name each other, and each block's breaks are chained;
//! - control reaches every instruction that does not float, and falls out of no construct;
//! - parameters follow their marker and agree with every branch to it;
//! - each operand is defined earlier and still in scope;
//! - types, attributes, regions and origins are as the operation needs (`types.rs`).

#[cfg(test)]
mod tests;
mod types;

use std::fmt;

use crate::{Body, Class, Function, Inst, Op, Space, Ty, Value, ValueMap};

/// The first rule that a function breaks.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct VerifyError {
    /// `None` for a fault outside the body.
    pub at: Option<Value>,
    /// The instruction as the function's text has it.
    pub instruction: String,
    pub problem: String,
}

impl fmt::Display for VerifyError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.at {
            Some(at) => write!(f, "instruction {}, `{}`: {}", at.0, self.instruction, self.problem),
            None => f.write_str(&self.problem),
        }
    }
}

impl std::error::Error for VerifyError {}

type Check<T = ()> = Result<T, String>;

macro_rules! ensure {
    ($condition:expr, $($message:tt)*) => {
        match $condition {
            true => {}
            false => return Err(format!($($message)*)),
        }
    };
}
use ensure;

/// Checks every rule of the IR, in time linear in the function's size.
pub fn verify(function: &Function) -> Result<(), VerifyError> {
    header(function).map_err(|problem| VerifyError { at: None, instruction: String::new(), problem })?;
    let body = &function.body;
    let mut verifier = Verifier {
        function,
        body,
        open: Vec::new(),
        visible_until: ValueMap::new(body, Value::NONE),
        last_break: ValueMap::new(body, Value::NONE),
        reachable: true,
    };
    body.iter().try_for_each(|(at, inst)| {
        verifier.instruction(at, inst).map_err(|problem| VerifyError {
            at: Some(at),
            instruction: crate::text::instruction_text(function, at),
            problem,
        })
    })
}

fn header(function: &Function) -> Check {
    let invocations = function.workgroup_size.iter().try_fold(1_u32, |product, &side| product.checked_mul(side));
    ensure!(invocations.is_some_and(|count| count > 0), "the workgroup size is {:?}", function.workgroup_size);
    let lanes = function.subgroup_size;
    ensure!(matches!(lanes, 8 | 16 | 32 | 64), "the subgroup size is {lanes}, not 8, 16, 32 or 64");
    ensure!(function.body.origins.len() == function.body.len(), "instructions and origins differ in number");
    let names = function.debug.names.len();
    ensure!(function.debug.locations.iter().all(|place| (place.file as usize) < names), "a location has no file");
    for (index, region) in function.regions.iter().enumerate() {
        let size = match &region.space {
            Space::Buffer { .. } => 0,
            Space::Constant(bytes) => bytes.len(),
            _ => region.size as usize,
        };
        ensure!(region.size as usize == size, "region {index} has size {}, not {size}", region.size);
        ensure!((region.name as usize) < names, "region {index} has a name that does not exist");
    }
    Ok(())
}

struct Verifier<'a> {
    function: &'a Function,
    body: &'a Body,
    open: Vec<Value>,
    /// The closer of the innermost construct around each value.
    visible_until: ValueMap<Value>,
    /// For each block, the latest break out of it so far.
    last_break: ValueMap<Value>,
    reachable: bool,
}

impl Verifier<'_> {
    fn instruction(&mut self, at: Value, inst: &Inst) -> Check {
        let (origin, debug) = (self.body.origins[at.index()], &self.function.debug);
        ensure!((origin.location as usize) < debug.locations.len(), "its location does not exist");
        ensure!((origin.name as usize) < debug.names.len(), "its name does not exist");
        if inst.op.class() != Class::Floating {
            ensure!(self.reachable || inst.op == Op::End, "control never reaches it");
            self.visible_until[at] = self.open.last().map_or(Value::NONE, |&marker| self.body[marker].partner());
        }
        ensure!(!inst.op.has_list() || inst.list_range().end <= self.body.lists.len(), "its list does not exist");
        for (position, &used) in self.body.uses(inst).iter().enumerate() {
            ensure!(used < at, "operand {position} is not defined before it");
            ensure!(
                self.body.ty(used) != Ty::Void,
                "operand {position} is `{}`, not a value",
                self.body[used].op.name()
            );
            ensure!(at <= self.visible_until[used], "operand {position} is used outside its construct");
        }
        types::check(self.function, inst)?;
        self.control(at, inst)
    }

    fn control(&mut self, at: Value, inst: &Inst) -> Check {
        let partner = inst.partner();
        let partner_op = self.body.insts.get(partner.index()).map(|other| other.op);
        match inst.op {
            Op::Block | Op::If | Op::Loop => {
                let closer = if inst.op == Op::Loop { Op::Continue } else { Op::End };
                let paired = partner > at && partner_op == Some(closer) && self.body[partner].partner() == at;
                ensure!(paired, "its partner is not its own `{}`", closer.name());
                self.open.push(at);
                if inst.op == Op::Loop {
                    self.arguments(inst, at)?;
                }
            }
            Op::Break => {
                let inside = partner < at && partner_op == Some(Op::Block) && at < self.body[partner].partner();
                ensure!(inside, "its target is not a block around it");
                ensure!(
                    inst.chained_break() == self.last_break[partner],
                    "it is not chained to its block's previous break"
                );
                self.last_break[partner] = at;
                self.reachable = false;
                self.arguments(inst, self.body[partner].partner())?;
            }
            Op::End | Op::Continue => {
                let paired = self.open.pop() == Some(partner) && self.body[partner].partner() == at;
                ensure!(paired, "it does not close the innermost construct");
                if inst.op == Op::Continue {
                    self.arguments(inst, partner)?;
                } else {
                    ensure!(!self.reachable, "control falls out of the construct");
                }
                if partner_op == Some(Op::Block) {
                    let last = self.last_break[partner];
                    ensure!(last != Value::NONE, "nothing breaks out of the block");
                    ensure!(self.body[partner].chained_break() == last, "the block is not chained to its last break");
                }
                self.reachable = inst.op == Op::End;
            }
            Op::Param => {
                let before = at.index().checked_sub(1).map_or(&Inst::NOP, |index| &self.body.insts[index]);
                let position = match before.op {
                    Op::Param => before.imm() + 1,
                    Op::Loop => 0,
                    Op::End if self.body[before.partner()].op == Op::Block => 0,
                    _ => return Err("it follows neither a loop nor a block's end".into()),
                };
                ensure!(inst.imm() == position, "it is parameter {position}, but says {}", inst.imm());
            }
            _ => {}
        }
        Ok(())
    }

    /// Compares a branch's arguments with the parameters that follow `owner`.
    fn arguments(&self, branch: &Inst, owner: Value) -> Check {
        let (arguments, params) = (self.body.uses(branch), self.body.params(owner));
        ensure!(arguments.len() == params.len(), "{} arguments for {} parameters", arguments.len(), params.len());
        for (position, (&argument, param)) in arguments.iter().zip(params).enumerate() {
            let (found, expected) = (self.body.ty(argument), self.body.ty(param));
            ensure!(found == expected, "argument {position} is {}, not {}", found.name(), expected.name());
        }
        Ok(())
    }
}
