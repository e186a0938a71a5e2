//! Holds machine code in executable memory, and calls it.

#![allow(unsafe_code)]

use std::cell::Cell;
use std::ops::Range;
use std::sync::OnceLock;

use memmap2::{Mmap, MmapMut, MmapOptions};
use wavesmith_backend::CpuCode;

use crate::grid::{Chunks, rows};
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
    memory: Mmap,
    prepared_entry: usize,
    stop_flag_address: usize,
    scratch_bytes: usize,
    group_cost: Option<u64>,
    row_axis: usize,
    /// The fewest workgroups that are worth handing to a thread. They fill whole waves.
    smallest_chunk: u64,
}

impl Executable {
    /// `group_cost` bounds the wave instructions that one workgroup executes, where there is a bound.
    pub fn load(code: &CpuCode, group_cost: Option<u64>) -> Result<Executable> {
        // Populating costs less than a fault for each page. The pages stop being writable as they become executable.
        let memory = MmapOptions::new().len(code.bytes.len()).populate().map_anon().and_then(|mut memory| {
            memory.copy_from_slice(&code.bytes);
            memory.make_exec()
        });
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
        })
    }

    /// Where the code is in this process.
    pub fn addresses(&self) -> Range<usize> {
        self.memory.as_ptr().addr()..self.memory.as_ptr().addr() + self.memory.len()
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
        let chunks = Chunks::new(total, threads, self.smallest_chunk);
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
        // A thread that gets no scratch memory claims nothing, and one that gets some leaves nothing unclaimed.
        match refusal.into_inner() {
            Some(why) if chunks.claim().is_some() => Err(why),
            _ => Ok(()),
        }
    }

    /// Wipes out what earlier dispatches left, and tells the code where its flag is.
    fn prepare<'s>(&self, scratch: &'s mut [u8], stop: &StopFlag) -> &'s mut [u8] {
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
            let entry = std::mem::transmute::<*const u8, Entry>(self.memory.as_ptr().add(self.prepared_entry));
            entry(arguments.as_ptr(), scratch.as_mut_ptr(), xs.start, xs.end, y, z);
        }
    }
}

#[test]
fn a_dispatch_fails_if_no_thread_gets_scratch_memory() {
    let code = CpuCode {
        architecture: std::env::consts::ARCH,
        bytes: vec![0],
        text_bytes: 1,
        scratch_bytes: usize::MAX / 2 - (1 << 20),
        prepared_entry: 0,
        stop_flag_address: 0,
        groups_per_wave: 1,
        row_axis: 0,
        range_guard: &[],
    };
    let executable = Executable::load(&code, None).unwrap();
    for threads in [1, 3] {
        // SAFETY: no system has that much memory, so the code is never called.
        let outcome = unsafe { executable.run(&[], [8, 1, 1], 8, threads, &StopFlag::default()) };
        assert!(matches!(&outcome, Err(Error::System(why)) if why.contains("scratch memory")), "{outcome:?}");
    }
}
