//! Every opcode number of every encoding, against LLVM's disassembler and assembler.

use crate::assembly::{RDNA4, RDNA35, Setup, WAVE32};
use crate::tool;
use std::collections::BTreeMap;
use std::process::Command;
use wavesmith_rdna_sim::{Error, ErrorKind};

const S_NOP: u32 = 0xbf80_0000;

/// An instruction, padded with `s_nop`.
type Words = [u32; 3];

/// For each opcode, encodings with fewer and fewer operands, since LLVM refuses one with a field that it doesn't use.
/// Results go to `s8` or `v2`, from `s10` and `s12`, or `v4`, `v6` and `v8`. Memory is addressed by `v15`.
fn candidates(setup: Setup) -> Vec<Vec<Words>> {
    let mut all = Vec::new();
    let mut add = |opcodes: u32, shift: u32, forms: &[&[u32]]| {
        for opcode in 0..opcodes {
            let words = |form: &&[u32]| {
                [form[0] | opcode << shift, *form.get(1).unwrap_or(&S_NOP), *form.get(2).unwrap_or(&S_NOP)]
            };
            all.push(forms.iter().map(words).collect());
        }
    };
    add(96, 23, &[&[0x8008_0c0a]]); // SOP2
    add(29, 23, &[&[0xb008_8421], &[0xb07c_0000]]); // SOPK
    add(256, 8, &[&[0xbe88_000a], &[0xbe80_000a], &[0xbe88_0000]]); // SOP1
    add(128, 16, &[&[0xbf00_0c0a]]); // SOPC
    add(128, 16, &[&[S_NOP]]); // SOPP
    add(62, 25, &[&[0x0004_0d04]]); // VOP2
    add(128, 9, &[&[0x7e04_0104], &[0x7e00_0000]]); // VOP1
    add(256, 17, &[&[0x7c00_0d04]]); // VOPC
    let [three, two] = [0x0422_0d04, 0x0002_0d04];
    let vop3 = [three, two | 10 << 18, two, 0x104, 10 << 9 | 12 << 18 | 0x104, 10 << 9 | 0x104, 12 << 9 | 10, 10, 0];
    let forms: Vec<_> =
        [0xd400_0002, 0xd400_007e, 0xd400_0000].iter().flat_map(|&first| vop3.map(|second| [first, second])).collect();
    add(1024, 16, &forms.iter().map(|form| &form[..]).collect::<Vec<_>>());
    add(128, 16, &[&[0xcc00_4002, three | 3 << 27], &[0xcc00_4002, two | 3 << 27]]); // VOP3P
    add(32, 17, &[&[0xca00_0109, 0x0402_0d04], &[0xca00_0109, 0x0402_0104]]); // VOPD's second half
    let lds = [0x0206_040f, 0x0200_040f, 0x0006_040f, 0x0200_000f, 0x0000_040f].map(|second| [0xd800_0008, second]);
    add(256, 18, &lds.each_ref().map(|form| &form[..]));
    if setup.processor < 1200 {
        add(64, 18, &[&[0xf400_0202, 0xf800_0004], &[0xf400_0000, 0]]); // SMEM
        add(128, 18, &[&[0xdc02_0008, 0x0202_040f], &[0xdc02_4008, 0x0202_040f]]); // GLOBAL
        add(128, 18, &[&[0xdc01_0000, 0x02fc_040f]]); // SCRATCH
        add(128, 18, &[&[0xe000_0008, 0x7c41_020f], &[0xe000_4008, 0x7c41_020f], &[0xe000_0000, 0]]); // MUBUF
    } else {
        add(64, 13, &[&[0xf400_0202, 0xf800_0004], &[0xf400_0000, 0]]);
        add(256, 14, &[&[0xee00_0002, 0x0200_0002, 0x80f], &[0xee00_0002, 0x0210_0002, 0x80f], &[0xee00_007c, 0, 0]]);
        add(256, 14, &[&[0xed00_007c, 0x0202_0002, 0xf]]);
        add(256, 14, &[&[0xc400_007c, 0x4080_0802, 0x80f], &[0xc400_007c, 0x4090_0802, 0x80f]]);
    }
    all
}

fn target(setup: Setup) -> String {
    format!("--mcpu=gfx{} --mattr=+real-true16", setup.processor)
}

/// Each opcode's first encoding that LLVM knows, with its text; or else its first, with none.
fn disassemble(setup: Setup) -> Vec<(Words, Option<String>)> {
    let candidates = candidates(setup);
    let labelled =
        candidates.iter().flatten().enumerate().map(|(index, [a, b, c])| format!("l{index}: .long {a}, {b}, {c}\n"));
    let directory = tempfile::tempdir().unwrap();
    std::fs::write(directory.path().join("all.s"), labelled.collect::<String>()).unwrap();
    tool(directory.path(), &format!("llvm-mc-22 -triple=amdgcn {} -filetype=obj all.s -o all.o", target(setup)));
    let listing = tool(directory.path(), &format!("llvm-objdump-22 -d {} all.o", target(setup)));
    let mut texts = listing.split(">:\n").skip(1).map(|code| code.split_once("//").unwrap().0.trim());
    let choose = |forms: &Vec<Words>| {
        let decoded: Vec<_> = forms.iter().zip(texts.by_ref()).collect();
        let known = decoded.iter().find(|(_, text)| !text.starts_with(".long") && !text.contains("/*"));
        known.map_or((forms[0], None), |(words, text)| (**words, Some(text.to_string())))
    };
    candidates.iter().map(choose).collect()
}

