//! Each rule, on the shortest code that breaks it and on the nearest code that doesn't.

use crate::assembly::{Setup, WAVE32, WAVE64};
use std::sync::atomic::AtomicBool;
use wavesmith_rdna_sim::{Buffers, CodeObject, Dispatch, ErrorKind, ErrorKind::*};

/// Each case holds `{wrong|right}`. The wrong code must stop with a message that has the given words.
pub fn check(setup: Setup, kind: ErrorKind, cases: &[(&str, &str)]) {
    for (words, case) in cases {
        let [before, wrong, right, after] = case.split(['{', '|', '}']).collect::<Vec<_>>()[..] else {
            panic!("{case}")
        };
        let error = setup.run(&[before, wrong, after].concat()).err().unwrap_or_else(|| panic!("{case}: accepted"));
        assert!(error.kind == kind && error.message.contains(words) && error.address.is_some(), "{case}: {error}");
        setup.run(&[before, right, after].concat()).unwrap_or_else(|error| panic!("{case}: {error}"));
    }
}

#[test]
#[ignore = "needs llvm-mc-22 and ld.lld-22"]
#[rustfmt::skip]
fn missing_waits() {
    check(WAVE32, Wait, &[
        ("vmcnt(1)", "global_load_b32 v1, v15, s[2:3]; scratch_load_b32 v2, off, off; s_waitcnt vmcnt({2|1}); v_mov_b32 v3, v1"),
        ("overwritten", "buffer_load_b32 v1, off, s[4:7], 0; {v_mov_b32 v1, 0|global_load_b32 v1, v15, s[2:3]}"),
        ("overwritten", "global_load_b32 v1, v15, s[2:3]; {|s_waitcnt vmcnt(0)}; ds_load_b32 v1, v15"),
        ("vmcnt(0)", "global_load_b32 v1, v15, s[2:3]; scratch_store_b32 off, v0, off; s_waitcnt vmcnt({1|0}); v_mov_b32 v3, v1"),
        ("lgkmcnt(0)", "s_load_b32 s8, s[0:1], 0; s_load_b32 s9, s[0:1], 4; s_waitcnt lgkmcnt({1|0}); s_mov_b32 s10, s8"),
        ("lgkmcnt(0)", "s_load_b32 s8, s[0:1], 0; s_load_b32 s{8|9}, s[0:1], 4"),
        ("lgkmcnt(0)", "ds_load_b32 v1, v15; {s_load_b32 s8, s[0:1], 0|ds_load_b32 v2, v15}; s_waitcnt lgkmcnt(1); v_mov_b32 v3, v1"),
        ("barrier", "ds_store_b32 v15, v0; {|s_waitcnt lgkmcnt(0)}; s_barrier"),
        ("vscnt", "global_store_b32 v15, v0, s[2:3]; {|s_waitcnt_vscnt null, 0}; s_barrier; global_load_b32 v1, v15, s[2:3] glc"),
        ("gl0_inv", "global_store_b32 v15, v0, s[2:3]; s_waitcnt_vscnt null, 0; s_barrier; {|buffer_gl0_inv}; global_load_b32 v1, v15, s[2:3]"),
        ("vector load", "global_store_b32 v15, v0, s[2:3]; s_waitcnt_vscnt null, 0; s_barrier; s_load_b32 s8, s[2:3], {0|4}"),
        ("overtake", "s_load_b32 s8, s[2:3], 0; {|s_waitcnt lgkmcnt(0)}; global_store_b32 v15, v0, s[2:3]"),
        ("scratch", "scratch_store_b32 off, v0, off; {|s_waitcnt_vscnt null, 0}; s_nop 0; s_sendmsg sendmsg(MSG_DEALLOC_VGPRS)"),
    ]);
}

