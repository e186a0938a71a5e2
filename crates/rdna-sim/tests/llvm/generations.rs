//! What RDNA3.5 and RDNA4 do otherwise than RDNA3.

use crate::assembly::{RDNA4, RDNA35, Setup, WAVE32, WAVE64};
use crate::{instructions, rules};
use wavesmith_rdna_sim::ErrorKind::*;

const RDNA4_WAVE64: Setup = Setup { wave_size: 64, ..RDNA4 };

/// Each case leaves the given value in `s8`.
fn check_scalars(setup: Setup, cases: &[(u32, &str)]) {
    for (want, lines) in cases {
        let lines = format!("{lines}; {}; s_waitcnt_depctr 0; v_mov_b32 v1, s8", setup.drain());
        instructions::check(setup, &[(*want, &lines)]);
    }
}

#[test]
#[ignore = "needs llvm-mc-22 and ld.lld-22"]
fn each_chip_has_its_generation() {
    let runs = |processor, lines| Setup { processor, ..WAVE32 }.run(lines).is_ok();
    for processor in [1150, 1151, 1152, 1153] {
        assert!(runs(processor, "s_add_f32 s8, 1.0, 1.0; s_barrier"), "gfx{processor}");
    }
    assert!(runs(1200, "s_mov_b32 s8, ttmp9") && runs(1201, "s_mov_b32 s8, ttmp9"));
}

#[test]
#[ignore = "needs llvm-mc-22 and ld.lld-22"]
fn hazards_end_with_their_generation() {
    for (lines, setup, mended_in) in [
        ("v_rcp_f32 v1, v0; v_mov_b32 v2, v1", WAVE32, 1151),
        ("v_mad_u64_u32 v[2:3], null, v3, v0, 0", WAVE32, 1151),
        ("v_mov_b32 v1, 3; s_mov_b32 s8, 1; scratch_load_u8 v2, v1, s8", WAVE32, 1201),
        ("v_mov_b32 v1, 0; s_mov_b64 exec, -1; v_mov_b32 v2, 0; v_or_b32 v3, v1, v2", WAVE64, 1201),
        ("v_cmpx_eq_u32 v0, v0; v_permlanex16_b32 v1, v0, 0, 0", WAVE32, u32::MAX),
        ("s_sendmsg sendmsg(MSG_DEALLOC_VGPRS)", WAVE32, u32::MAX),
    ] {
        for processor in [1151, 1201] {
            let error = Setup { processor, ..setup }.run(lines).err().map(|error| error.kind);
            assert_eq!(error, (processor < mended_in).then_some(Hazard), "gfx{processor}: {lines}");
        }
    }
}

#[test]
#[ignore = "needs llvm-mc-22 and ld.lld-22"]
#[rustfmt::skip]
fn scalar_floats() {
    check_scalars(RDNA35, &[
        (0x40e0_0000, "s_fmamk_f32 s8, 2.0, 0x40400000, 1.0"),
        (0x40a0_0000, "s_fmaak_f32 s8, 2.0, 1.0, 0x40400000"),
        (0x0000_4200, "s_mov_b32 s8, 0x12343c00; s_fmac_f16 s8, 0.5, 4.0"),
        (0x4000_0000, "s_cvt_hi_f32_f16 s8, 0x40003c00"),
        (0x4400_3c00, "s_cvt_pk_rtz_f16_f32 s8, 0x3f801fff, 4.0"),
        (0x0000_bc00, "s_min_f16 s8, 2.0, -1.0"),
        (0x4000_0000, "s_mov_b32 exec_lo, 0; s_max_f32 s8, 2.0, -1.0; s_mov_b32 exec_lo, 1"),
        (0, "s_mul_f32 s8, 2.0, 1"),
        (1, "s_cmp_nlt_f16 0x7e00, 1.0; s_add_f32 s8, 0, 0; s_cselect_b32 s8, 1, 0"),
    ]);
    instructions::check(RDNA35, &[(21, "s_mov_b32 s8, 21; v_add_nc_u32_e64_dpp v1, v0, s8 row_share:0")]);
    check_scalars(RDNA4, &[
        (0x3f80_0000, "s_min_num_f32 s8, 0x7f800001, 1.0"),
        (0x7fc0_0001, "s_maximum_f32 s8, 1.0, 0x7f800001"),
        (0xbf00_0000, "s_mov_b32 exec_lo, 0; v_s_rcp_f32 s8, -|2.0|; s_mov_b32 exec_lo, 1"),
        (0x0000_4000, "s_mov_b32 s8, -1; v_s_sqrt_f16 s8, 4.0"),
        (0x4180_0000, "v_s_exp_f32 s8, 4.0"),
        (0x0000_3800, "v_s_rsq_f16 s8, 4.0"),
        (0x4000_0000, "v_s_log_f32 s8, 4.0"),
    ]);
}

