//! Which declaration in a function a name means.

use std::ops::Range;

use super::{Local, LocalId, Name, Names};
use crate::error::{Offset, Result, invalid, require};

pub struct Scopes {
    pub locals: Vec<Local>,
    /// By name, the innermost declaration.
    visible: Vec<Option<LocalId>>,
    /// The declarations in the open scopes, each with the one that it hides.
    declared: Vec<(LocalId, Option<LocalId>)>,
    /// For each open scope, the first declaration that may be in it.
    starts: Vec<LocalId>,
    /// For each open loop, the first declaration after its first `continue`.
    continues: Vec<Option<LocalId>>,
    /// For each open `continuing` block, the declarations that a `continue` jumps over.
    skipped: Vec<Range<LocalId>>,
}

impl Scopes {
    pub fn new(names: usize) -> Scopes {
        Scopes {
            locals: Vec::new(),
            visible: vec![None; names],
            declared: Vec::new(),
            starts: Vec::new(),
            continues: Vec::new(),
            skipped: Vec::new(),
        }
    }

    pub fn next_id(&self) -> LocalId {
        LocalId(self.locals.len() as u32)
    }

    pub fn open(&mut self) {
        self.starts.push(self.next_id());
    }

    pub fn close(&mut self, at: Offset) {
        let start = self.starts.pop().expect("a scope is open");
        while let Some((id, hidden)) = self.declared.pop_if(|(id, _)| *id >= start) {
            let local = &mut self.locals[id.0 as usize];
            local.scope.end = at;
            self.visible[local.name.index()] = hidden;
        }
    }

    /// Declares a name that is written `at` one place, and visible `from` another.
    pub fn declare(&mut self, name: Name, at: Offset, from: Offset, names: &Names) -> Result<LocalId> {
        let id = self.next_id();
        let hidden = self.visible[name.index()].replace(id);
        require!(hidden < self.starts.last().copied(), at, "`{}` is already declared in this scope", &names[name]);
        self.declared.push((id, hidden));
        self.locals.push(Local { name, scope: from..from });
        Ok(id)
    }

    pub fn find(&self, name: Name, at: Offset, names: &Names) -> Result<Option<LocalId>> {
        match self.visible[name.index()] {
            Some(id) if self.skipped.iter().any(|skipped| skipped.contains(&id)) => {
                Err(invalid!(at, "a `continue` jumps over the declaration of `{}`", &names[name]))
            }
            found => Ok(found),
        }
    }

    pub fn begin_loop(&mut self) {
        self.continues.push(None);
    }

    pub fn note_continue(&mut self) {
        let next = self.next_id();
        if let Some(first) = self.continues.last_mut() {
            first.get_or_insert(next);
        }
    }

    pub fn begin_continuing(&mut self) {
        let next = self.next_id();
        self.skipped.push(self.continues.last().copied().flatten().unwrap_or(next)..next);
    }

    pub fn end_continuing(&mut self) {
        self.skipped.pop();
    }

    pub fn end_loop(&mut self) {
        self.continues.pop();
    }
}
