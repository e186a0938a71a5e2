//! The simulator starts registers, LDS and scratch memory as garbage, as a GPU does. None of it may reach a result.

use wavesmith::{Compiler, Module, Options, Target};

const INVOCATIONS: usize = 40;

/// What each invocation has in `%found`, with each wave size.
fn found_by(regions: &str, code: &str) -> [[u32; INVOCATIONS]; 2] {
    let text = format!(
        "workgroup {INVOCATIONS}, 1, 1\nregion @out = buffer 0\n{regions}
         %me = builtin local_index\n%at = mul %me, 4\n{code}\nstore @out[%at], %found"
    );
    [32, 64].map(|lanes| {
        let options = Options::new().target(Target::Gfx1100).subgroup_size(lanes);
        let kernel = Compiler::new().compile(&Module::from_ir("leftovers", &text), &options).unwrap();
        let mut found = [1; INVOCATIONS];
        kernel.dispatch([1, 1, 1]).bind_mut(0, &mut found).run().unwrap();
        found
    })
}

#[test]
fn variables_that_were_never_written_read_as_zero() {
    for (space, size) in [("workgroup", 8), ("workgroup", 1003), ("private", 1000)] {
        let last = if space == "private" { size - 4 } else { size - 1 };
        let code = format!(
            "%seen = load i32 @out[%at]\n%never = eq %seen, 2
             block ^skip\nif %never\nstore @array[%at], %me\nbreak ^skip\nend\nbreak ^skip\nend
             %word = load i32 @array[%at]
             %byte = load i8 @array[{last}]
             %wide = zext i32 %byte
             %found = or %word, %wide"
        );
        assert_eq!(
            found_by(&format!("region @array = {space} {size}"), &code),
            [[0; INVOCATIONS]; 2],
            "{space} {size}"
        );
    }
}

#[test]
fn a_shuffle_from_a_lane_that_never_ran_finds_nothing_foreign() {
    for source in ["%source = add %seen, 61", "%source = or %me, 48"] {
        let code = format!("%seen = load i32 @out[0]\n%own = mul %me, %seen\n{source}\n%found = shuffle %own, %source");
        let found = found_by("", &format!("{code}\nbarrier"));
        assert!(found.as_flattened().iter().all(|&word| word < 64), "{source}: {found:?}");
    }
}

#[test]
fn every_kind_of_shuffle_from_an_inactive_lane_gives_zero() {
    // Only even lanes make the value, so the odd lanes of its register were never written. All sources are odd.
    let butterflies = [1, 3, 5, 17, 33].map(|distance| format!("xor %lane, {distance}"));
    let others = ["add %lane, 1", "sub %lane, 1", "add %lane, 33", "or %lane, 1001", "copy 7:i32", "add %odd, 34"];
    for source in butterflies.iter().map(String::as_str).chain(others) {
        let code = format!(
            "%odd = load i32 @out[0]\nbarrier\n%lane = builtin lane\n%bit = and %me, 1\n%is_even = eq %bit, 0
             block ^done\nif %is_even
             %own = mul %me, 1001\n%source = {source}\n%seen = shuffle %own, %source\nbreak ^done %seen
             end\nbreak ^done 0:i32\nend %found"
        );
        assert_eq!(found_by("", &code), [[0; INVOCATIONS]; 2], "{source}");
    }
}

#[test]
fn a_narrow_atomic_does_not_open_the_rest_of_an_arrays_last_word() {
    let code = "%one = load i32 @out[%at]\n%last = mul %one, 4\n%old = atomic add @array[%last], 1:i16
        %past = mul %one, 6\n%bits = load i16 @array[%past]\n%found = zext i32 %bits";
    assert_eq!(found_by("region @array = workgroup 6", code), [[0; INVOCATIONS]; 2]);
}

#[test]
fn ir_text_can_not_exchange_part_of_a_word() {
    let module = Module::from_ir("narrow", "region @a = buffer 0\n%old = compare_exchange u8 @a[0], 1:i32, 2:i32");
    let error = Compiler::new().compile(&module, &Options::new().target(Target::Gfx1100)).unwrap_err();
    assert!(error.message().contains("already lowered"), "{error}");
}
