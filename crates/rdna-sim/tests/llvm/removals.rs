//! Runs clang's code with one wait, invalidation or hazard fix at a time taken out.

use crate::compiled::{BUILDS, Build, run};
use crate::{arithmetic, cooperation};
use object::{Object, ObjectSection};
use std::ops::Range;
use wavesmith_rdna_sim::{CodeObject, ErrorKind, ErrorKind::*};

/// A kind of fix as the listing shows it, how the names of the kernels that need it begin, the error for leaving it
/// out, and the percentage of removals that must be caught. That is below 100 where clang waits more than it has to:
/// for loads at a release, or for a hazard that has passed or lies on a path not taken.
type Fix = (&'static str, &'static str, ErrorKind, usize);

const GFX11_FIXES: [Fix; 8] = [
    ("s_waitcnt vmcnt", "", Wait, 90),
    ("s_waitcnt lgkmcnt", "", Wait, 100),
    ("s_waitcnt_vscnt", "global_", Wait, 100),
    ("buffer_gl0_inv", "global_", Wait, 100),
    ("buffer_gl1_inv", "global_", Wait, 100),
    ("s_waitcnt_depctr depctr_sa_sdst", "", Hazard, 50),
    ("s_waitcnt_depctr depctr_va_sdst", "", Hazard, 50),
    ("s_waitcnt_depctr depctr_va_vcc", "", Hazard, 50),
];

const GFX12_FIXES: [Fix; 12] = [
    ("s_wait_loadcnt ", "", Wait, 90),
    ("s_wait_kmcnt", "", Wait, 100),
    ("s_wait_dscnt", "", Wait, 100),
    ("s_wait_loadcnt_dscnt", "", Wait, 100),
    ("s_wait_storecnt ", "global_", Wait, 100),
    ("global_inv scope:SCOPE_SE", "global_", Wait, 100),
    ("global_inv scope:SCOPE_DEV", "global_", Wait, 100),
    ("s_barrier_signal", "", Wait, 100),
    ("s_barrier_wait", "", Wait, 100),
    ("s_wait_alu depctr_sa_sdst", "", Hazard, 50),
    ("s_wait_alu depctr_va_sdst", "", Hazard, 50),
    ("s_wait_alu depctr_va_vcc", "", Hazard, 50),
];

/// Of a kind with more instances in a build, about this many, evenly spread, are removed.
const SAMPLE: usize = 40;

/// One instance of a fix.
struct Site<'a> {
    kernel: &'static str,
    line: &'a str,
    /// Its bytes in the file.
    bytes: Range<usize>,
}

fn sites(build: &Build, (fix, kernels, ..): Fix) -> Vec<Site<'_>> {
    let file = object::read::elf::ElfFile64::<object::LittleEndian>::parse(&build.bytes[..]).unwrap();
    let text = file.section_by_name(".text").unwrap();
    let mut sites = Vec::new();
    for &(kernel, _) in arithmetic::KERNELS.iter().chain(cooperation::KERNELS) {
        let (_, code) = build.listing.split_once(&format!("<{kernel}>:\n")).unwrap();
        let lines = code.lines().take_while(|line| !line.is_empty() && kernel.starts_with(kernels));
        for line in lines.filter(|line| line.trim_start().starts_with(fix)) {
            let (address, words) = line.split_once("// ").unwrap().1.split_once(": ").unwrap();
            let start = u64::from_str_radix(address, 16).unwrap() - text.address() + text.file_range().unwrap().0;
            let bytes = start as usize..start as usize + 4 * words.split_whitespace().count();
            sites.push(Site { kernel, line, bytes });
        }
    }
    sites
}

fn check_removals(processor: u32, fixes: &[Fix]) {
    const S_NOP: [u8; 4] = 0xbf80_0000u32.to_le_bytes();
    let mut failures = Vec::new();
    for &fix @ (name, _, kind, percentage) in fixes {
        let (mut caught, mut removed) = (0, 0);
        for build in BUILDS.iter().filter(|build| build.processor == processor) {
            let sites = sites(build, fix);
            for Site { kernel, line, bytes } in sites.iter().step_by(sites.len() / SAMPLE + 1) {
                let mut broken = build.bytes.clone();
                broken[bytes.clone()].as_chunks_mut().0.fill(S_NOP);
                removed += 1;
                if let Err(error) = run(&CodeObject::load(&broken).unwrap(), kernel, 0) {
                    assert_eq!(error.kind, kind, "{kernel} without {line}: {error}");
                    caught += 1;
                } else {
                    println!("{kernel} runs on gfx{processor} in wave{} without {line}", build.wave_size);
                }
            }
        }
        let tally = format!("gfx{processor}, {name}: caught {caught} of {removed}");
        println!("{tally}");
        if caught == 0 || caught * 100 < removed * percentage {
            failures.push(tally);
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
#[ignore = "needs clang-22, ld.lld-22 and llvm-objdump-22"]
fn removing_a_fix_is_caught_on_rdna3() {
    check_removals(1100, &GFX11_FIXES);
    check_removals(1100, &[("s_waitcnt_depctr depctr_va_vdst", "", Hazard, 100)]);
}

#[test]
#[ignore = "needs clang-22, ld.lld-22 and llvm-objdump-22"]
fn removing_a_fix_is_caught_on_rdna35() {
    check_removals(1151, &GFX11_FIXES);
}

#[test]
#[ignore = "needs clang-22, ld.lld-22 and llvm-objdump-22"]
fn removing_a_fix_is_caught_on_rdna4() {
    check_removals(1201, &GFX12_FIXES);
}
