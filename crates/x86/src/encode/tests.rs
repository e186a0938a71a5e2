//! Checks every encoding against iced-x86's decoder.

use iced_x86::{Decoder, DecoderOptions, Formatter, Instruction, IntelFormatter, MemorySizeOptions, OpKind};

use super::table::{self, Encoding, Form, Memory, Order};
use super::*;

fn decode(write: impl FnOnce(&mut Assembler)) -> Instruction {
    let mut asm = Assembler::default();
    write(&mut asm);
    let length = asm.position() as usize;
    let instruction = Decoder::new(64, &asm.finish(&[]), DecoderOptions::NONE).decode();
    assert!(instruction.is_invalid() || instruction.len() == length, "{} has bytes left over", text(&instruction));
    instruction
}

fn text(instruction: &Instruction) -> String {
    let mut formatter = IntelFormatter::new();
    formatter.options_mut().set_memory_size_options(MemorySizeOptions::Always);
    formatter.options_mut().set_show_branch_size(false);
    formatter.options_mut().set_branch_leading_zeros(false);
    formatter.options_mut().set_number_base(iced_x86::NumberBase::Decimal);
    let mut text = String::new();
    formatter.format(instruction, &mut text);
    text
}

const DISPLACEMENTS: [i32; 9] = [0, 1, 4, -8, 16, 64, 127 * 64, 128 * 64, -100_000];

/// Rows whose meaning includes an immediate byte.
fn immediate(encoding: &Encoding) -> Option<u8> {
    let in_first_map = encoding.map == 1 && matches!(encoding.opcode, 0x70..=0x72 | 0xc2 | 0xc6);
    (encoding.map == 3 || in_first_map).then_some(0x11)
}

/// Encodes a row with these registers, and says whether the decoder knows it. If so, it must find the same operands.
fn round_trips(encoding: &Encoding, evex: bool, size: Size, [reg, vvvv]: [u8; 2], rm: Rm, broadcast: bool) -> bool {
    let is_indexed = encoding.map == 2 && matches!(encoding.opcode, 0x92 | 0xa2);
    let (reg, vvvv, expected) = match encoding.form {
        Form::Digit(digit) => (digit, vvvv, vec![vvvv]),
        Form::Unary if is_indexed && !evex => (reg, vvvv, vec![reg, vvvv]),
        Form::Store if encoding.name == "vmaskmovps" => (reg, vvvv, vec![vvvv, reg]),
        Form::Unary | Form::Store => (reg, 0, vec![reg]),
        Form::Binary if encoding.map == 2 && encoding.opcode == 0xf7 => (reg, vvvv, vec![reg, vvvv]),
        Form::Ternary => (reg, vvvv, vec![reg, vvvv, 1]),
        Form::Binary | Form::Accumulate => (reg, vvvv, vec![reg, vvvv]),
    };
    let mask = u8::from(is_indexed && evex) * 5;
    let fields = Fields { immediate: immediate(encoding), mask, broadcast, ..Fields::new(size, reg, vvvv, rm) };
    let decoded = decode(|asm| if evex { asm.evex(encoding, fields) } else { asm.vex(encoding, fields) });
    if decoded.is_invalid() {
        return false;
    }
    let context = format!("{encoding:?} {fields:?} is {}", text(&decoded));
    let name = match encoding.name {
        name @ ("vpand" | "vpandn" | "vpor" | "vpxor") if evex => format!("{name}d"),
        name if evex => name.replace("round", "rndscale").replace("f128", "f32x4"),
        name => name.to_owned(),
    };
    assert_eq!(format!("{:?}", decoded.mnemonic()).to_lowercase(), name, "{context}");
    let operands = (0..decoded.op_count()).filter(|&operand| decoded.op_kind(operand) == OpKind::Register);
    let mut found: Vec<u8> = operands.map(|operand| decoded.op_register(operand).number() as u8).collect();
    match rm {
        Rm::Reg(rm) => {
            let position = match encoding.form {
                Form::Store => 0,
                Form::Binary if encoding.map == 2 && encoding.opcode == 0xf7 => 1,
                Form::Ternary => 2,
                _ => found.len() - 1,
            };
            assert_eq!(found.remove(position), rm, "{context}");
        }
        Rm::Mem(mem) => {
            assert_eq!(decoded.memory_base().number() as u8, mem.base, "{context}");
            assert_eq!(decoded.memory_displacement64() as i32, mem.displacement, "{context}");
            assert_eq!(decoded.memory_index().number() as u8, mem.index.map_or(0, |(index, _)| index), "{context}");
            let bytes = match encoding.memory {
                _ if broadcast => encoding.element.into(),
                Memory::Fraction(divisor) => size.bytes() / u32::from(divisor),
                Memory::Bytes(bytes) => bytes.into(),
                Memory::None => unreachable!(),
            };
            assert_eq!((decoded.memory_size().size() as u32, decoded.is_broadcast()), (bytes, broadcast), "{context}");
        }
    }
    assert_eq!(found, expected, "{context}");
    true
}

