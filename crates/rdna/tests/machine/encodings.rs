//! Every operation in every encoding, and every kind of kernel, against LLVM's assembler.

use wavesmith_generate::Random;
use wavesmith_rdna::machine::*;

use crate::{CHIPS, block, build, kernel, kernel_for};

fn check(blocks: Vec<Block>, kernel: &Kernel) -> String {
    let output = build(blocks, kernel).unwrap();
    let listing = output.listing.unwrap();
    wavesmith_llvm_check::check(&output.object, &listing, kernel.chip.name(), kernel.wave.lanes());
    listing
}

fn constant(random: &mut Random, ty: Type) -> Operand {
    let choices: &[u64] = match ty {
        Type::B16 | Type::F16 => &[0, 64, 65, 0xfff0, 0x3c00, 0xc400, 0x3118, 0x8000],
        Type::B64 | Type::F64 => &[0, 64, 65, !15, 0x3ff0 << 48, 0x3fc4_5f30_6dc9_c882, 0x4059 << 48, 1 << 63, 5 << 32],
        _ => &[0, 64, 65, 0x3c00, 0xffff, 0xffff_fff0, 0xffff_8000, 0x3f80_0000, 0x3e22_f983, 0x1234_5678],
    };
    Operand::Constant(random.pick(choices))
}

fn scalar(random: &mut Random, ty: Type, wave: Wave) -> Operand {
    match ty.registers(wave) {
        1 | 2 if random.one_in(if ty == Type::Mask { 2 } else { 8 }) => Operand::VCC,
        1 | 2 if random.one_in(12) => Operand::EXEC,
        1 => Operand::Sgpr(random.pick(&[0, 5, 105])),
        _ => Operand::Sgpr(random.pick(&[0, 4, 88])),
    }
}

fn operand(random: &mut Random, op: Op, ty: Type, wave: Wave, is_input: bool) -> Operand {
    let is_scalar = ty == Type::Mask || matches!(op.unit(), Unit::Scalar | Unit::ScalarMemory);
    match random.below(10) {
        0 if is_input => constant(random, ty),
        1 if is_input && is_scalar => constant(random, ty),
        2 if op.unit() != Unit::Vector || !is_input => Operand::None,
        3 | 4 => scalar(random, ty, wave),
        _ if is_scalar => scalar(random, ty, wave),
        _ => Operand::Vgpr(random.pick(&[1, 1, 6, 6, 127, 200])),
    }
}

/// An instruction that may well break a rule.
fn attempt(random: &mut Random, op: Op, chip: Chip, wave: Wave) -> Inst {
    let mut operands = |types: &[Type], is_input| -> Vec<_> {
        types.iter().map(|&ty| operand(random, op, ty, wave, is_input)).collect()
    };
    let (results, mut inputs) = (operands(op.results(), false), operands(op.inputs(), true));
    if op.format() == Format::Buffer && !inputs.is_empty() {
        inputs[1] = Operand::Sgpr(8);
    }
    let mut inst = Inst::new(op, &results, &inputs);
    if op.unit() != Unit::Vector {
        let offsets = chip.isa().offsets(op);
        inst.offset = if inputs.is_empty() { 0 } else { random.pick(&[0, *offsets.start(), *offsets.end()]) };
        inst.access = Access::from_bits_truncate(random.bits() as u8);
        return inst;
    }
    match random.below(10) {
        0 => inst.modifiers.neg = 1 << random.below(3),
        1 => inst.modifiers.abs = 1 << random.below(3),
        2 => (inst.modifiers.neg, inst.modifiers.abs) = (1, 1),
        3 => inst.modifiers.op_sel = 1 << random.below(4),
        4 if op.format() == Format::Vop3p => inst.modifiers.op_sel_hi = random.below(8) as u8,
        5 => inst.modifiers.clamp = true,
        _ => {}
    }
    if random.one_in(4) {
        use Shuffle::*;
        let shuffles = [Quad(0x1b), RowShiftRight(15), RowMirror, RowHalfMirror];
        let (shuffle, written) = (random.pick(&shuffles), random.bits() as u8);
        inst.dpp = Some(Dpp { shuffle, written, zero_missing: random.one_in(2) });
    }
    inst
}

#[test]
#[ignore = "needs LLVM 22"]
fn whatever_is_accepted_assembles_to_the_same_bytes() {
    CHIPS.into_iter().for_each(check_every_operation);
}

