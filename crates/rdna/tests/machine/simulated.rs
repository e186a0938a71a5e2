//! Waits, hazard fixes and scheduling, as the simulator judges them.

use wavesmith_generate::Random;
use wavesmith_rdna::machine::Operand::{Constant, Sgpr, Vgpr};
use wavesmith_rdna::machine::*;
use wavesmith_rdna_sim::{self as sim, Buffers, CodeObject, Dispatch, ErrorKind};

use crate::{CHIPS, bare, block, kernel_for, load, read, store, vector};

/// A row has a word for each invocation. The first row of the buffer is never written.
const ROW: i32 = 256;
const ROWS: i32 = 16;

/// Runs one workgroup, which starts with the buffer's address in `s[0:1]` and its offset in a row in `v0`.
fn simulate(mut blocks: Vec<Block>, chip: Chip, wave: Wave, omit: Fixes) -> Result<Vec<u32>, sim::Error> {
    let prologue = [
        Inst::new(Op::SLoadB64, &[Sgpr(0)], &[Sgpr(0)]),
        Inst::new(Op::VLshlrevB32, &[Vgpr(0)], &[Constant(2), Vgpr(0)]),
    ];
    blocks[0].insts.splice(..0, prologue);
    let arguments = vec![Argument { name: None, kind: ArgumentKind::Buffer, offset: 0, size: 8 }];
    let kernel = Kernel { arguments, argument_bytes: 8, lds_bytes: (ROWS * ROW) as u32, ..kernel_for(chip, wave) };
    let object = CodeObject::load(&crate::finish(blocks, &kernel, &Options { listing: false, omit }).unwrap().object)?;
    let mut memory = Buffers::default();
    let buffer = memory.add((0..ROWS * ROW / 4).flat_map(|index| (0.5 + index as f32 / 99.0).to_le_bytes()).collect());
    object.kernels()[0].dispatch(&Dispatch::new([1; 3], kernel.workgroup_size, &buffer.to_le_bytes()), &mut memory)?;
    Ok(memory.bytes(buffer).as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect())
}

fn needing(fix: Fixes, generation: &Generation) -> (Vec<Inst>, ErrorKind) {
    let [barrier, acquire] =
        [generation.barrier, generation.workgroup_acquire].map(|ops| Vec::from_iter(ops.iter().copied().map(bare)));
    let lds_store = Inst::new(Op::DsStoreB32, &[], &[Vgpr(0), Vgpr(0)]);
    let lds_load = vector(Op::DsLoadB32, 1, &[0]);
    // The last invocation's word, which in wave32 is another wave's.
    let last = Inst::new(Op::VMovB32, &[Vgpr(2)], &[Constant(252)]);
    let copy = |to, from| Inst::new(Op::SMovB64, &[to], &[from]);
    let set = |mask| copy(mask, Constant(1));
    let select = |mask| Inst::new(Op::VCndmaskB32, &[Vgpr(1)], &[Vgpr(0), Vgpr(0), mask]);
    match fix {
        Fixes::VECTOR_LOAD => (vec![load(1, 0), read(1)], ErrorKind::Wait),
        Fixes::SCALAR_LOAD => (vec![store(0)], ErrorKind::Wait),
        Fixes::LDS_LOAD => (vec![lds_store, lds_load, read(1)], ErrorKind::Wait),
        Fixes::LDS_FENCE => (
            [vec![last, lds_store, bare(Op::WaitLds)], barrier, vec![vector(Op::DsLoadB32, 1, &[2])]].concat(),
            ErrorKind::Wait,
        ),
        Fixes::MEMORY_FENCE => {
            ([vec![last, store(0), bare(Op::WaitMemory)], barrier, acquire, vec![load(1, 2)]].concat(), ErrorKind::Wait)
        }
        Fixes::TRANSCENDENTAL_USE => (vec![vector(Op::VRcpF32, 1, &[0]), read(1)], ErrorKind::Hazard),
        Fixes::PARTIAL_FORWARDING => {
            let exec = copy(Operand::EXEC, Constant(15));
            (vec![last, exec, vector(Op::VNotB32, 1, &[0]), vector(Op::VOrB32, 3, &[1, 2])], ErrorKind::Hazard)
        }
        Fixes::MASK_WRITE => {
            (vec![set(Sgpr(4)), select(Sgpr(4)), set(Sgpr(4)), copy(Sgpr(6), Sgpr(4))], ErrorKind::Hazard)
        }
        Fixes::DEALLOCATION_NOP => (vec![vector(Op::VNotB32, 100, &[0]), store(100)], ErrorKind::Hazard),
        Fixes::LOAD_OVERWRITE => (vec![load(1, 0), load(1, 0).with_offset(ROW), read(1)], ErrorKind::Wait),
        Fixes::SCALAR_WRITE => (vec![set(Sgpr(4)), select(Sgpr(4)), set(Sgpr(4)), select(Sgpr(4))], ErrorKind::Hazard),
        Fixes::VECTOR_SGPR_WRITE | Fixes::VECTOR_VCC_WRITE => {
            let mask = if fix == Fixes::VECTOR_VCC_WRITE { Operand::VCC } else { Sgpr(4) };
            let compare = Inst::new(Op::VCmpEqU32, &[mask], &[Vgpr(0), Vgpr(0)]);
            (vec![compare, select(mask), compare, select(mask)], ErrorKind::Hazard)
        }
        _ => panic!("no code needs {fix:?}"),
    }
}