#[test]
#[ignore = "needs llvm-mc-22 and ld.lld-22"]
#[rustfmt::skip]
fn hazards() {
    check(WAVE32, Hazard, &[
        ("transcendental", "v_rcp_f32 v1, v0; {s_nop 7|s_waitcnt_depctr 0xfff}; v_mov_b32 v2, v1"),
        ("transcendental", "v_rcp_f32 v1, v0; .rept {5|6}; v_mov_b32 v3, v0; .endr; v_fmac_f32 v1, v0, v0"),
        ("transcendental", "v_rcp_f32 v1, v0; .rept {1|2}; v_exp_f32 v3, v0; .endr; v_mov_b32 v2, v1"),
        ("transcendental", "v_rcp_f32 v1, v0; s_mov_b32 exec_lo, {0|1}; ds_store_b32 v15, v0; s_mov_b32 exec_lo, 1; v_mov_b32 v2, v1"),
        ("permlane", "v_cmpx_eq_u32 v0, v0; {v_nop|v_mov_b32 v0, v0}; v_permlanex16_b32 v1, v0, 0, 0"),
        ("s_nop", "{|s_nop 0}; s_sendmsg sendmsg(MSG_DEALLOC_VGPRS)"),
        ("v_mad_u64_u32", "v_mad_u64_u32 v[2:3], null, v{3|1}, v0, 0"),
        ("clause", "s_clause 1; global_load_b32 v1, v15, s[2:3]; {s_mov_b32 s8, 0|global_load_b32 v2, v15, s[2:3]}"),
        ("longer", "s_clause {32|31}; .rept 33; global_load_b32 v1, v15, s[2:3]; .endr"),
        ("swizzled", "v_mov_b32 v1, 3; s_mov_b32 s8, {1|4}; scratch_load_u8 v2, v1, s8"),
    ]);
    check(WAVE64, Hazard, &[
        ("partially", "v_mov_b32 v1, 0; s_mov_b64 exec, -1; v_mov_b32 v2, 0; {|s_waitcnt_depctr 0xfff}; v_or_b32 v3, v1, v2"),
        ("partially", "v_mov_b32 v1, 0; s_mov_b64 exec, -1; .rept {3|4}; v_mov_b32 v2, 0; .endr; v_or_b32 v3, v1, v2"),
        ("partially", "v_mov_b32 v1, 0; s_mov_b64 exec, -1; v_mov_b32 v2, 0; .rept {4|5}; v_nop; .endr; v_or_b32 v3, v1, v2"),
        ("partially", "v_mov_b32 v1, 0; s_mov_b64 exec, {0|1}; global_store_b32 v15, v0, s[2:3]; s_mov_b64 exec, 1; v_mov_b32 v2, 0; v_or_b32 v3, v1, v2"),
        ("sa_sdst", "v_cndmask_b32 v1, 0, 1, s[8:9]; s_mov_b32 s9, 0; {|s_waitcnt_depctr 0xfffe}; s_mov_b32 s10, s9"),
        ("va_vcc", "v_cndmask_b32 v1, 0, v0, vcc; v_cmp_eq_u32 vcc, 0, v0; {|s_waitcnt_depctr 0xfffd}; s_mov_b64 s[8:9], vcc"),
        ("va_sdst", "v_cndmask_b32 v1, 0, 1, s[8:9]; v_cmp_eq_u32 s[8:9], 0, v0; {|s_waitcnt_depctr 0xf1ff}; v_mov_b32 v1, s8"),
    ]);
    let few_sgprs = |setup: Setup, processor| Setup { processor, ..setup }.run("").err().map(|error| error.kind);
    assert_eq!([1100, 1102, 1103].map(|processor| few_sgprs(WAVE32, processor)), [Some(Hazard), Some(Hazard), None]);
    assert_eq!(few_sgprs(WAVE64, 1100), None);
}

#[test]
#[ignore = "needs llvm-mc-22 and ld.lld-22"]
#[rustfmt::skip]
fn limits() {
    // The assembler refuses these, so they are given as words.
    check(WAVE32, Instruction, &[
        ("limit of 2", ".long 0xd6130001, {0x000c0401|0x00080401}"), // v_fma_f32 v1, s1, s2, {s3|s2}
        ("limit of 1", ".long 0xd73c0002, {0x00000400|0x00000500}"), // v_lshlrev_b64 v[2:3], {s0|v0}, s[2:3]
        ("bank", ".long 0xca100101, {0x02020105|0x02020106}"), // v_dual_mov_b32 v2, v1 :: v_dual_mov_b32 v3, {v5|v6}
        ("can't begin", ".long {0xbe890102|0xbe880102}"), // s_mov_b64 {s[9:10]|s[8:9]}, s[2:3]
        ("four SGPRs", ".long 0xe0500000, {0x801f0100|0x80010100}"), // buffer_load_b32 v1, off, {null|s[4:7]}, 0
        ("even", "s_mov_b32 m0, {1|2}; s_movrels_b64 s[8:9], s[10:11]"),
        ("unknown", "{.long 0xffffffff|}"),
        ("s_code_end", "{s_code_end|}"),
        ("left the code", "s_branch {1000|0}"),
        ("output modifier", "v_add_f32 v1, v0, v0 {mul:2|clamp}"),
    ]);
    check(WAVE64, Instruction, &[("wave32", "{.long 0xca100101, 0x02020106|}")]);
    check(WAVE32, Register, &[
        ("v16", "global_load_b64 v[{15:16|14:15}], v15, s[2:3]"),
        ("s16", "s_mov_b32 s{16|15}, 0"),
        ("v16", "s_mov_b32 m0, {15|14}; v_movrels_b32 v0, v1"),
        ("frees", "s_nop 0; s_sendmsg sendmsg(MSG_DEALLOC_VGPRS); {v_mov_b32 v0, 0|}"),
    ]);
    check(WAVE32, Access, &[
        ("LDS", "ds_load_b64 v[1:2], v15 offset:{252|248}"),
        ("scratch", "scratch_store_b32 off, v0, off offset:{16|12}"),
        ("outside", "global_load_b32 v1, v15, s[2:3] offset:{1021|1020}"),
        ("outside", "global_store_b8 v15, v0, s[2:3] offset:{-1|0}"),
        ("writable", "global_store_b32 v15, v0, s[{0:1|2:3}]"),
        ("outside", "s_mov_b32 exec_lo, 0; {s_load_b32 s8, s[2:3], 1024|global_load_b32 v1, v15, s[2:3] offset:1024}"),
        ("multiple of 4", "s_load_b32 s8, s[2:3], {2|4}"),
        ("multiple of 4", "s_mov_b32 s9, 2; s_load_b32 s8, s[2:3], {s9 offset:2|4}"),
        ("less than 0", "s_add_u32 s2, s2, 8; s_mov_b32 s9, {0|4}; s_load_b32 s8, s[2:3], s9 offset:-4"),
        ("misaligned", "global_atomic_add_u64 v15, v[0:1], s[2:3] offset:{4|8}"),
        ("format 0", "s_mov_b32 s7, {0x30000000|0x30016000}; buffer_load_b32 v1, off, s[4:7], 0"),
    ]);
    check(WAVE32, StepLimit, &[("10000", "s_branch {-1|0}")]);
}

