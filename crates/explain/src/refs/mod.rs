//! `--refs`: the lines that define or use a variable, and what it became.

mod fate;
mod module;
mod text;
mod tokens;

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, bail, ensure};

use super::Subject;
use super::source::Language;
use super::terminal::excerpt;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Role {
    /// It is declared or assigned.
    Definition,
    /// It is a function's parameter, or is passed to one of the kernel's functions.
    Argument,
    Use,
}

#[derive(Debug)]
struct Reference {
    row: usize,
    /// Empty outside functions.
    function: String,
    role: Role,
}

/// The lines to print.
pub fn report(subject: &Subject, name: &str) -> Result<Vec<String>> {
    let source = subject.source;
    let references = match source.language {
        Language::None => bail!("{} is IR, which has no source to search", source.path),
        Language::Disassembly => module::references(&source.instructions, name),
        Language::Wgsl | Language::Glsl => text::references(source, name),
    };
    let hint = if source.language == Language::Disassembly { "; an id such as %12 will do too" } else { "" };
    ensure!(!references.is_empty(), "nothing in {} is named `{name}`{hint}", source.path);
    let mut rows = BTreeMap::<_, BTreeSet<Role>>::new();
    for Reference { row, function, role } in references {
        rows.entry((row, function)).or_default().insert(role);
    }
    let columns = |((row, function), roles): ((usize, String), BTreeSet<Role>)| {
        let roles = Vec::from_iter(roles.into_iter().map(|role| ["definition", "argument", "use"][role as usize]));
        let function = if function.is_empty() { "(global)".into() } else { function };
        [source.place(Some(row)), function, roles.join(", "), excerpt(&source.rows[row].text)]
    };
    let table = Vec::from_iter(rows.into_iter().map(columns));
    let [a, b, c] =
        [0, 1, 2].map(|column| table.iter().map(|row| row[column].chars().count().min(80)).max().unwrap_or(0));
    let lines =
        table.iter().map(|[place, function, roles, text]| format!("{place:a$}  {function:b$}  {roles:c$}  {text}"));
    let fates = fate::of(subject, name).into_iter().map(|fate| format!("  {fate}"));
    Ok(lines.chain([String::new(), format!("`{name}` became:")]).chain(fates).collect())
}