#[test]
fn the_absence_of_each_fix_is_caught() {
    for (chip, fix) in CHIPS.into_iter().flat_map(|chip| chip.generation().fixes.iter().map(move |fix| (chip, fix))) {
        let wave = if (Fixes::PARTIAL_FORWARDING | Fixes::MASK_WRITE).contains(fix) { Wave::W64 } else { Wave::W32 };
        let (insts, kind) = needing(fix, chip.generation());
        let run = |omit| simulate(vec![block(&insts, Exit::End)], chip, wave, omit).map(drop);
        run(Fixes::empty()).unwrap_or_else(|error| panic!("{chip:?} with {fix:?}: {error}"));
        assert_eq!(run(fix).map_err(|error| error.kind), Err(kind), "{chip:?} without {fix:?}");
    }
}

#[test]
fn an_access_with_no_lane_on_ends_no_hazard() {
    let lanes = |mask| Inst::new(Op::SMovB64, &[Operand::EXEC], &[Constant(mask)]);
    for access in [store(0), Inst::new(Op::DsStoreB32, &[], &[Vgpr(0), Vgpr(0)])] {
        for (fix, first) in [(Fixes::TRANSCENDENTAL_USE, Op::VRcpF32), (Fixes::PARTIAL_FORWARDING, Op::VNotB32)] {
            let (second, both) = (vector(Op::VNotB32, 2, &[0]), vector(Op::VOrB32, 3, &[1, 2]));
            let last = if fix == Fixes::PARTIAL_FORWARDING { both } else { read(1) };
            let insts = [vector(first, 1, &[0]), lanes(0), access, lanes(15), second, last];
            let run = |omit| simulate(vec![block(&insts, Exit::End)], Chip::Gfx1100, Wave::W64, omit).map(drop);
            run(Fixes::empty()).unwrap_or_else(|error| panic!("with {fix:?}: {error}"));
            assert_eq!(run(fix).map_err(|error| error.kind), Err(ErrorKind::Hazard), "without {fix:?}");
        }
    }
}

