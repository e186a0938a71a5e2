//! Holds machine code in executable memory, and calls it.

#![allow(unsafe_code)]

use std::cell::Cell;
use std::ops::Range;
use std::sync::OnceLock;
use std::time::Instant;

use memmap2::MmapMut;
use wavesmith_backend::CpuCode;

use crate::code_memory::{CodeMemory, see_new_code};
use crate::grid::{Chunks, Pace, rows};
use crate::process;
use crate::stop::StopFlag;
use crate::{Error, Result};

/// The wave instructions that outweigh handing work and its cache lines to another thread: a few microseconds.
const WORTH_SHARING: u64 = 1 << 15;
/// How much scratch memory one instruction clears.
const CLEARED_BYTES: u64 = 32;
const MAX_THREADS: usize = 1024;

#[cfg(target_arch = "x86_64")]
type Entry = unsafe extern "sysv64" fn(*const u64, *mut u8, u32, u32, u32, u32);
#[cfg(not(target_arch = "x86_64"))]
type Entry = unsafe extern "C" fn(*const u64, *mut u8, u32, u32, u32, u32);

thread_local! {
    static SCRATCH: Cell<Option<MmapMut>> = const { Cell::new(None) };
}

pub struct Executable {
    memory: CodeMemory,
    prepared_entry: usize,
    stop_flag_address: usize,
    scratch_bytes: usize,
    group_cost: Option<u64>,
    row_axis: usize,
    /// The fewest workgroups that are worth handing to a thread. They fill whole waves.
    smallest_chunk: u64,
    pace: Pace,
}

impl Executable {
    /// `group_cost` bounds the wave instructions that one workgroup executes, where there is a bound.
    pub fn load(code: &CpuCode, group_cost: Option<u64>) -> Result<Executable> {
        let memory = CodeMemory::new(code);
        Ok(Executable {
            memory: memory.map_err(|why| Error::System(format!("can't get executable memory: {why}")))?,
            prepared_entry: code.prepared_entry,
            stop_flag_address: code.stop_flag_address,
            scratch_bytes: code.scratch_bytes,
            group_cost,
            row_axis: code.row_axis,
            smallest_chunk: group_cost
                .map_or(1, |cost| WORTH_SHARING.div_ceil(cost.max(1)))
                .next_multiple_of(code.groups_per_wave.into()),
            pace: Pace::default(),
        })
    }

    /// Where the code is in this process.
    pub fn addresses(&self) -> Range<usize> {
        let Range { start, end } = self.memory.bytes().as_ptr_range();
        start.addr()..end.addr()
    }

    /// Bounds the wave instructions that a dispatch executes, where there is a bound.
    pub fn cost_bound(&self, groups: [u32; 3]) -> Option<u64> {
        let work =
            groups.into_iter().try_fold(self.group_cost?.max(1), |cost, count| cost.checked_mul(count.into()))?;
        work.checked_add(self.scratch_bytes as u64 / CLEARED_BYTES)
    }

    /// Runs all `total` workgroups of `groups`, on all cores if `threads` is 0, unless `stop` is raised.
    ///
    /// # Safety
    ///
    /// The processor must run the code. `arguments` must be laid out as [`CpuCode`] says, and all memory that
    /// the kernel reaches through them must allow that access until this returns.
    pub unsafe fn run(
        &self,
        arguments: &[u64],
        mut groups: [u32; 3],
        total: u64,
        threads: usize,
        stop: &StopFlag,
    ) -> Result<()> {
        groups.swap(0, self.row_axis);
        let run_groups = |indices, scratch: &mut [u8]| {
            for (xs, y, z) in rows(groups, indices).take_while(|_| !stop.is_raised()) {
                // SAFETY: the caller vouches for the arguments. The scratch memory is this thread's, aligned to a
                // page, large enough, and prepared with a flag that outlives the call.
                unsafe { self.call(arguments, scratch, xs, y, z) }
            }
        };
        let threads = match usize::try_from(total / self.smallest_chunk).unwrap_or(usize::MAX) {
            0 | 1 => 1,
            useful => useful.min(if threads == 0 { process::current().cores } else { threads }).min(MAX_THREADS),
        };
        if threads == 1 {
            return self.with_scratch(|scratch| run_groups(0..total, self.prepare(scratch, stop)));
        }
        let (chunks, start) = (Chunks::new(total, threads, self.smallest_chunk, &self.pace), Instant::now());
        let work = || {
            self.with_scratch(|scratch| {
                let mut claimed = std::iter::from_fn(|| chunks.claim()).take_while(|_| !stop.is_raised()).peekable();
                if claimed.peek().is_some() {
                    let scratch = self.prepare(scratch, stop);
                    claimed.for_each(|chunk| run_groups(chunk, scratch));
                }
            })
        };
        let refusal = OnceLock::new();
        process::current().pool.share(threads - 1, &|| {
            if let Err(why) = work() {
                refusal.get_or_init(|| why);
            }
        });
        self.pace.note(total / threads as u64, start.elapsed());
        // A thread that gets no scratch memory claims nothing, and one that gets some leaves nothing unclaimed.
        match refusal.into_inner() {
            Some(why) if chunks.claim().is_some() => Err(why),
            _ => Ok(()),
        }
    }