#[test]
#[ignore = "needs llvm-mc-22 and ld.lld-22"]
fn scalar_floats_agree_with_their_vector_namesakes() {
    let typed = |names: &'static str| names.split(' ').flat_map(|name| ["f16", "f32"].map(|ty| format!("{name}_{ty}")));
    let conversions = "f32_i32 f32_u32 i32_f32 u32_f32 f16_f32 f32_f16".split(' ').map(|types| format!("cvt_{types}"));
    let unary =
        typed("ceil floor trunc rndne").chain(conversions).map(|name| format!("s_{name} s8, s10; v_{name} v1, s10"));
    let transcendental = typed("exp log rcp rsq sqrt").map(|name| format!("v_s_{name} s8, s10; v_{name} v1, s10"));
    let binary = typed("add sub mul fmac min_num max_num minimum maximum")
        .map(|name| format!("s_{name} s8, s10, s11; v_{name} v1, s10, s11"));
    let comparisons = typed("lt eq le gt lg ge o u nge nlg ngt nle neq nlt").map(|name| {
        format!("s_cmp_{name} s10, s11; s_cselect_b32 s8, 1, 0; v_cmp_{name} s9, s10, s11; s_waitcnt_depctr 0; v_mov_b32 v1, s9")
    });
    let pairs: Vec<_> = unary.chain(transcendental).chain(binary).chain(comparisons).collect();
    let store = |(index, pair)| {
        format!(
            "s_mov_b32 s8, 0; v_mov_b32 v1, 0; s_waitcnt_depctr 0; {pair}; s_waitcnt_depctr 0; v_mov_b32 v0, s8;
             global_store_b64 v15, v[0:1], s[2:3] offset:8*{index};"
        )
    };
    let code: String = pairs.iter().enumerate().map(store).collect();
    // As a single and as a half: 2.75, -2.75, 1.25 and NaN.
    let [large, negative, small, nan] = [0x4030_4180u32, 0xc030_c180, 0x3fa0_3d00, 0x7fc0_7e00];
    for (a, b) in [(large, small), (negative, small), (small, small), (nan, small)] {
        let setup = Setup { workgroup_size: [1; 3], ..RDNA4 };
        let words = setup.run(&format!("s_mov_b32 s10, {a}; s_mov_b32 s11, {b}; {code}")).unwrap();
        for (pair, [scalar, vector]) in pairs.iter().zip(words.as_chunks().0) {
            assert_eq!(scalar, vector, "{pair} on {a:#x} and {b:#x}");
        }
    }
}

