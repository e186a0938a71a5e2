//! Values that the compiled kernels don't show.

use crate::assembly::{Setup, WAVE32, WAVE64};
use std::collections::BTreeSet;

/// Each case leaves the given value in `v1` of its one invocation.
pub fn check(setup: Setup, cases: &[(u32, &str)]) {
    let setup = Setup { workgroup_size: [1; 3], ..setup };
    for &(want, lines) in cases {
        let words = setup.run(&format!("{lines}; {}; global_store_b32 v15, v1, s[2:3] offset:64", setup.drain()));
        let got = words.unwrap_or_else(|error| panic!("{lines}: {error}"))[16];
        assert!(got == want, "{lines}: {got:#x}, not {want:#x}");
    }
}

#[test]
#[ignore = "needs llvm-mc-22 and ld.lld-22"]
#[rustfmt::skip]
fn operands_and_modifiers() {
    check(WAVE32, &[
        (0x1234_3c00, "v_mov_b32 v1, 0x12345678; v_add_f16 v1, 0.5, 0.5"),
        (0x68ac_5678, "v_mov_b32 v1, 0x12345678; v_add_nc_u16 v1, v1, v1 op_sel:[1,0,1]"),
        (0x0000_3c00, "v_pk_add_f16 v1, 1.0, 0"),
        (0xbc00_3c00, "v_pk_add_f16 v1, 1.0, 0 op_sel_hi:[0,1] neg_hi:[1,0]"),
        (0x4200_0000, "v_mov_b32 v1, 0; v_fma_mixhi_f16 v1, 1.0, 2.0, 1.0"),
        (0x4008_0000, "v_add_f64 v[0:1], 0x40080000, 0"),
        (0, "s_mov_b64 s[8:9], 0x80000000; v_mov_b32 v1, s9"),
        (0x3e22_f983, "v_mov_b32 v1, 0.15915494"),
        (0, "v_mul_f32 v1, 0x7f800000, 0 clamp"),
        (0, "v_sub_nc_u32 v1, 1, 2 clamp"),
        (0x7fff_ffff, "v_cvt_i32_f32 v1, 0x7f800000"),
        (7, "v_mov_b32 v2, 7; v_dual_mov_b32 v2, 1 :: v_dual_mov_b32 v1, v2"),
        (0xdead_beef, "v_mov_b32 v0, 0; v_mov_b32 v1, 0; v_mad_u64_u32 v[1:2], null, 0, 0, v[0:1]; v_mov_b32 v1, v2"),
        (7, "v_mov_b32 v2, 7; v_swap_b32 v2, v1"),
        (9, "v_writelane_b32 v2, 9, 31; v_readlane_b32 s8, v2, 63; v_mov_b32 v1, s8"),
        (0xff00_ff12, "v_mov_b32 v2, 0x80001234; v_perm_b32 v1, v2, 0, 0x0d0c0b05"),
        (1, "s_add_i32 s8, 0x7fffffff, 1; s_cselect_b32 s8, 1, 0; v_mov_b32 v1, s8"),
        (0, "s_mov_b32 s8, -1; s_cmpk_eq_u32 s8, 0xffff; s_cselect_b32 s8, 1, 0; v_mov_b32 v1, s8"),
        (1, "s_mov_b32 s8, 3; s_and_not1_saveexec_b32 s9, s8; s_mov_b32 exec_lo, s9; v_mov_b32 v1, s9"),
    ]);
}

#[test]
#[ignore = "needs llvm-mc-22 and ld.lld-22"]
#[rustfmt::skip]
fn float_modes() {
    let (double_denormal, signalling_min) = ("v_mul_f32 v1, 2.0, 1", "v_min_f32 v1, 0x7f800001, 1.0");
    check(WAVE32, &[(0, double_denormal), (2, "s_denorm_mode 15; v_mul_f32 v1, 2.0, 1"), (0x7fc0_0001, signalling_min)]);
    check(WAVE32, &[(0x7fc0_0001, "v_mov_b32 v2, 0x7fc00002; v_max_f32 v1, 0x7fc00001, v2")]);
    check(Setup { directives: "float_denorm_mode_32 3", ..WAVE32 }, &[(2, double_denormal), (0, "v_sqrt_f32 v1, 1")]);
    check(Setup { directives: "ieee_mode 0", ..WAVE32 }, &[(0x3f80_0000, signalling_min), (0x4100_0000, "v_add_f32 v1, 1.0, 1.0 mul:4")]);
    check(Setup { directives: "float_round_mode_32 3", ..WAVE32 }, &[(0x3f7f_ffff, "v_sub_f32 v1, 1.0, 0x10000000")]);
}