#[test]
fn every_row_decodes_to_its_name_and_operands() {
    for encoding in table::ALL {
        for evex in [false, true].into_iter().filter(|&evex| if evex { encoding.evex } else { encoding.vex }) {
            // Only the first eight numbers name a register in every file.
            let is_mask = encoding.name.starts_with('k');
            let gives_mask = evex && (encoding.name.contains("cmp") || encoding.name == "vptestmd");
            let takes_general = ["vmovd", "vmovq", "vpbroadcastd"].contains(&encoding.name);
            let limit = |is_small| match (is_small, evex) {
                (true, _) => 8,
                (_, true) => 32,
                _ => 16,
            };
            let rm_limit = if takes_general { 16 } else { limit(is_mask || encoding.name == "vpmovm2d") };
            let (mut sizes, mut decoded) = (0, 0);
            for size in [Size::Xmm, Size::Ymm, Size::Zmm].into_iter().take(2 + usize::from(evex)) {
                let before = decoded;
                for step in 0..32u8 {
                    let regs = [step % limit(is_mask || gives_mask), (step + 5) % limit(is_mask)];
                    let displacement = DISPLACEMENTS[usize::from(step) % DISPLACEMENTS.len()];
                    let is_gather = encoding.name.ends_with("erdps");
                    let index = if is_gather { (step + 11) % limit(false) } else { 9 };
                    let mem = Mem::at(step % 16, displacement);
                    let mem = if is_gather || step > 15 { mem.indexed(index, 4) } else { mem };
                    let has_memory = encoding.memory != Memory::None;
                    let in_register = round_trips(encoding, evex, size, regs, Rm::Reg((step + 11) % rm_limit), false);
                    let in_memory = has_memory && round_trips(encoding, evex, size, regs, mem.into(), false);
                    if evex && in_memory && encoding.element > 0 {
                        assert!(round_trips(encoding, evex, size, regs, mem.into(), true), "{encoding:?} broadcasts");
                    }
                    assert!(in_memory || !has_memory || !in_register, "{encoding:?} takes memory");
                    decoded += u32::from(in_register || in_memory);
                }
                sizes += u32::from(decoded > before);
            }
            assert!(sizes > 0 && decoded == sizes * 32, "{encoding:?} decodes for {decoded} sets of registers");
        }
    }
}