#[test]
#[ignore = "needs llvm-mc-22 and ld.lld-22"]
#[rustfmt::skip]
fn halves_and_carries_are_alike_in_all_generations() {
    for setup in [WAVE32, RDNA35, RDNA4] {
        let stored = "v_mov_b32 v1, 0x12348281; global_store_b32 v15, v1, s[2:3]; ds_store_b32 v15, v1";
        instructions::check(setup, &[
            (0x4700_4300, "v_mov_b32 v2, 0x42003c00; v_pk_fma_f16 v1, v2, 2.0, 0x3c003e00 op_sel_hi:[1,0,1]"),
            (0x4880_4000, "v_mov_b32 v1, 0x3c003c00; v_mov_b32 v2, 0x40003c00; v_pk_fmac_f16 v1, 0x44003c00, v2"),
            (0x4000_3c00, "v_mov_b32 v2, 0x42003c00; v_pk_min_f16 v1, v2, 2.0 op_sel_hi:[1,0]"),
            (0x4200_4000, "v_mov_b32 v2, 0x42003c00; v_pk_max_f16 v1, v2, 2.0 op_sel_hi:[1,0]"),
            (4, "v_sub_co_u32 v2, s8, 1, 2; v_subrev_co_ci_u32 v1, null, 2, 7, s8"),
            (0xff82_8281, &format!("{stored}; global_load_d16_hi_i8 v1, v15, s[2:3] offset:1")),
            (0x1234_1234, &format!("{stored}; buffer_load_d16_b16 v1, off, s[4:7], null offset:2")),
            (0x0081_8281, &format!("{stored}; ds_load_u8_d16_hi v1, v15")),
        ]);
    }
}

#[test]
#[ignore = "needs llvm-mc-22 and ld.lld-22"]
#[rustfmt::skip]
fn rdna4_values() {
    instructions::check(RDNA4, &[
        (0x3f80_0000, "v_min_num_f32 v1, 0x7f800001, 1.0"),
        (0x7fc0_0000, "v_minimum3_f32 v1, 1.0, 0x7fc00000, 2.0"),
        (0x8000_0000, "v_minimum_f32 v1, 0, 0x80000000"),
        (0x4000_0000, "v_minimummaximum_f32 v1, 1.0, 4.0, 2.0"),
        (0x7e00_4000, "v_pk_maximum_f16 v1, 0x7e003c00, 2.0"),
        (0, "v_mul_f32 v1, 0x7f800000, 0 clamp"),
        (7, "v_mov_b32 v2, 7; v_dual_mov_b32 v0, v6 :: v_dual_mov_b32 v1, v2"),
        (9, "v_writelane_b32 v2, 9, 19; v_mov_b32 v3, 3; v_permlanex16_var_b32 v1, v2, v3 op_sel:[1,0]"),
        (5, "v_mov_b32 v2, 5; scratch_store_b32 off, v2, off; v_mov_b32 v2, -4; scratch_load_b32 v1, v2, off offset:4"),
        (5, "v_mov_b32 v2, 5; ds_store_b32 v15, v2; v_mov_b32 v2, 6; ds_cond_sub_u32 v15, v2; ds_load_b32 v1, v15"),
        (0x4000_3800, "v_mov_b32 v2, 0x3c003400; .rept 2; global_atomic_pk_add_f16 v15, v2, s[2:3]; .endr; buffer_load_b32 v1, off, s[4:7], null"),
        (0, "v_mov_b32 v2, 0x7f800001; global_atomic_max_num_f32 v15, v2, s[2:3]; global_load_b32 v1, v15, s[2:3]"),
    ]);
    let across = "v_mov_b32 v2, 1; v_writelane_b32 v2, 9, 32; s_mov_b32 exec_hi, 1; ds_bpermute_b32 v1, v15, v2 offset:128; s_mov_b32 exec_hi, 0";
    instructions::check(RDNA4_WAVE64, &[(9, across)]);
    instructions::check(WAVE64, &[(1, across)]);
    check_scalars(RDNA4, &[(1, "s_mul_u64 s[8:9], -1, -1"), (u32::MAX, "s_sub_nc_u64 s[10:11], 1, 2; s_mov_b32 s8, s11")]);
    for (want, load) in [
        (0xffff_ff82, "s_load_i8 s8, s[2:3], 13"),
        (0x8483, "s_load_u16 s8, s[2:3], 14"),
        (0xffff_8483, "s_buffer_load_i16 s8, s[4:7], 14"),
        (0, "s_mov_b32 s6, 15; s_buffer_load_u16 s8, s[4:7], 14"),
        (0x8483_8281, "s_load_b96 s[8:10], s[2:3], 4; s_wait_kmcnt 0; s_mov_b32 s8, s10"),
    ] {
        let fill = "v_mov_b32 v2, 0x84838281; global_store_b32 v15, v2, s[2:3] offset:12; s_wait_storecnt 0; s_dcache_inv";
        check_scalars(RDNA4, &[(want, &format!("{fill}; {load}"))]);
    }
}