#[test]
#[ignore = "needs llvm-mc-22 and ld.lld-22"]
#[rustfmt::skip]
fn buffer_ranges_and_atomics() {
    let filled = |lines| format!("v_mov_b32 v2, 5; .irp at, 0, 12, 16; global_store_b32 v15, v2, s[2:3] offset:\\at; .endr; {lines}");
    for (want, lines) in [
        (5, "buffer_load_b64 v[1:2], off, s[4:7], 0 offset:12"),
        (0, "buffer_load_b64 v[0:1], off, s[4:7], 0 offset:12"),
        (0, "buffer_load_b32 v1, off, s[4:7], 4 offset:12"),
        (0, "s_mov_b32 s6, 15; buffer_load_b32 v1, off, s[4:7], 0 offset:12"),
        (5, "v_mov_b32 v2, -4; buffer_load_b32 v1, v2, s[4:7], 0 offen offset:4"),
        (0, "v_mov_b32 v2, -4; buffer_load_b64 v[0:1], v2, s[4:7], 0 offen"),
        (5, "buffer_store_b32 v15, off, s[4:7], 16; global_load_b32 v1, v15, s[2:3] offset:16"),
        (5, "s_dcache_inv; s_buffer_load_b64 s[8:9], s[4:7], 12; s_waitcnt 0; v_add_nc_u32 v1, s8, s9"),
        (8, "v_mov_b32 v1, 8; buffer_atomic_cmpswap_b32 v[1:2], off, s[4:7], 0; buffer_load_b32 v1, off, s[4:7], 0"),
        (0, "global_atomic_inc_u32 v15, v2, s[2:3]; global_load_b32 v1, v15, s[2:3]"),
        (0, "v_mov_b32 v1, 8; global_atomic_csub_u32 v1, v15, v1, s[2:3] glc; global_load_b32 v1, v15, s[2:3]"),
        (4, "ds_store_b32 v15, v2; ds_dec_u32 v15, v2; ds_storexchg_rtn_b32 v1, v15, v15"),
    ] {
        check(WAVE32, &[(want, &filled(lines))]);
    }
}

#[test]
#[ignore = "needs llvm-mc-22 and ld.lld-22"]
fn ids_cover_a_grid_of_three_dimensions() {
    let directives = "system_sgpr_workgroup_id_y 1; system_sgpr_workgroup_id_z 1; system_vgpr_workitem_id 2";
    let setup = Setup { directives, groups: [2, 3, 2], workgroup_size: [3, 2, 2], ..WAVE64 };
    let lines = "v_mad_u32_u24 v1, s14, 3, s13; v_mad_u32_u24 v1, v1, 2, s12; v_bfe_u32 v2, v0, 20, 10;
        v_mad_u32_u24 v1, v1, 2, v2; v_bfe_u32 v2, v0, 10, 10; v_mad_u32_u24 v1, v1, 2, v2; v_bfe_u32 v2, v0, 0, 10;
        v_mad_u32_u24 v1, v1, 3, v2; v_lshlrev_b32 v2, 2, v1; global_atomic_add_u32 v2, v1, s[2:3]";
    assert!(setup.run(lines).unwrap().into_iter().eq((0..256).map(|id| if id < 144 { id } else { 0 })));
}

#[test]
#[ignore = "needs llvm-mc-22 and ld.lld-22"]
fn the_seed_chooses_garbage_and_order() {
    let outcomes = |lines: &str| {
        let bytes = WAVE32.assemble(&format!("{lines}; s_waitcnt 0; global_store_b32 v15, v1, s[2:3]"));
        let run = |seed| Setup { seed, ..WAVE32 }.launch(&bytes).unwrap()[0];
        assert_eq!(run(3), run(3));
        (0..16).map(run).collect::<BTreeSet<_>>()
    };
    for garbage in ["", "v_mov_b32 v1, s9", "ds_load_b32 v1, v15", "scratch_load_b32 v1, off, off"] {
        assert_eq!(outcomes(garbage).len(), 16, "{garbage}");
    }
    assert_eq!(outcomes("v_mov_b32 v1, v0"), [31, 63].into());
    // The second wave ends without reaching the barrier.
    assert_eq!(
        outcomes("v_cmp_gt_u32 vcc_lo, 32, v0; s_cbranch_vccnz 1; s_endpgm; s_barrier; v_mov_b32 v1, v0"),
        [31].into()
    );
}
