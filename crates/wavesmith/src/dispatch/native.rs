//! Holds machine code in executable memory, and calls it.

#![allow(unsafe_code)]

use std::cell::Cell;
use std::num::NonZero;
use std::ops::Range;
use std::sync::LazyLock;

use memmap2::{Mmap, MmapMut, MmapOptions};
use wavesmith_x86::Code;

use super::grid::{Chunks, for_each_row};
use super::pool;
use crate::error::{Result, error};

/// The wave instructions that outweigh handing work and its cache lines to another thread: a few microseconds.
const WORTH_SHARING: u64 = 1 << 15;
const MAX_THREADS: usize = 1024;

static CORES: LazyLock<usize> = LazyLock::new(|| std::thread::available_parallelism().map_or(1, NonZero::get));

thread_local! {
    static SCRATCH: Cell<Option<MmapMut>> = const { Cell::new(None) };
}

pub(crate) struct Native {
    memory: Mmap,
    scratch_bytes: usize,
    /// The fewest workgroups that are worth handing to a thread. They fill whole waves.
    smallest_chunk: u64,
}

impl Native {
    /// `group_cost` bounds the wave instructions that one workgroup executes, where there is a bound.
    pub(crate) fn load(code: &Code, group_cost: Option<u64>, groups_per_wave: u32) -> Result<Native> {
        // Populating costs less than a fault for each page. The pages stop being writable as they become executable.
        let memory = MmapOptions::new().len(code.bytes.len()).populate().map_anon().and_then(|mut memory| {
            memory.copy_from_slice(&code.bytes);
            memory.make_exec()
        });
        Ok(Native {
            memory: memory.map_err(|why| error!(System, "can't get executable memory: {why}"))?,
            scratch_bytes: code.scratch_bytes,
            smallest_chunk: group_cost
                .map_or(1, |cost| WORTH_SHARING.div_ceil(cost.max(1)))
                .next_multiple_of(groups_per_wave.into()),
        })
    }

    /// Runs all `total` workgroups of `groups`, on all cores if `threads` is 0.
    ///
    /// # Safety
    ///
    /// The processor must run the code's level. `arguments` must be laid out as [`Code`] says, and all memory that
    /// the kernel reaches through them must allow that access until this returns.
    pub(super) unsafe fn run(&self, arguments: &[u64], groups: [u32; 3], total: u64, threads: usize) -> Result<()> {
        let run = |indices, scratch: &mut MmapMut| {
            // SAFETY: the caller vouches for the arguments, and the scratch memory is this thread's, aligned to a
            // page, and large enough.
            for_each_row(groups, indices, |xs, y, z| unsafe { self.call(arguments, scratch, xs, y, z) });
        };
        let threads = match usize::try_from(total / self.smallest_chunk).unwrap_or(usize::MAX) {
            0 | 1 => 1,
            useful => useful.min(if threads == 0 { *CORES } else { threads }).min(MAX_THREADS),
        };
        if threads == 1 {
            return self.with_scratch(|scratch| run(0..total, scratch));
        }
        // This thread's scratch memory comes first, so that the work is sure to be done. A helper that gets none
        // only doesn't help.
        self.with_scratch(|_| {})?;
        let chunks = Chunks::new(total, threads, self.smallest_chunk);
        let work =
            || self.with_scratch(|scratch| std::iter::from_fn(|| chunks.claim()).for_each(|chunk| run(chunk, scratch)));
        pool::share(threads - 1, &|| drop(work()));
        Ok(())
    }

    fn with_scratch(&self, work: impl FnOnce(&mut MmapMut)) -> Result<()> {
        let kept = SCRATCH.try_with(Cell::take).ok().flatten();
        let mut scratch = match kept.filter(|kept| kept.len() >= self.scratch_bytes) {
            Some(kept) => kept,
            None => MmapMut::map_anon(self.scratch_bytes.max(1).next_multiple_of(1 << 16))
                .map_err(|why| error!(System, "can't get {} bytes of scratch memory: {why}", self.scratch_bytes))?,
        };
        work(&mut scratch);
        // A thread that is exiting keeps nothing.
        let _ = SCRATCH.try_with(|kept| kept.set(Some(scratch)));
        Ok(())
    }

    #[cfg(target_arch = "x86_64")]
    unsafe fn call(&self, arguments: &[u64], scratch: &mut [u8], xs: Range<u32>, y: u32, z: u32) {
        type Entry = unsafe extern "sysv64" fn(*const u64, *mut u8, u32, u32, u32, u32);
        // SAFETY: the memory is executable, and starts with a function that has this signature.
        unsafe {
            let entry = std::mem::transmute::<*const u8, Entry>(self.memory.as_ptr());
            entry(arguments.as_ptr(), scratch.as_mut_ptr(), xs.start, xs.end, y, z);
        }
    }

    #[cfg(not(target_arch = "x86_64"))]
    unsafe fn call(&self, _: &[u64], _: &mut [u8], _: Range<u32>, _: u32, _: u32) {
        unreachable!("x86-64 code at {:p} was loaded on another processor", self.memory.as_ptr())
    }
}