#[test]
#[ignore = "needs llvm-mc-22 and ld.lld-22"]
fn rdna4_ids_are_in_trap_registers() {
    let directives = "system_sgpr_workgroup_id_y 1; system_sgpr_workgroup_id_z 1";
    let setup = Setup { directives, groups: [2, 3, 4], ..RDNA4 };
    let lines = "s_lshr_b32 s8, ttmp7, 16; s_and_b32 s9, ttmp7, 0xffff; s_bfe_u32 s10, ttmp8, 0x50019;
        v_mad_u32_u24 v1, s8, 3, s9; v_mad_u32_u24 v1, v1, 2, ttmp9; v_mad_u32_u24 v1, v1, 2, s10;
        v_lshlrev_b32 v2, 2, v1; global_store_b32 v2, v1, s[2:3]";
    assert!(setup.run(lines).unwrap().into_iter().eq((0..256).map(|id| if id < 48 { id } else { 0 })));
    assert_eq!(Setup { groups: [1, 65537, 1], ..RDNA4 }.run("").unwrap_err().kind, Dispatch);
    rules::check(RDNA4, Register, &[("ttmp9", "s_mov_b32 {ttmp9, s8|s8, ttmp9}")]);
    rules::check(RDNA35, Register, &[("ttmp9", "s_mov_b32 s8, {ttmp9|s9}")]);
}

#[test]
#[ignore = "needs llvm-mc-22 and ld.lld-22"]
fn rdna4_refuses_the_bits_of_the_modes_that_it_lacks() {
    let bytes = RDNA4.assemble("");
    // The descriptor begins with its sizes of LDS, scratch and arguments.
    let start = [256u32, 16, 8].map(u32::to_le_bytes);
    let descriptor = bytes.windows(12).position(|window| window == start.as_flattened()).unwrap();
    for (offset, bit, register) in [(48, 21, "RSRC1"), (48, 23, "RSRC1"), (44, 0, "RSRC3")] {
        let mut changed = bytes.clone();
        changed[descriptor + offset + bit / 8] |= 1 << (bit % 8);
        assert!(RDNA4.launch(&changed).unwrap_err().message.contains(register));
    }
}

