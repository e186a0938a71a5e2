//! Spellings that would be many times slower on a CPU if they were taken as they are written.
//!
//! Their code has a form to fall back on too, so these cases assert what the fast form is made of, and pin no text.

use crate::Listings;

const POINTER: &str = "workgroup 64, 1, 1
    region @push = push 16
    %pointer = load i64 @push[0]
    %n = load i32 @push[8]
    %me = builtin local_x
    %i = add %me, %n";

#[test]
fn a_shared_device_address_moves_whole_vectors() {
    let code = Listings::ir(&format!(
        "{POINTER} \n %at = shl %i, 2 \n %x = load f32 %pointer[%at] \n store %pointer[%at + 256], %x"
    ));
    for x86 in code.x86() {
        x86.has_exactly(2, "vmovups").lacks("tzcnt").lacks("gather");
    }
}

#[test]
fn a_scattered_load_through_it_is_a_gather() {
    let code =
        Listings::ir(&format!("{POINTER} \n %at = mul %i, %i \n %x = load f32 %pointer[%at] \n store %pointer[0], %x"));
    for x86 in code.x86() {
        x86.has_exactly(1, "gather").lacks("tzcnt");
    }
}

#[test]
fn an_index_in_a_wide_sum_is_tested_once_for_the_wave() {
    let code = Listings::ir(&format!(
        "{POINTER} \n %wide = zext i64 %i \n %bytes = shl %wide, 2 \n %address = add %pointer, %bytes
         %x = load f32 %address[0] \n %y = fadd %x, %x \n store %address[0], %y"
    ));
    code.v3.has_exactly(1, "0x3fbffff8").has_exactly(2, "vaddps");
    code.v4.has_exactly(1, "0x3fbffff0").has_exactly(2, "vaddps");
}

#[test]
fn lanes_lie_along_the_axis_that_memory_does() {
    let code = Listings::ir(
        "workgroup 8, 32, 1 \n region @data = buffer 0
         %x = builtin local_x \n %y = builtin local_y \n %row = shl %x, 10 \n %i = add %row, %y \n %at = shl %i, 2
         %old = load f32 @data[%at] \n %new = fadd %old, %old \n store @data[%at], %new",
    );
    for x86 in code.x86() {
        x86.has_exactly(2, "vmovups").lacks("gather").lacks("scatter").lacks("tzcnt");
    }
}

/// An invocation stores its number to each of `count` fields of this type.
fn records(ty: &str, bytes: u32, count: u32) -> Listings {
    let stores: String = (0..count).map(|field| format!("store @out[%at + {}], %value \n", field * bytes)).collect();
    let value = if bytes == 4 { "mul %me, %me".into() } else { format!("mul %me, %me \n %value = trunc {ty} %value") };
    Listings::ir(&format!(
        "workgroup 64, 1, 1 \n region @out = buffer 0
         %me = builtin local_x \n %value = {value} \n %at = mul %me, {} \n {stores}",
        count * bytes
    ))
}

#[test]
fn interleaved_narrow_elements_are_stored_as_vectors() {
    for (ty, bytes, count) in [("i8", 1, 2), ("i8", 1, 3), ("i8", 1, 4), ("i16", 2, 2), ("i16", 2, 3), ("i16", 2, 4)] {
        for x86 in records(ty, bytes, count).x86() {
            x86.lacks("tzcnt").lacks("scatter");
        }
    }
}

#[test]
fn bytes_that_fill_a_word_are_one_store_in_any_order() {
    let stores = String::from_iter([2, 0, 3, 1].map(|byte| format!("store @out[%at + {byte}], %value \n")));
    let head = "workgroup 64 \n region @out = buffer 0 \n %me = builtin local_x \n %at = shl %me, 2";
    let code = Listings::ir(&format!("{head} \n %value = trunc i8 %me \n {stores}"));
    code.gfx.has_exactly(1, "_store_b32").lacks("_store_b8");
}

#[test]
fn a_record_with_holes_takes_one_loop_over_the_lanes() {
    let code = Listings::wgsl("let at = indices[i] * 8; out[at] = x[i]; out[at + 2] = y[i]; out[at + 5] = push.a;");
    code.v3.has_exactly(1, "tzcnt");
}

#[test]
fn a_large_record_takes_one_loop_over_the_lanes() {
    let code = records("i32", 4, 12);
    for x86 in code.x86() {
        x86.has_exactly(1, "tzcnt").lacks("scatter");
    }
}

#[test]
fn a_compare_exchange_loop_is_one_exchange_for_the_wave() {
    let code = Listings::wgsl(
        "let term = x[i];
         var old = atomicLoad(&counter);
         loop {
             let result = atomicCompareExchangeWeak(&counter, old, bitcast<u32>(bitcast<f32>(old) + term));
             if result.exchanged { break; }
             old = result.old_value;
         }",
    );
    for x86 in code.x86() {
        x86.has_exactly(1, "cmpxchg").has_exactly(32, "vaddps").lacks("tzcnt");
    }
}

#[test]
fn all_lanes_try_a_maximum_at_once_before_they_take_turns() {
    let updating = |update: &str| {
        Listings::wgsl(&format!(
            "let mine = indices[i];
             var old = atomicLoad(&counter);
             loop {{
                 let result = atomicCompareExchangeWeak(&counter, old, {update});
                 if result.exchanged {{ break; }}
                 old = result.old_value;
             }}"
        ))
    };
    // The turns are scalar.
    updating("max(old, mine)").v3.has("vpmaxud");
    updating("old * mine").v3.lacks("vpmulld");
}

#[test]
fn a_wide_division_has_a_narrow_form() {
    let code = Listings::ir(
        "workgroup 64, 1, 1 \n region @data = buffer 0
         %me = builtin local_x \n %at = shl %me, 3 \n %x = load i64 @data[%at] \n %y = udiv %x, 1000 \n store @data[%at], %y",
    );
    for x86 in code.x86() {
        x86.has("vpsrld").has("vpmuludq").has("pd");
        assert!(x86.count("vtestps") + x86.count("kortest") > 0, "{x86}");
    }
}

#[test]
fn a_large_uniform_switch_is_searched_by_halving() {
    let cases = String::from_iter((0..32).map(|case| format!("case {case}u: {{ out[i + {}] = x[i]; }}", 100 * case)));
    let code = Listings::wgsl(&format!("switch push.n {{ {cases} default: {{}} }}"));
    for x86 in code.x86() {
        assert!(x86.count("jb") + x86.count("jae") >= 15, "{x86}");
    }
}

#[test]
fn packed_dot_products_widen_each_operand_once() {
    let code = Listings::wgsl(
        "let a = indices[i]; let b = indices[i + 64]; let c = indices[i + 128];
         out[i] = f32(dot4I8Packed(a, b) + dot4I8Packed(b, c) + dot4I8Packed(c, a));",
    );
    for x86 in code.x86() {
        x86.has_exactly(6, "vpmaddwd").has_exactly(3, "vpsllw");
    }
}