#[test]
#[ignore = "needs llvm-mc-22 and ld.lld-22"]
fn only_an_exchange_that_keeps_the_rest_may_take_in_a_buffers_last_word() {
    for inside in 1..4 {
        let setup = Setup { buffer_bytes: 4 + inside, workgroup_size: [1; 3], ..WAVE32 };
        // The first exchange fails and so finds the word. The second flips one bit, and the third reads it back.
        let exchange = "global_atomic_cmpswap_b32 v3, v15, v[2:3], s[2:3] offset:4 glc; s_waitcnt vmcnt(0)";
        let flip = |bit: usize| {
            setup.run(&format!(
                "v_mov_b32 v3, 1; {exchange}; v_xor_b32 v2, {}, v3; {exchange}; {exchange}
                 v_bfe_u32 v3, v3, 0, {}; global_store_b32 v15, v3, s[2:3]",
                1 << bit,
                8 * inside
            ))
        };
        assert_eq!(flip(8 * inside - 1).unwrap(), [1 << (8 * inside - 1)]);
        let error = flip(8 * inside).unwrap_err();
        assert!(error.kind == Access && error.message.contains("changes bytes past the end"), "{error}");
        check(setup, Access, &[("outside", "global_atomic_add_u32 v15, v15, s[2:3] offset:{4|0}")]);
    }
}

#[test]
#[ignore = "needs llvm-mc-22 and ld.lld-22"]
fn dispatches_are_checked_counted_and_cancelled() {
    let object = CodeObject::load(&WAVE32.assemble("")).unwrap();
    let run = |dispatch: Dispatch| {
        let stats = object.kernels()[0].dispatch(&dispatch, &mut Buffers::default());
        stats.map(|stats| stats.instructions).map_err(|error| error.kind)
    };
    let mut dispatch = Dispatch::new([3, 2, 1], [33, 1, 1], &[0; 8]);
    assert_eq!(run(dispatch), Ok(7 * 2 * 6));
    assert_eq!(run(Dispatch::new([0, 2, 1], [1; 3], &[0; 8])), Ok(0));
    assert_eq!(run(Dispatch::new([1; 3], [129, 1, 1], &[0; 8])), Err(ErrorKind::Dispatch));
    assert_eq!(run(Dispatch::new([1; 3], [1; 3], &[0; 4])), Err(ErrorKind::Dispatch));
    let cancel = AtomicBool::new(true);
    dispatch.cancel = Some(&cancel);
    assert_eq!(run(dispatch), Err(Cancelled));
}

#[test]
#[ignore = "needs llvm-mc-22 and ld.lld-22"]
fn a_damaged_object_never_panics() {
    let bytes =
        WAVE32.assemble("v_fma_f32 v1, v0, s2, 1.0; ds_store_b32 v15, v1; buffer_store_b32 v1, v0, s[4:7], 0 offen");
    let mut refused = 0;
    for index in (0..bytes.len()).filter(|&index| bytes[index] != 0) {
        for bit in 0..8 {
            let mut damaged = bytes.clone();
            damaged[index] ^= 1 << bit;
            refused += usize::from(WAVE32.launch(&damaged).is_err());
        }
        assert_eq!(WAVE32.launch(&bytes[..index]).unwrap_err().kind, Object);
    }
    assert!(refused > 1000);
}