#[test]
#[ignore = "needs llvm-mc-22 and ld.lld-22"]
#[rustfmt::skip]
fn rdna4_waits_and_scopes() {
    let exchange = "global_store_b32 v15, v0, s[2:3]; s_wait_storecnt 0; s_barrier_signal -1; s_barrier_wait -1";
    rules::check(RDNA4, Wait, &[
        ("loadcnt(0)", "global_load_b32 v1, v15, s[2:3]; {|s_wait_loadcnt 0}; global_load_b32 v1, v15, s[2:3]"),
        ("loadcnt(1)", "global_load_b32 v1, v15, s[2:3]; global_inv scope:SCOPE_SE; s_wait_loadcnt {2|1}; v_mov_b32 v2, v1"),
        ("kmcnt(0)", "s_load_b32 s8, s[0:1], 0; s_wait_{dscnt|kmcnt} 0; s_mov_b32 s9, s8"),
        ("kmcnt(0)", "s_load_b32 s8, s[0:1], 0; s_load_b32 s9, s[0:1], 4; s_wait_kmcnt {1|0}; s_mov_b32 s10, s8"),
        ("dscnt(0)", "ds_load_b32 v1, v15; s_wait_{kmcnt|storecnt_dscnt} 0; v_mov_b32 v2, v1"),
        ("dscnt(0)", "ds_load_b32 v1, v15; s_wait_loadcnt_dscnt {0x001|0x100}; v_mov_b32 v2, v1"),
        ("dscnt(0)", "ds_store_b32 v15, v0; {s_barrier_signal -1; s_wait_dscnt 0|s_wait_dscnt 0; s_barrier_signal -1}; s_barrier_wait -1"),
        ("storecnt(0)", "global_store_b32 v15, v0, s[2:3]; {s_barrier_signal -1; s_wait_storecnt 0|s_wait_storecnt_dscnt 0; s_barrier_signal -1}; s_barrier_wait -1; global_load_b32 v1, v15, s[2:3] scope:SCOPE_SE"),
        ("global_inv", &format!("{exchange}; global_inv {{|scope:SCOPE_SE}}; global_load_b32 v1, v15, s[2:3]")),
        ("twice", "s_barrier_signal -1; {|s_barrier_wait -1}; s_barrier_signal -1; s_barrier_wait -1"),
        ("SCOPE_SE", "global_atomic_add_u32 v15, v0, s[2:3] {|scope:SCOPE_SE}"),
    ]);
    rules::check(Setup { groups: [2, 1, 1], ..RDNA4 }, Wait, &[
        ("SCOPE_DEV", "buffer_atomic_add_u32 v0, off, s[4:7], null scope:SCOPE_{SE|DEV}"),
    ]);
    rules::check(RDNA4, Instruction, &[
        ("unknown", "{s_waitcnt 0|}"),
        ("other than vcc", ".long {0xd684006a|0xd6840008}, 0xf2"), // v_s_rcp_f32 {vcc_lo|s8}, 1.0
        ("2^23", ".long 0xc405007c, 0x00800801, {0x80000000|0x7fffff00}"), // buffer_load_b32 v1, off, s[4:7], null offset:
    ]);
}

#[test]
#[ignore = "needs llvm-mc-22 and ld.lld-22"]
#[rustfmt::skip]
fn rdna4_sgpr_read_hazard() {
    rules::check(RDNA4, Hazard, &[
        ("sa_sdst", "v_mov_b32 v1, s{8|10}; s_mov_b32 s9, 0; s_mov_b32 s11, s9"),
        ("sa_sdst", "v_mov_b32 v1, s8; s_mov_b32 s8, 0; s_wait_alu {0xf1fd|0xfffe}; v_mov_b32 v1, s8"),
        ("sa_sdst", "v_mov_b32 v1, s8; s_mov_b32 s8, 0; .rept {10|11}; s_mov_b32 s10, 0; .endr; v_mov_b32 v1, s8"),
        ("sa_sdst", "v_mov_b32 v1, s8; s_mov_b32 s8, 0; {global_load_b32 v2, v15, s[2:3]|s_load_b32 s10, s[0:1], 0}; s_mov_b32 s11, s8"),
        ("sa_sdst", "v_cndmask_b32 v1, 0, v0, vcc_lo; s_mov_b32 vcc_lo, 0; {|s_wait_alu 0xfffe}; s_cbranch_vccz 0"),
        ("va_sdst", "v_s_rcp_f32 s8, s8; s_wait_alu {0xfffc|0xf1ff}; v_mov_b32 v1, s8"),
        ("va_sdst", "v_mov_b32 v1, s8; v_readfirstlane_b32 s9, v0; s_mov_b32 s10, {0|s9}; v_mov_b32 v1, s9"),
    ]);
    rules::check(RDNA4_WAVE64, Hazard, &[
        ("va_vcc", "v_add_co_ci_u32 v1, vcc, 0, v0, vcc; s_wait_alu {0xf1fe|0xfffd}; v_cndmask_b32 v1, 0, v0, vcc"),
    ]);
}
