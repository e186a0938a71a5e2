//! The instructions that only AArch64 has.

use wavesmith::{Bounds, Module, Options, Target};

use crate::PRELUDE;
use crate::listing::Listing;

fn neon(target: Target, statements: &str) -> Listing {
    let module = Module::from_wgsl("case.wgsl", &format!("{PRELUDE}\n{statements}\n}}")).unwrap();
    Listing::new(&module, &Options::new().target(target).bounds(Bounds::Unchecked))
}

fn base(statements: &str) -> Listing {
    neon(Target::Aarch64Base, statements)
}

#[test]
fn neighbouring_parts_move_as_pairs() {
    base("out[i] = x[i] + y[i];").has("ldp").has("stp");
}

#[test]
fn interleaved_fields_move_as_structures() {
    base("let v = vec2(x[2 * i], x[2 * i + 1]); out[2 * i] = v.y; out[2 * i + 1] = v.x * v.y;").has("ld2").has("st2");
    base("out[i] = x[3 * i] * x[3 * i + 1] + x[3 * i + 2];").has("ld3").lacks("tbl");
    base("out[i] = x[4 * i] * x[4 * i + 1] + x[4 * i + 2] * x[4 * i + 3];").has("ld4").lacks("tbl");
}

#[test]
fn uniform_factors_are_elements_of_one_vector() {
    let code = base("out[i] = x[i] * y[0] + x[i + 64] * y[1] + x[i + 128] * y[2] + x[i + 192] * y[3];");
    code.has(".s[0]").has(".s[3]").has("fmla").lacks("dup");
}

#[test]
fn a_small_table_is_looked_up_in_registers() {
    base("let table = array(2.0, 3.0, 5.0, 7.0, 11.0, 13.0, 17.0, 19.0); out[i] = table[indices[i] & 7];")
        .has("tbl")
        .lacks("ld1");
}

#[test]
fn a_gather_loads_each_lane_with_no_branch() {
    base("out[i] = x[indices[i]];").has("ld1").lacks("tbz");
}

#[test]
fn an_early_return_negates_no_mask() {
    base("if i >= push.n { return; } out[i] = x[i];").has("cmhi").lacks("mvn");
}

#[test]
fn only_the_extended_level_uses_the_extensions() {
    let both = |statements| [Target::Aarch64Ext, Target::Aarch64Base].map(|target| neon(target, statements));
    for (statements, extended, plain) in [
        ("out[i] = f32(dot4I8Packed(indices[i], indices[i + 64]));", "sdot", "smull"),
        ("atomicAdd(&counter, i);", "ldaddal", "ldaxr"),
    ] {
        let [with, without] = both(statements);
        with.has(extended).lacks(plain);
        without.has(plain).lacks(extended);
    }
    // Without f16 arithmetic, both factors are widened, and not only the product.
    let [with, without] = both("out[i] = f32(f16(x[i]) * f16(y[i]));");
    without.has_exactly(3 * with.has("fcvtl").count("fcvtl"), "fcvtl");
}

#[test]
fn a_kernel_that_can_be_tailored_rounds_a_multiply_add_in_one_way() {
    let code = |addend: &str| {
        let product = format!("let h = f16(x[i]); out[i] = f32(f16(f32(h) * 3.0 + f32(f16(y[i])))) + {addend};");
        neon(Target::Aarch64Ext, &product)
    };
    assert_eq!([code("push.a"), code("f32(push.n)")].map(|code| code.has_line_with(&["fmla", ".4h"])), [true, false]);
}

/// qemu on x86 would run the code rightly without any of these.
#[test]
fn what_other_workgroups_can_see_is_ordered() {
    let update = "out[i] = f32(atomicAdd(&counter, indices[i]));";
    neon(Target::Aarch64Ext, update).has("ldaddal");
    base(update).has("ldaxr").has("stlxr");
    neon(Target::Aarch64Ext, "out[i] = f32(atomicCompareExchangeWeak(&counter, i, 7).old_value);").has("casal");
    base("out[i] = x[i]; storageBarrier(); atomicStore(&counter, 1);").has("dmb");
    base("out[i] = x[i]; workgroupBarrier(); atomicStore(&counter, 1);").lacks("dmb");
}
