//! The alias analysis: a function can't reach one variable by two names if it writes through either.

use rustc_hash::FxHashMap;

use super::Checker;
use super::operand::{Operand, Root};
use crate::error::{Offset, Result, invalid, require};
use crate::program::{FunctionId, VariableId};
use crate::types::Type;

/// The most that is done with some memory.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Use(u8);

impl Use {
    const NONE: Use = Use(0);
    pub const READ: Use = Use(1);
    pub const WRITE: Use = Use(2);

    fn conflicts_with(self, other: Use) -> bool {
        self.max(other) == Use::WRITE && self.min(other) != Use::NONE
    }
}

/// What one function does with memory that is not its own.
#[derive(Default)]
pub struct Accesses {
    /// By position, with what the functions that it calls do.
    parameters: Vec<Use>,
    /// Without what those do by the variables' own names.
    variables: Vec<(VariableId, Use)>,
    callees: Vec<FunctionId>,
    passed: Vec<Passed>,
}

/// A pointer into a variable at module scope, as an argument.
struct Passed {
    variable: VariableId,
    callee: FunctionId,
    usage: Use,
    at: Offset,
}

impl Accesses {
    pub fn note(&mut self, root: Root, usage: Use) {
        match root {
            Root::Variable(id) if self.variables.last() != Some(&(id, usage)) => self.variables.push((id, usage)),
            Root::Parameter(position) => {
                let position = usize::from(position);
                self.parameters.resize(self.parameters.len().max(position + 1), Use::NONE);
                self.parameters[position] = self.parameters[position].max(usage);
            }
            _ => {}
        }
    }
}

impl Checker<'_> {
    /// Checks a call's pointers against each other.
    pub(super) fn note_call(&mut self, callee: FunctionId, arguments: &[Operand]) -> Result<()> {
        let (own, usages) = (&mut self.summary.accesses, &self.summaries[callee.0 as usize].accesses.parameters);
        own.callees.push(callee);
        let is_pointer =
            |(argument, _): &(&Operand, &Use)| matches!(self.program.types[argument.ty], Type::Pointer(..));
        let mut pointers = arguments.iter().zip(usages).filter(is_pointer);
        while let Some((&Operand { root, at, .. }, &usage)) = pointers.next() {
            let aliases =
                pointers.clone().any(|(other, &other_use)| other.root == root && usage.conflicts_with(other_use));
            require!(!aliases, at, "a later argument points into the same variable, and one of the two is written");
            own.note(root, usage);
            if let Root::Variable(variable) = root {
                own.passed.push(Passed { variable, callee, usage, at });
            }
        }
        Ok(())
    }

    /// Checks each pointer into a variable against what the callee does by the variable's name. One walk over the calls
    /// follows as many of those variables as a word has bits.
    pub(super) fn check_aliases_of_variables(&self) -> Result<()> {
        let all_passed = || self.summaries.iter().flat_map(|summary| &summary.accesses.passed);
        let mut numbers = FxHashMap::default();
        for passed in all_passed() {
            let next = numbers.len() as u32;
            numbers.entry(passed.variable).or_insert(next);
        }
        for walk in 0..(numbers.len() as u32).div_ceil(u128::BITS) {
            let bit =
                |id| numbers.get(&id).filter(|&n| n / u128::BITS == walk).map_or(0, |n| 1u128 << (n % u128::BITS));
            // For each function, the variables that are accessed and those that are written. Callees come first.
            let mut sets: Vec<(u128, u128)> = Vec::with_capacity(self.summaries.len());
            for accesses in self.summaries.iter().map(|summary| &summary.accesses) {
                let own = accesses.variables.iter().filter(|&&(_, usage)| usage != Use::NONE);
                let own = own.map(|&(id, usage)| (bit(id), if usage == Use::WRITE { bit(id) } else { 0 }));
                let all = own.chain(accesses.callees.iter().map(|callee| sets[callee.0 as usize]));
                sets.push(all.fold((0, 0), |a, b| (a.0 | b.0, a.1 | b.1)));
            }
            for &Passed { variable, callee, usage, at } in all_passed() {
                let (accessed, written) = sets[callee.0 as usize];
                let by_name = Use(u8::from(accessed & bit(variable) != 0) + u8::from(written & bit(variable) != 0));
                if usage.conflicts_with(by_name) {
                    let variable = self.text(self.program.variables[variable.0 as usize].name);
                    let callee = self.text(self.program.functions[callee.0 as usize].name);
                    return Err(invalid!(
                        at,
                        "`{callee}` also reaches `{variable}` by its name, and writes it one way"
                    ));
                }
            }
        }
        Ok(())
    }
}
