//! 8- and 16-bit values that pass through joins and loops are not extended or converted again.

use crate::Listings;
use crate::listing::Listing;

fn kernel(lines: &str) -> Listings {
    let prelude = "workgroup 64, 1, 1\nregion @in = buffer 0\nregion @out = buffer 1\nregion @push = push 4";
    Listings::ir(&format!("{prelude}\n%me = builtin local_x\n%at = shl %me, 2\n%n = load i32 @push[0]\n{lines}"))
}

/// A loop in which `%old` starts as `%first`, and `step` makes `%new` of it and of `%item`. It leaves `%last`.
fn fold(ty: &str, before: &str, step: &str, after: &str) -> Listings {
    kernel(&format!(
        "{before}
        block ^done
        loop %old = %first, %i = 0:i32
        %ends = ule %n, %i
        break ^done %old if %ends
        %place = add %at, %i
        %item = load {ty} @in[%place]
        {step}
        %next = add %i, 256
        continue %new, %next
        end %last
        {after}"
    ))
}

#[track_caller]
fn never_extends(listing: &Listing) {
    listing.lacks("vpsrad").lacks("vpand ").lacks("vpandd").lacks("v_bfe").lacks("v_ashr").lacks("v_and_b32");
}

#[test]
fn a_join_keeps_a_sign_extension() {
    let code = kernel(
        "%is_first = eq %n, 0
        %is_second = eq %n, 1
        block ^join
        break ^join -3:i8 if %is_first
        if %is_second
        store @out[%at + 256], %n
        %one = load i8 @in[%me]
        break ^join %one
        end
        store @out[%at + 512], %n
        %other = load i8 @in[%me + 64]
        break ^join %other
        end %byte
        %word = sext i32 %byte
        store @out[%at], %word",
    );
    for x86 in code.x86() {
        never_extends(x86.has_exactly(2, "vpmovsxbd"));
    }
    never_extends(code.gfx.has_exactly(2, "global_load_i8"));
    code.pin("narrow_join");
}

#[test]
fn a_loop_extends_its_first_value_once() {
    let before = "%wide = load i32 @out[%at]\n%first = trunc i16 %wide";
    let code = fold("i16", before, "%new = smax %old, %item", "%word = sext i32 %last\nstore @out[%at], %word");
    for x86 in code.x86() {
        // Each part extends its first value before the loop, and in the loop only the item, a field of a word.
        let parts = x86.last_loop().has("vpmaxsd").count("vpmaxsd");
        x86.has_exactly(2 * parts, "vpsrad").last_loop().has_exactly(parts, "vpsrad");
    }
    code.gfx.has_exactly(1, "v_bfe_i32");
    never_extends(code.gfx.last_loop().has("v_max_i32"));
}

#[test]
fn an_extension_made_in_one_round_serves_the_next() {
    let step = "%new = add %old, %item
        %before = sext i32 %old
        %after = sext i32 %new
        %product = mul %before, %after
        store @out[%place], %product";
    let code = fold("i8", "%first = load i8 @in[%me]", step, "");
    code.gfx.has_exactly(1, "v_bfe_i32");
    for x86 in code.x86() {
        x86.has_exactly(x86.has("vpmulld").count("vpmulld"), "vpsrad");
    }
}

#[test]
fn a_running_f16_maximum_stays_an_f32() {
    let after = "%packed = shl %me, 1\nstore @out[%packed], %last";
    let code = fold("f16", "%first = copy -1.0:f16", "%new = fmax %old, %item", after);
    for x86 in code.x86() {
        let parts = x86.has("vmaxps").count("vmaxps");
        x86.has_exactly(parts, "vcvtps2ph").last_loop().has_exactly(parts, "vcvtph2ps").lacks("vcvtps2ph");
    }
    code.gfx.has_exactly(1, "v_cvt_f16_f32").last_loop().lacks("v_cvt_f16_f32");
}
