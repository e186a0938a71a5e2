//! Branches and loops.

use crate::Listings;

#[test]
fn a_uniform_branch_needs_no_mask() {
    let code = Listings::wgsl("if push.n > 7 { out[i] = x[i]; }");
    code.v3.has("cmp").lacks("vtestps");
    code.v4.has("cmp").lacks("{k");
    code.gfx.has("s_cbranch_scc").lacks("exec");
    code.pin("uniform_branch");
}

#[test]
fn a_divergent_branch_masks_its_store() {
    let code = Listings::wgsl("if x[i] > 0 { out[i] = push.a; }");
    // Its masked store is in a slow path, for waves that have a lane off.
    code.v3.has("vtestps");
    code.v4.has("{k");
    code.gfx.has("exec");
    code.pin("divergent_branch");
}

#[test]
fn a_uniform_loop_counts_in_scalar_registers() {
    let code = Listings::wgsl(
        "var v = x[i];
        for (var k = 0u; k < push.n; k++) { v *= v; }
        out[i] = v;",
    );
    for x86 in code.x86() {
        x86.has("vmulps").lacks("vpadd").lacks("vpcmp");
    }
    code.gfx.has("s_cbranch_scc").lacks("v_cmp");
    code.pin("uniform_loop");
}

#[test]
fn the_count_with_which_webgpu_bounds_a_loop_costs_nothing() {
    let code = Listings::wgsl(
        "var v = x[i];
        var left = vec2(0xffffffffu);
        for (var k = 0u; k < push.n; k++) {
            if all(left == vec2(0u)) { break; }
            left -= vec2(u32(left.y == 0u), 1u);
            v *= v;
        }
        out[i] = v;",
    );
    let plain = Listings::wgsl("var v = x[i]; for (var k = 0u; k < push.n; k++) { v *= v; } out[i] = v;");
    assert_eq!(code.v3.to_string(), plain.v3.to_string());
    assert_eq!(code.gfx.to_string(), plain.gfx.to_string());
}

#[test]
fn a_variable_that_nested_branches_assign_is_blended_once() {
    let code = Listings::wgsl(
        "var v = x[i];
        if indices[i] > 1 {
            out[i + 64] = 1;
            if indices[i] > 9 { out[i + 128] = 2; v *= v; }
        }
        out[i] = v;",
    );
    code.v3.has_exactly(code.v3.count("vmulps"), "vblendvps");
    code.pin("nested_assignment");
}

#[test]
fn variables_that_are_read_after_a_loop_take_no_second_register() {
    let code = Listings::wgsl(
        "var a = vec3(x[i], x[i + 64], x[i + 128]);
        var b = vec3(y[i], y[i + 64], y[i + 128]);
        while a.x < b.z { a = a * a + push.a; b = b * push.a; }
        out[i] = dot(a, b);",
    );
    code.v3.last_loop().has_exactly(6, "vblendvps").lacks("vmovups     [");
    code.pin("loop_results");
}