/// The encodings of those of `lines` that the chip has, by their index. LLVM takes an older generation's names.
fn assemble(setup: Setup, lines: &[&str]) -> BTreeMap<usize, Words> {
    let directory = tempfile::tempdir().unwrap();
    let source = directory.path().join("all.s");
    std::fs::write(
        &source,
        lines.iter().enumerate().map(|(index, line)| format!("l{index}: {line}\n")).collect::<String>(),
    )
    .unwrap();
    let mut command = Command::new("llvm-mc-22");
    let output =
        command.args(["-triple=amdgcn", "-show-encoding"]).args(target(setup).split(' ')).arg(source).output().unwrap();
    let encoding = |entry: &str| {
        let (index, rest) = entry.split_once(':')?;
        let bytes = rest.split_once("encoding: [")?.1.split_once(']')?.0.split(',');
        let bytes: Vec<_> = bytes.map(|byte| u8::from_str_radix(&byte[2..], 16).unwrap()).collect();
        let word = |index| bytes.as_chunks().0.get(index).map_or(S_NOP, |&word| u32::from_le_bytes(word));
        Some((index.parse().ok()?, [0, 1, 2].map(word)))
    };
    format!("\n{}", String::from_utf8(output.stdout).unwrap()).split("\nl").filter_map(encoding).collect()
}

/// Runs an instruction on the garbage that a wave starts with, and gives all that it may have changed.
fn runner(setup: Setup) -> impl Fn(Words) -> Result<Vec<u32>, Error> {
    const MARK: [u8; 12] = [0xa5; 12];
    let directives = if setup.processor < 1200 { "ieee_mode 0" } else { "" };
    let setup = Setup { directives, workgroup_size: [32, 1, 1], buffer_bytes: 4096, ..setup };
    let bytes = setup.assemble(&format!(
        "global_store_b128 v15, v[10:13], s[2:3] offset:8; s_mov_b32 m0, 2; s_not_b32 s12, s14;
         .fill 12, 1, 0xa5; {drain}; s_waitcnt_depctr 0;
         ds_load_b64 v[6:7], v15 offset:8; scratch_load_b32 v8, off, off; v_mov_b32 v9, s8; v_mov_b32 v10, s9;
         v_mov_b32 v11, vcc_lo; v_mov_b32 v12, src_scc; v_mov_b32 v13, s2; v_lshlrev_b32 v0, 6, v0; {drain};
         .irp first, 2, 6, 10; global_store_b128 v0, v[\\first:\\first+3], s[4:5] offset:64+4*\\first; .endr",
        drain = setup.drain()
    ));
    let slot = bytes.windows(12).position(|window| window == MARK).unwrap();
    move |words| {
        let mut patched = bytes.clone();
        patched[slot..][..12].copy_from_slice(words.map(u32::to_le_bytes).as_flattened());
        setup.launch(&patched)
    }
}

#[test]
#[ignore = "needs llvm-mc-22, llvm-objdump-22 and ld.lld-22"]
fn no_opcode_runs_that_llvm_does_not_know() {
    for setup in [WAVE32, RDNA35, RDNA4] {
        let run = runner(setup);
        let unknown = disassemble(setup).into_iter().filter(|(_, text)| text.is_none()).map(|(words, _)| words);
        let is_refused = |words| run(words).is_err_and(|error| error.kind == ErrorKind::Instruction);
        let accepted: Vec<_> = unknown.filter(|&words| !is_refused(words)).collect();
        assert!(accepted.is_empty(), "gfx{}: {accepted:x?}", setup.processor);
    }
}

#[test]
#[ignore = "needs llvm-mc-22, llvm-objdump-22 and ld.lld-22"]
fn each_rdna3_instruction_does_the_same_in_its_later_forms() {
    // These see their own address, or lose their meaning.
    const DIFFERENT: [&str; 3] = ["s_getpc_b64", "s_waitcnt ", "s_barrier"];
    let (run, all) = (runner(WAVE32), disassemble(WAVE32));
    let known = all.iter().filter_map(|(words, text)| Some((text.as_deref()?, run(*words).ok()?)));
    let (lines, results): (Vec<_>, Vec<_>) =
        known.filter(|(text, _)| !DIFFERENT.iter().any(|name| text.starts_with(name))).unzip();
    // RDNA4 lacks some 80, most of them comparisons with a constant result.
    for (setup, at_least) in [(RDNA35, 1170), (RDNA4, 1090)] {
        let (run, encodings) = (runner(setup), assemble(setup, &lines));
        let differs = |(&index, &words): (&usize, &Words)| match run(words) {
            Ok(result) => (result != results[index]).then(|| format!("{}: another result", lines[index])),
            Err(error) => Some(format!("{}: {error}", lines[index])),
        };
        let failures: Vec<_> = encodings.iter().filter_map(differs).collect();
        assert!(failures.is_empty(), "gfx{}:\n{}", setup.processor, failures.join("\n"));
        assert!(encodings.len() >= at_least, "gfx{} has only {} of them", setup.processor, encodings.len());
    }
}