fn check_every_operation(chip: Chip) {
    let mut random = Random(1);
    let present = Op::ALL.iter().filter(|&&op| chip.generation().has(op));
    let given = present.clone().take_while(|&&op| op != Op::VFmacF32);
    let mut listings = String::new();
    for wave in [Wave::W32, Wave::W64] {
        let mut insts = Vec::new();
        for &op in given.clone() {
            let wanted = match op {
                Op::VFmaF32 | Op::VFmaF16 | Op::SAddI32 | Op::SMulI32 => 600,
                _ if op.format() == Format::Sopc => 100,
                _ => 40,
            };
            let attempts = (0..100 * wanted).map(|_| attempt(&mut random, op, chip, wave));
            let before = insts.len();
            insts.extend(attempts.filter(|inst| inst.check(chip, wave).is_ok()).take(wanted));
            assert!(insts.len() > before, "{op:?} is never accepted");
        }
        listings += &check(vec![block(&insts, Exit::End)], &kernel_for(chip, wave));
    }
    let used: std::collections::HashSet<_> = listings.split_whitespace().collect();
    for op in present.filter(|op| op.unit() != Unit::Control) {
        let Spelling { name, format, .. } = chip.isa().spelling(*op);
        assert!(used.contains(name), "{op:?} was not tested");
        if matches!(format, Format::Vop2 | Format::Vopc) && given.clone().any(|given| given == op) {
            assert!(used.contains(format!("{name}_e64").as_str()), "{op:?} was not tested as VOP3");
        }
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn dual_instructions_keep_the_limits_on_banks_and_scalars() {
    use Op::*;
    let mut random = Random(2);
    let ops = [
        VFmaF32,
        VFmaF32,
        VMulF32,
        VAddF32,
        VSubF32,
        VMovB32,
        VCndmaskB32,
        VMaxF32,
        VMinF32,
        VAddNcU32,
        VLshlrevB32,
        VAndB32,
    ];
    let mut insts = Vec::new();
    while insts.len() < 8000 {
        let op = random.pick(&ops);
        let result = Operand::Vgpr(random.below(16) as u8);
        let mut input = |&ty| match random.below(12) {
            _ if ty == Type::Mask => Operand::VCC,
            0 | 1 => Operand::Constant(random.pick(&[1, 1000, 2000])),
            2 | 3 => Operand::Sgpr(random.pick(&[0, 1, 106])),
            4 | 5 => result,
            _ => Operand::Vgpr(random.below(16) as u8),
        };
        let inst = Inst::new(op, &[result], &op.inputs().iter().map(&mut input).collect::<Vec<_>>());
        insts.extend(inst.check(Chip::Gfx1100, Wave::W32).is_ok().then_some(inst));
    }
    let blocks = vec![block(&insts, Exit::Branch(Condition::SccSet, 0, 1)), block(&[], Exit::End)];
    for chip in CHIPS {
        let listing = check(blocks.clone(), &kernel_for(chip, Wave::W32));
        for name in "fmac fmaak fmamk mul add sub subrev mov cndmask max min add_nc lshlrev and".split(' ') {
            assert!(listing.contains(&format!(":: v_dual_{name}_")), "{name} was not paired");
        }
        assert!(listing.contains("s_delay_alu"));
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn descriptors_and_metadata_match_for_every_chip() {
    let argument = |name: Option<&str>, kind, offset, size| Argument { name: name.map(Into::into), kind, offset, size };
    let store = Inst::new(Op::GlobalStoreB32, &[], &[Operand::Vgpr(0), Operand::Sgpr(0), Operand::Vgpr(130)]);
    for (index, &chip) in Chip::ALL.iter().enumerate() {
        for wave in [Wave::W32, Wave::W64] {
            let kernel = Kernel {
                data: Vec::new(),
                symbol: ["main", "v0", "größe", "a b"][index % 4].into(),
                chip,
                wave,
                workgroup_size: [8, 4, 2],
                lds_bytes: 1000 * index as u32,
                scratch_bytes: 40 * (index % 4) as u32,
                ids: Ids { workgroup: [true, index > 0, index > 1], last_local_axis: 2 },
                arguments: vec![
                    argument(Some("n"), ArgumentKind::Buffer, 0, 8),
                    argument(Some("a: \"b\""), ArgumentKind::Value, 8, 300),
                    argument(None, ArgumentKind::WorkgroupCount(1), 312, 4),
                ],
                argument_bytes: 316,
            };
            let listing = check(vec![block(&[store], Exit::End)], &kernel);
            assert_eq!(listing.contains("s_nop 0x0\n\ts_sendmsg"), kernel.scratch_bytes == 0);
        }
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn branches_of_every_kind_and_length_match() {
    use Condition::*;
    let long = vec![Inst::new(Op::SMovB32, &[Operand::Sgpr(0)], &[Operand::Constant(0x1234_5678)]); 20_000];
    let mut blocks: Vec<_> = [SccClear, SccSet, VccZero, VccNonzero, ExecZero, ExecNonzero]
        .into_iter()
        .zip(1..)
        .map(|(condition, next)| block(&long[..1], Exit::Branch(condition, 7, next)))
        .collect();
    blocks.extend([block(&long, Exit::Branch(SccSet, 7, 1)), block(&long[..1], Exit::End)]);
    check(blocks, &kernel(Wave::W32));
}