#[test]
fn the_fused_forms_are_the_ones_asked_for() {
    for (order, digits) in [(Order::RegTimesRm, 132), (Order::RegTimesVvvv, 213), (Order::VvvvTimesRm, 231)] {
        for flags in 0..8 {
            let [double, negate_product, negate_addend] = [1, 2, 4].map(|bit| flags & bit != 0);
            let pick = |flag, no, yes| if flag { yes } else { no };
            let (sign, addend) = (pick(negate_product, "", "n"), pick(negate_addend, "add", "sub"));
            let expected = format!("vf{sign}m{addend}{digits}p{} ymm1,ymm2,ymm3", pick(double, "s", "d"));
            let (encoding, fields) = (
                table::fused(
                    if double { table::Precision::Double } else { table::Precision::Single },
                    order,
                    table::Negated { product: negate_product, addend: negate_addend },
                ),
                Fields::new(Size::Ymm, 1, 2, 3),
            );
            assert_eq!(text(&decode(|asm| asm.vex(&encoding, fields))), expected);
            assert_eq!(text(&decode(|asm| asm.evex(&encoding, fields))), expected);
        }
    }
}

#[test]
fn masks_and_zeroing_are_encoded() {
    let fields = Fields { mask: 7, zeroing: true, ..Fields::new(Size::Zmm, 17, 30, 9) };
    assert_eq!(text(&decode(|asm| asm.evex(table::ADDPS, fields))), "vaddps zmm17{k7}{z},zmm30,zmm9");
}