    /// Readies this thread: wipes out what earlier dispatches left, and tells the code where its flag is.
    fn prepare<'s>(&self, scratch: &'s mut [u8], stop: &StopFlag) -> &'s mut [u8] {
        see_new_code();
        let scratch = &mut scratch[..self.scratch_bytes];
        scratch.fill(0);
        let address = stop.0.as_ptr().expose_provenance() as u64;
        scratch[self.stop_flag_address..][..8].copy_from_slice(&address.to_le_bytes());
        scratch
    }

    fn with_scratch(&self, work: impl FnOnce(&mut MmapMut)) -> Result<()> {
        let kept = SCRATCH.try_with(Cell::take).ok().flatten();
        let mut scratch = match kept.filter(|kept| kept.len() >= self.scratch_bytes) {
            Some(kept) => kept,
            None => MmapMut::map_anon(self.scratch_bytes.max(1).next_multiple_of(1 << 16)).map_err(|why| {
                Error::System(format!("can't get {} bytes of scratch memory: {why}", self.scratch_bytes))
            })?,
        };
        work(&mut scratch);
        // A thread that is exiting keeps nothing.
        let _ = SCRATCH.try_with(|kept| kept.set(Some(scratch)));
        Ok(())
    }

    /// # Safety
    ///
    /// As for [`run`](Self::run). `scratch` must be [prepared](Self::prepare), and `xs` not empty.
    unsafe fn call(&self, arguments: &[u64], scratch: &mut [u8], xs: Range<u32>, y: u32, z: u32) {
        // SAFETY: the memory is executable, and has a function with this signature there.
        unsafe {
            let entry = std::mem::transmute::<*const u8, Entry>(self.memory.bytes().as_ptr().add(self.prepared_entry));
            entry(arguments.as_ptr(), scratch.as_mut_ptr(), xs.start, xs.end, y, z);
        }
    }
}

#[cfg(test)]
fn bare_code(bytes: Vec<u8>, scratch_bytes: usize) -> CpuCode {
    CpuCode {
        architecture: std::env::consts::ARCH,
        text_bytes: bytes.len(),
        bytes,
        scratch_bytes,
        prepared_entry: 0,
        stop_flag_address: 0,
        groups_per_wave: 1,
        row_axis: 0,
        range_guard: &[],
        procedures: Vec::new(),
    }
}

#[test]
fn a_dispatch_fails_if_no_thread_gets_scratch_memory() {
    let executable = Executable::load(&bare_code(vec![0], usize::MAX / 2 - (1 << 20)), None).unwrap();
    for threads in [1, 3] {
        // SAFETY: no system has that much memory, so the code is never called.
        let outcome = unsafe { executable.run(&[], [8, 1, 1], 8, threads, &StopFlag::default()) };
        assert!(matches!(&outcome, Err(Error::System(why)) if why.contains("scratch memory")), "{outcome:?}");
    }
}

/// Each function takes the addresses of the last, which stale instructions would betray.
#[test]
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
fn every_thread_runs_the_newest_code() {
    use std::sync::atomic::{AtomicU32, Ordering};

    for value in 1..200u8 {
        // It stores `value` in word `y` of the array that the first argument points at.
        #[rustfmt::skip]
        let bytes = if cfg!(target_arch = "x86_64") {
            vec![
                0x48, 0x8b, 0x07,                       // mov rax, [rdi]
                0x45, 0x89, 0xc0,                       // mov r8d, r8d
                0x42, 0xc7, 0x04, 0x80, value, 0, 0, 0, // mov dword [rax + 4 * r8], value
                0xc3,                                   // ret
            ]
        } else {
            [
                0xf940_0000,                            // ldr x0, [x0]
                0x5280_0001 | u32::from(value) << 5,    // mov w1, value
                0xb824_5801,                            // str w1, [x0, w4, uxtw 2]
                0xd65f_03c0,                            // ret
            ].map(u32::to_le_bytes).concat()
        };
        let executable = Executable::load(&bare_code(bytes, 64), None).unwrap();
        let words = [0; 64].map(AtomicU32::new);
        let arguments = [words.as_ptr().expose_provenance() as u64];
        // SAFETY: the code writes one of the words for each row.
        unsafe { executable.run(&arguments, [1, 64, 1], 64, 3, &StopFlag::default()) }.unwrap();
        assert_eq!(words.each_ref().map(|word| word.load(Ordering::Relaxed)), [value.into(); 64]);
    }
}
