//! Which declarations at module scope use which, and an order in which each comes after all that it uses.

use std::ops::Range;

use crate::error::{Offset, Result, invalid, require};
use crate::syntax::{Name, NodeKind, Syntax};

/// A position among the module's declarations.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct DeclarationId(pub u32);

impl DeclarationId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

pub struct Dependencies {
    by_name: Vec<Option<DeclarationId>>,
    /// For each declaration, its part of `uses`.
    ranges: Vec<Range<usize>>,
    /// What is used, and where it first is.
    uses: Vec<(DeclarationId, Offset)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Visit {
    Ahead,
    Open,
    Done,
}

impl Dependencies {
    pub fn find(syntax: &Syntax) -> Result<Dependencies> {
        let mut by_name = vec![None; syntax.names.count()];
        for (declaration, id) in syntax.declarations.iter().zip(0..) {
            if let Some(name) = declaration.name {
                let is_new = by_name[name.index()].replace(DeclarationId(id)).is_none();
                require!(is_new, declaration.at, "`{}` is already declared", &syntax.names[name]);
            }
        }
        let (mut ranges, mut uses) = (Vec::new(), Vec::new());
        let mut last_user = vec![usize::MAX; syntax.declarations.len()];
        for (user, declaration) in syntax.declarations.iter().enumerate() {
            let start = uses.len();
            for node in syntax.nodes_of(declaration.nodes) {
                if let NodeKind::Global { name, .. } | NodeKind::Call { name, .. } = node.kind
                    && let Some(used) = by_name[name.index()]
                    && std::mem::replace(&mut last_user[used.index()], user) != user
                {
                    uses.push((used, node.at));
                }
            }
            ranges.push(start..uses.len());
        }
        Ok(Dependencies { by_name, ranges, uses })
    }

    pub fn declaration_of(&self, name: Name) -> Option<DeclarationId> {
        self.by_name[name.index()]
    }

    /// `roots` and all that they use, each after what it uses. Fails on a cycle.
    pub fn in_order(
        &self,
        syntax: &Syntax,
        roots: impl IntoIterator<Item = DeclarationId>,
    ) -> Result<Vec<DeclarationId>> {
        let (mut order, mut visits) = (Vec::new(), vec![Visit::Ahead; self.ranges.len()]);
        let mut path = Vec::new();
        for root in roots {
            if visits[root.index()] == Visit::Ahead {
                visits[root.index()] = Visit::Open;
                path.push((root, self.ranges[root.index()].clone()));
            }
            while let Some((user, remaining)) = path.last_mut() {
                let Some((used, at)) = remaining.next().map(|index| self.uses[index]) else {
                    visits[user.index()] = Visit::Done;
                    order.push(*user);
                    path.pop();
                    continue;
                };
                match visits[used.index()] {
                    Visit::Ahead => {
                        visits[used.index()] = Visit::Open;
                        path.push((used, self.ranges[used.index()].clone()));
                    }
                    Visit::Open => return Err(cycle(syntax, *user, used, at)),
                    Visit::Done => {}
                }
            }
        }
        Ok(order)
    }
}

fn cycle(syntax: &Syntax, user: DeclarationId, used: DeclarationId, at: Offset) -> crate::Error {
    let name = |id: DeclarationId| syntax.declarations[id.index()].name.map_or("", |name| &syntax.names[name]);
    let through = if user == used { String::new() } else { format!(" through `{}`", name(user)) };
    invalid!(at, "`{}` depends on itself{through}, and WGSL has no recursion", name(used))
}
