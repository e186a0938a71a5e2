//! What the SPIR-V holds, where a kernel's results don't show it.

use spirv::Op;

use crate::{kernel, translate};

/// The operands of each instruction of one kind.
fn operands(text: &str, op: Op) -> Vec<Vec<u32>> {
    const HEADER: usize = 5;
    let modules = translate(&kernel(text)).unwrap();
    let mut rest = &modules[0][HEADER..];
    let instructions = std::iter::from_fn(|| rest.split_off(..(rest.first()? >> 16) as usize));
    instructions.filter(|words| words[0] & 0xffff == op as u32).map(|words| words[1..].to_vec()).collect()
}

#[test]
fn a_part_of_a_value_is_copied_once_however_often_it_is_indexed() {
    for first in ["1", "i"] {
        let uses = "_ = grid.rows[1][i];".repeat(3);
        let text = format!(
            "struct Grid {{ rows: array<array<i32, 2>, 2> }} ---
             let i = 0; let grid = Grid(array(array({first}, 2), array(3, 4))); {uses}"
        );
        assert_eq!(operands(&text, Op::Variable).len(), 1, "{text}");
    }
}

#[test]
fn a_call_that_changes_nothing_renames_nothing() {
    let text = "var v = 1u; let a = v; let b = abs(a); let c = bitcast<u32>(a); let d = a > 1; let e = all(d);
                let one = 1u; let f = abs(one);";
    let names = Vec::from_iter(operands(text, Op::Name).iter().map(|operands| char::from(operands[1] as u8)));
    assert_eq!(names, ['v', 'a', 'd', 'm']);
}

#[test]
fn other_stages_may_use_what_wgpu_adds() {
    let text = "@vertex fn vertex(@builtin(view_index) view: u32) -> @builtin(position) vec4f { return vec4f(); }
                @fragment @early_depth_test(force) fn fragment(@builtin(barycentric) weights: vec3f) {} ---";
    assert_eq!(operands(text, Op::EntryPoint).len(), 1);
}