/// Floats are in `v1` to `v6` and integers in `v7` to `v12`, and each kind has a row of memory, so that a NaN's bits,
/// which may depend on the order of operands, never reach an integer.
fn random_insts(random: &mut Random, wave: Wave, insts: &mut Vec<Inst>) {
    use Op::*;
    let is_float = !random.one_in(3);
    let [result, a, b, c] = [(); 4].map(|()| Vgpr(random.below(6) as u8 + if is_float { 1 } else { 7 }));
    let row = if is_float { ROW } else { 2 * ROW };
    let scalar = Sgpr(4 + random.below(2) as u8);
    let any = random.pick(&[c, c, c, scalar, Constant(0x3f00_0000), Constant(0x3f40_0000)]);
    let mut inputs = [a, b, random.pick(&[c, result])];
    inputs[random.below(3) as usize] = any;
    let mask = random.pick(&[Operand::VCC, Operand::VCC, Sgpr(8)]);
    let [not, or] = if wave == Wave::W32 { [SNotB32, SOrB32] } else { [SNotB64, SOrB64] };
    let mut push = |op: Op, results: &[Operand], inputs: &[Operand], offset| {
        insts.push(Inst::new(op, results, &inputs[..inputs.len().min(op.inputs().len())]).with_offset(offset));
    };
    match random.below(28) {
        0 | 1 => push(GlobalLoadB32, &[result], &[Vgpr(0), Sgpr(0)], random.pick(&[0, row])),
        2 => {
            push(VAndB32, &[Vgpr(13)], &[Constant(60), Vgpr(7 + random.below(6) as u8)], 0);
            push(GlobalLoadB32, &[result], &[Vgpr(13), Sgpr(0)], 0);
        }
        3 => push(GlobalStoreB32, &[], &[Vgpr(0), Sgpr(0), a], row),
        4 | 5 => push(DsLoadB32, &[result], &[Vgpr(0)], row),
        6 => push(DsStoreB32, &[], &[Vgpr(0), a], row),
        7 => push(SLoadB32, &[scalar], &[Sgpr(0)], 4 * random.below(64) as i32),
        8 => push(if is_float { VCmpLtF32 } else { VCmpLeU32 }, &[mask], &inputs, 0),
        9 | 10 => push(VCndmaskB32, &[result], &[inputs[0], inputs[1], mask], 0),
        11 => push(not, &[mask], &[mask], 0),
        12 => push(or, &[Operand::EXEC], &[mask, Constant(random.pick(&[1, !0]))], 0),
        _ if is_float => {
            let ops = [VFmaF32, VFmaF32, VAddF32, VSubF32, VMulF32, VMinF32, VMovB32, VRcpF32];
            push(random.pick(&ops), &[result], &inputs, 0);
        }
        _ => {
            push(random.pick(&[VAddNcU32, VAddNcU32, VSubNcU32, VLshlrevB32, VAndB32, VXorB32]), &[result], &inputs, 0)
        }
    }
}

/// Eight blocks that skip forward at random, in two nested loops.
fn random_blocks(random: &mut Random, wave: Wave) -> Vec<Block> {
    let set = |register, value| Inst::new(Op::SMovB32, &[Sgpr(register)], &[Constant(value)]);
    let mut start: Vec<_> = [4, 5, 8, 9, 106, 107, 10].map(|register| set(register, 0x3f35_5555)).into();
    start.extend((1..=12).map(|register| load(register, 0).with_offset(i32::from(register) * ROW)));
    start.extend([1, 2].map(|row| Inst::new(Op::DsStoreB32, &[], &[Vgpr(0), Vgpr(1)]).with_offset(row * ROW)));
    let mut blocks = vec![block(&start, Exit::Jump(1))];
    for index in 1..=8 {
        let mut insts = Vec::new();
        (0..random.below(16)).for_each(|_| random_insts(random, wave, &mut insts));
        // A counter that every block advances decides the branches.
        insts.push(Inst::new(Op::SAddU32, &[Sgpr(10)], &[Sgpr(10), Constant(1)]));
        let (test, bound, target) = match index {
            5 => (Op::SCmpLtU32, 0x3f35_5555 + 9, 3),
            8 => (Op::SCmpLtU32, 0x3f35_5555 + 24, 1),
            _ => (Op::SBitcmp1B32, random.below(2).into(), (index + 1 + random.below(3)).min(8)),
        };
        insts.push(Inst::new(test, &[], &[Sgpr(10), Constant(bound)]));
        blocks.push(block(&insts, Exit::Branch(Condition::SccSet, target, index + 1)));
    }
    let mut end =
        vec![Inst::new(if wave == Wave::W32 { Op::SMovB32 } else { Op::SMovB64 }, &[Operand::EXEC], &[Constant(!0)])];
    end.extend((1..=12).map(|register| store(register).with_offset((2 + i32::from(register)) * ROW)));
    blocks.push(block(&end, Exit::End));
    blocks
}

#[test]
fn random_code_is_accepted_and_scheduling_keeps_its_results() {
    for seed in 0..240 {
        let chip = CHIPS[seed as usize % CHIPS.len()];
        let wave = if seed % 2 == 0 { Wave::W32 } else { Wave::W64 };
        let blocks = random_blocks(&mut Random(seed), wave);
        // Nothing is moved or paired across a fence.
        let mut pinned = blocks.clone();
        for block in &mut pinned {
            block.insts = block.insts.iter().flat_map(|&inst| [inst, bare(Op::WaitLds)]).collect();
        }
        let [scheduled, in_order] = [blocks, pinned].map(|blocks| {
            let words =
                simulate(blocks, chip, wave, Fixes::empty()).unwrap_or_else(|error| panic!("seed {seed}: {error}"));
            words.into_iter().map(|word| if f32::from_bits(word).is_nan() { !0 } else { word }).collect::<Vec<_>>()
        });
        assert!(scheduled == in_order, "seed {seed}");
    }
}