#[test]
fn scalar_instructions_decode_as_meant() {
    use Bits::{B8, B16, B32, B64};
    type Case = (fn(&mut Assembler), &'static str);
    const MEM: Mem = Mem::at(13, 0).indexed(12, 8);
    let cases: &[Case] = &[
        (|a| a.mov(B8, 9, RSI), "movzx r9d,sil"),
        (|a| a.mov(B16, RAX, MEM), "movzx eax,word ptr [r13+r12*8]"),
        (|a| a.mov(B32, RAX, Mem::at(RSP, 8)), "mov eax,dword ptr [rsp+8]"),
        (|a| a.mov(B64, R15, Mem::at(12, 0)), "mov r15,qword ptr [r12]"),
        (|a| a.movsx(B8, RCX, MEM), "movsx ecx,byte ptr [r13+r12*8]"),
        (|a| a.movsx(B16, RCX, MEM), "movsx ecx,word ptr [r13+r12*8]"),
        (|a| a.movsx(B32, R8, RBP), "movsxd r8,ebp"),
        (|a| a.store(B8, Mem::at(RBP, 0), RDI), "mov byte ptr [rbp],dil"),
        (|a| a.store(B16, Mem::at(RAX, -128), R9), "mov word ptr [rax-128],r9w"),
        (|a| a.store(B64, Mem::at(RAX, 128), R9), "mov qword ptr [rax+128],r9"),
        (|a| a.mov_immediate(RDI, 7), "mov edi,7"),
        (|a| a.mov_immediate(R14, 7), "mov r14d,7"),
        (|a| a.mov_immediate(MEM, 7), "mov dword ptr [r13+r12*8],7"),
        (|a| a.lea(B32, RDX, MEM), "lea edx,[r13+r12*8]"),
        (|a| a.lea(B64, R9, Mem::pool(8)), "lea r9,[72]"),
        (|a| a.alu(Alu::Add, B64, R8, RCX), "add r8,rcx"),
        (|a| a.alu(Alu::Or, B32, RAX, R9), "or eax,r9d"),
        (|a| a.alu(Alu::Cmp, B32, RAX, MEM), "cmp eax,dword ptr [r13+r12*8]"),
        (|a| a.alu_to_memory(Alu::Xor, B64, MEM, RAX), "xor qword ptr [r13+r12*8],rax"),
        (|a| a.alu_immediate(Alu::And, B32, R9, 127), "and r9d,127"),
        (|a| a.alu_immediate(Alu::Sub, B64, R9, 128), "sub r9,128"),
        (|a| a.alu_immediate(Alu::Cmp, B32, Mem::pool(4), 1000), "cmp dword ptr [68],1000"),
        (|a| a.test(B32, RAX, R9), "test r9d,eax"),
        (|a| a.imul(B64, R8, RAX), "imul r8,rax"),
        (|a| a.imul_immediate(RCX, R9, 3), "imul ecx,r9d,3"),
        (|a| a.imul_immediate(RCX, R9, 300), "imul ecx,r9d,300"),
        (|a| a.unary(Unary::Neg, B32, R8), "neg r8d"),
        (|a| a.unary(Unary::Div, B32, RCX), "div ecx"),
        (|a| a.unary(Unary::Idiv, B32, RCX), "idiv ecx"),
        (|a| a.cdq(), "cdq"),
        (|a| a.shift(Shift::Rol, B32, R8, 3), "rol r8d,3"),
        (|a| a.shift(Shift::Shl, B64, RAX, 32), "shl rax,32"),
        (|a| a.shift(Shift::Shr, B32, RAX, 2), "shr eax,2"),
        (|a| a.shift(Shift::Sar, B32, RAX, 2), "sar eax,2"),
        (|a| a.cmov(Condition::LESS.mirrored(), B32, R8, RAX), "cmovg r8d,eax"),
        (|a| a.cmov(Condition::LESS_OR_EQUAL.mirrored(), B32, R8, RAX), "cmovge r8d,eax"),
        (|a| a.set(Condition::BELOW.mirrored(), RSI), "seta sil"),
        (|a| a.set(Condition::BELOW_OR_EQUAL.mirrored(), RAX), "setae al"),
        (|a| a.set(Condition::EQUAL.mirrored().negated(), RAX), "setne al"),
        (|a| a.tzcnt(B64, R8, RAX), "tzcnt r8,rax"),
        (|a| a.lzcnt(B32, RAX, R8), "lzcnt eax,r8d"),
        (|a| a.xchg(B32, MEM, RAX), "xchg dword ptr [r13+r12*8],eax"),
        (|a| a.cmpxchg(B64, MEM, R9), "cmpxchg qword ptr [r13+r12*8],r9"),
        (|a| a.cmpxchg(B16, MEM, R9), "cmpxchg word ptr [r13+r12*8],r9w"),
        (|a| a.cmpxchg(B8, MEM, R9), "cmpxchg byte ptr [r13+r12*8],r9b"),
        (
            |a| {
                a.lock();
                a.xadd(B32, MEM, RAX);
            },
            "lock xadd dword ptr [r13+r12*8],eax",
        ),
        (|a| a.prefetch(Mem::at(R15, 4)), "prefetcht1 byte ptr [r15+4]"),
        (|a| a.ldmxcsr(Mem::at(R15, 4)), "ldmxcsr dword ptr [r15+4]"),
        (|a| a.stmxcsr(Mem::at(R15, 0)), "stmxcsr dword ptr [r15]"),
        (|a| a.begin_procedure(&[RBX]), "push rbx"),
        (|a| a.begin_procedure(&[R14]), "push r14"),
        (|a| a.ret(), "ret"),
        (|a| a.jump_through(Mem::at(R14, 0)), "jmp qword ptr [r14]"),
        (|a| a.vzeroupper(), "vzeroupper"),
    ];
    for (write, expected) in cases {
        assert_eq!(text(&decode(write)), *expected);
    }
}

#[test]
fn branches_reach_their_labels_across_padding() {
    let mut asm = Assembler::default();
    let (start, end) = (asm.here(), asm.label());
    asm.jump_if(Condition::BELOW, start);
    asm.jump(end);
    asm.lea_label(R9, end);
    asm.align(256);
    asm.call(start);
    asm.jump_if(Condition::LESS, start);
    asm.bind(end);
    let bytes = asm.finish(&[]);
    let decoded = Decoder::new(64, &bytes, DecoderOptions::NONE).into_iter().map(|instruction| text(&instruction));
    let decoded: Vec<String> = decoded.filter(|text| !text.starts_with("nop") && text != "xchg ax,ax").collect();
    assert_eq!(decoded, ["jb 0", "jmp 267", "lea r9,[267]", "call 0", "jl 0"]);
}
