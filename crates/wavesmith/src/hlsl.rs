//! What HLSL needs beyond GLSL's compilers: the name of its entry point, and bindings that don't clash.

use std::collections::{HashMap, HashSet};

use spirv::{Decoration, Op};
use wavesmith_spirv::instructions;

use crate::language::without_comments;

/// The name of the function after each `[numthreads(...)]`.
pub(crate) fn entry_points(source: &str) -> Vec<String> {
    let code = without_comments(source);
    let lower = code.to_ascii_lowercase();
    let pieces = Vec::from_iter(lower.match_indices("numthreads").map(|(start, _)| start).chain([code.len()]));
    let name = |piece: &[usize]| {
        let after = &code[piece[0] + "numthreads".len()..piece[1]];
        let (_, function) = after.trim_start().strip_prefix('(')?.split_once("void")?;
        Some(function.split_once('(')?.0.trim().to_owned())
    };
    let mut names = Vec::from_iter(pieces.windows(2).filter_map(name));
    // The branches of an `#if` may each have one.
    names.dedup();
    names
}

/// Whether two variables have one binding, as `register(t0)` and `register(u0)` do unless they are shifted apart.
pub(crate) fn has_clashing_bindings(words: &[u32]) -> bool {
    const SET: u32 = Decoration::DescriptorSet as u32;
    const BINDING: u32 = Decoration::Binding as u32;
    let (mut sets, mut bindings) = (HashMap::new(), Vec::new());
    for instruction in instructions(words) {
        match instruction {
            (Some(Op::Decorate), &[_, id, SET, set]) => _ = sets.insert(id, set),
            (Some(Op::Decorate), &[_, id, BINDING, binding]) => bindings.push((id, binding)),
            _ => {}
        }
    }
    let mut taken = HashSet::new();
    bindings.into_iter().any(|(id, binding)| !taken.insert((sets.get(&id), binding)))
}
