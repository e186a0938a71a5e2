//! What is refused, and how many waves fit.

use wavesmith_rdna::machine::Operand::{Constant, Sgpr, Vgpr};
use wavesmith_rdna::machine::*;

use crate::{block, build, kernel, load, read, vector};

#[test]
fn an_instruction_without_an_encoding_is_named() {
    for (inst, fault) in [
        (Inst::new(Op::VFmaF32, &[Vgpr(0)], &[Sgpr(0), Sgpr(1), Constant(100)]), "too many inputs are scalar"),
        (Inst::new(Op::SAddU32, &[Sgpr(0)], &[Constant(100), Constant(101)]), "the one literal"),
        (Inst::new(Op::SMovB64, &[Sgpr(1)], &[Sgpr(2)]), "misaligned"),
        (Inst::new(Op::SMovB32, &[Sgpr(1)], &[Vgpr(2)]), "wrong kind"),
        (Inst::new(Op::VCmpEqU32, &[Operand::EXEC], &[Vgpr(0), Vgpr(1)]), "writes exec"),
        (vector(Op::VMadU64U32, 0, &[1, 2, 4]), "overlaps"),
        (vector(Op::DsLoadB128, 253, &[0]), "past the last"),
        (load(0, 0).with_offset(4096), "out of range"),
    ] {
        let error = build(vec![block(&[inst], Exit::End)], &kernel(Wave::W32)).unwrap_err().to_string();
        assert!(error.contains(inst.op.name()) && error.contains(fault), "{error}");
    }
}

#[test]
fn a_kernel_that_cannot_run_is_refused() {
    let plain = kernel(Wave::W32);
    for (kernel, fault) in [
        (Kernel { lds_bytes: 65537, ..plain.clone() }, "65537 bytes of workgroup memory"),
        (Kernel { scratch_bytes: 1 << 18, ..plain.clone() }, "scratch"),
        (Kernel { workgroup_size: [1024, 1, 1], ..plain.clone() }, "201 vector registers"),
        (Kernel { symbol: "a\0b".into(), ..plain }, "symbol"),
    ] {
        let error = build(vec![block(&[read(200)], Exit::End)], &kernel).unwrap_err().to_string();
        assert!(error.contains(fault), "{error}");
    }
}

#[test]
fn a_wave_has_as_much_scratch_as_rocr_gives() {
    for (wave, most) in [(Wave::W32, 262_112), (Wave::W64, 131_056)] {
        let fits =
            |scratch_bytes| build(vec![block(&[], Exit::End)], &Kernel { scratch_bytes, ..kernel(wave) }).is_ok();
        assert_eq!([fits(most), fits(most + 4)], [true, false]);
    }
}

#[test]
fn registers_and_lds_limit_the_waves() {
    for (chip, wave, vgprs, lds, invocations, waves) in [
        (Chip::Gfx1100, Wave::W32, 96, 0, 64, 16),
        (Chip::Gfx1100, Wave::W32, 97, 0, 64, 12),
        (Chip::Gfx1100, Wave::W32, 256, 0, 64, 5),
        (Chip::Gfx1100, Wave::W64, 49, 0, 64, 12),
        (Chip::Gfx1102, Wave::W32, 65, 0, 64, 12),
        (Chip::Gfx1100, Wave::W32, 8, 32 << 10, 256, 8),
        (Chip::Gfx1100, Wave::W32, 97, 0, 1024, 8),
    ] {
        assert_eq!(chip.waves_per_simd(wave, vgprs, lds, invocations), waves);
        assert!(chip.vgprs_for(wave, waves) >= vgprs);
    }
}
