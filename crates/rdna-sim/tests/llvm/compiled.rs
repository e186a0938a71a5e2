//! Runs the OpenCL kernels as clang compiled them.

use crate::{arithmetic, cooperation, link, tool};
use std::collections::BTreeMap;
use std::sync::LazyLock;
use wavesmith_rdna_sim::{Buffers, CodeObject, Dispatch, Error};

pub const INVOCATIONS: usize = 256;
const RESULTS: usize = 32;

/// Three inputs for each invocation: edge cases of each type, then random bits.
pub static INPUTS: LazyLock<[[u64; INVOCATIONS]; 3]> = LazyLock::new(|| {
    let halves = [0, 1, 0x3ff, 0x3c00, 0x7bff, 0x7c00, 0x7e00, 0x8000, 0xc100, 0xffff];
    let singles = [0.0, -0.0, 1.0, -2.5, 0.5, 3e38, -1e38, 1e-38, 3e-42, 1e-30, 16777215.0, f32::INFINITY, f32::NAN];
    let doubles = [0.0, -0.0, 1.0, -2.5, 3.0, 1.7e308, -9e307, 3e-308, 7e-320, 1e-300, 4e15, f64::INFINITY, f64::NAN];
    let mut state = 1u64;
    let mut random = move || {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        state ^ state >> 32
    };
    [(); 3].map(|()| {
        std::array::from_fn(|id| match (id / 32, random() as usize) {
            (0, pick) => halves[pick % halves.len()],
            (1 | 2, pick) => singles[pick % singles.len()].to_bits().into(),
            (3 | 4, pick) => doubles[pick % doubles.len()].to_bits(),
            (5, pick) => (random() as i64 >> (pick % 64)) as u64,
            _ => random(),
        })
    })
});

/// One invocation's place in the dispatch.
#[derive(Clone, Copy)]
pub struct Invocation {
    pub id: usize,
    pub wave_size: usize,
}

pub type Expect = fn(Invocation) -> Vec<u64>;

pub struct Build {
    pub processor: u32,
    pub wave_size: usize,
    pub bytes: Vec<u8>,
    pub listing: String,
}

/// A chip of each generation, in both wave sizes.
pub static BUILDS: LazyLock<Vec<Build>> = LazyLock::new(|| {
    [1100, 1151, 1201].into_iter().flat_map(|chip| [32, 64].map(|size| compile(chip, size))).collect()
});

fn compile(processor: u32, wave_size: usize) -> Build {
    let directory = tempfile::tempdir().unwrap();
    let sources = [
        include_str!("kernels/common.cl"),
        include_str!("kernels/arithmetic.cl"),
        include_str!("kernels/cooperation.cl"),
    ];
    std::fs::write(directory.path().join("kernel.cl"), sources.concat()).unwrap();
    let wave = if wave_size == 64 { "-mwavefrontsize64" } else { "" };
    let target = format!("-target amdgcn-amd-amdhsa -mcpu=gfx{processor} -mcode-object-version=5 -nogpulib");
    let language = "-cl-std=CL2.0 -cl-fp32-correctly-rounded-divide-sqrt -fno-strict-aliasing";
    tool(directory.path(), &format!("clang-22 {language} {target} {wave} -O3 -w -c kernel.cl"));
    let bytes = link(directory.path());
    Build { processor, wave_size, bytes, listing: tool(directory.path(), "llvm-objdump-22 -d kernel.hsaco") }
}

pub fn run(object: &CodeObject, name: &str, seed: u64) -> Result<Vec<u64>, Error> {
    let mut memory = Buffers::default();
    let inputs = INPUTS.as_flattened().iter().flat_map(|input| input.to_le_bytes()).collect();
    let addresses = [vec![0; INVOCATIONS * RESULTS * 8], inputs, vec![0; 2048]].map(|bytes| memory.add(bytes));
    let kernarg = addresses.map(u64::to_le_bytes);
    let mut dispatch = Dispatch::new([2, 1, 1], [128, 1, 1], kernarg.as_flattened());
    (dispatch.seed, dispatch.step_limit) = (seed, 10_000_000);
    object.kernel(name).unwrap().dispatch(&dispatch, &mut memory)?;
    Ok(memory.bytes(addresses[0]).as_chunks().0.iter().map(|&bytes| u64::from_le_bytes(bytes)).collect())
}

#[test]
#[ignore = "needs clang-22, ld.lld-22 and llvm-objdump-22"]
fn kernels_give_the_results_computed_here() {
    let expected: BTreeMap<_, _> = arithmetic::KERNELS.iter().chain(cooperation::KERNELS).copied().collect();
    let mut failures = Vec::new();
    for &Build { processor, wave_size, ref bytes, .. } in &*BUILDS {
        let object = CodeObject::load(bytes).unwrap();
        assert!(expected.keys().all(|name| object.kernel(name).is_some()));
        for (seed, kernel) in (0..).zip(object.kernels()) {
            let expect = expected[kernel.name.trim_end_matches("_uniform")];
            let failure = match run(&object, &kernel.name, seed) {
                Err(error) => Some(error.to_string()),
                Ok(results) => results.chunks(RESULTS).enumerate().find_map(|(id, got)| {
                    let mut want = expect(Invocation { id, wave_size });
                    want.resize(RESULTS, 0);
                    let wrong = (0..RESULTS).find(|&index| got[index] != want[index])?;
                    let inputs = INPUTS.each_ref().map(|input| input[id]);
                    Some(format!("result {wrong} of {id} is {:x}, not {:x}, for {inputs:x?}", got[wrong], want[wrong]))
                }),
            };
            failures.extend(
                failure.map(|failure| format!("{} on gfx{processor} in wave{wave_size}: {failure}", kernel.name)),
            );
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
#[ignore = "needs clang-22, ld.lld-22 and llvm-objdump-22"]
fn synchronised_kernels_give_the_same_results_in_any_order() {
    for build in BUILDS.iter().filter(|build| build.wave_size == 32) {
        let object = CodeObject::load(&build.bytes).unwrap();
        for name in ["reduction", "lds_atomics", "global_atomics", "global_exchange"] {
            let first = run(&object, name, 0).unwrap();
            assert!((1..8).all(|seed| run(&object, name, seed).unwrap() == first), "{name} on gfx{}", build.processor);
        }
    }
}
