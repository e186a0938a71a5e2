//! Device memory, buffers, and all that touches their bytes.
//!
//! The program and its kernels reach the same bytes through raw pointers, so no reference to them is ever made. Vulkan
//! leaves it to the program to keep its accesses from racing.

#![allow(unsafe_code)]

use std::ops::{Range, RangeInclusive};
use std::sync::atomic::{AtomicBool, AtomicU8, Ordering};
use std::sync::{Arc, OnceLock, Weak};

use ash::vk;
use memmap2::{Advice, MmapOptions, MmapRaw, UncheckedAdvice};
use smallvec::SmallVec;
use wavesmith::Dispatch;
use wavesmith::internal::MAX_BUFFER_BYTES;

use crate::error::{Result, failure};
use crate::sanitizer::Sanitizer;

/// The allocations that get huge pages. A virtual machine's host takes about 2 ms for each MiB of fresh ones, which for
/// larger allocations delays a program's start by more than the pages save.
const HUGE_PAGE_SIZES: RangeInclusive<u64> = 4 << 20..=64 << 20;
/// Clearing this much is left to the system, the first time: it then supplies only the pages that get used.
const LAZY_CLEAR_BYTES: usize = 16 << 20;
/// A multiple of any system's page size.
const PAGE_MULTIPLE: usize = 64 << 10;

pub struct Memory {
    map: MmapRaw,
    size: u64,
    was_cleared: AtomicBool,
}

/// How kernels may reach an allocation.
#[derive(Clone, Copy)]
pub enum Reach {
    Descriptors,
    /// Nothing checks these, so a read-only page follows the allocation. A kernel that runs off its end reads zeros
    /// there, and faults rather than write over whatever the process has next.
    DeviceAddresses,
}

impl Memory {
    pub fn allocate(size: u64, reach: Reach) -> Result<Memory> {
        // SAFETY: it only gives a number.
        let page = unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize;
        let usable = (size as usize).next_multiple_of(page);
        let guard = match reach {
            Reach::Descriptors => 0,
            Reach::DeviceAddresses => page,
        };
        let map = MmapOptions::new().len(usable + guard).map_anon();
        let map = MmapRaw::from(map.map_err(|_| vk::Result::ERROR_OUT_OF_DEVICE_MEMORY)?);
        // SAFETY: the page is the last of the new mapping, and no span will include it.
        if guard != 0 && unsafe { libc::mprotect(map.as_mut_ptr().add(usable).cast(), guard, libc::PROT_READ) } != 0 {
            return Err(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY);
        }
        if HUGE_PAGE_SIZES.contains(&size) {
            // Small pages work too.
            let _ = map.advise(Advice::HugePage);
        }
        Ok(Memory { map, size, was_cleared: AtomicBool::new(false) })
    }

    pub fn pointer(&self, offset: u64) -> *mut u8 {
        self.map.as_mut_ptr().wrapping_add(offset as usize)
    }

    /// Clears the part of a range that is quicker done without writing, and gives that part as offsets from `offset`.
    fn clear_lazily(&self, offset: usize, len: usize) -> Option<Range<usize>> {
        let start = offset.next_multiple_of(PAGE_MULTIPLE);
        let pages = (offset + len).saturating_sub(start) / PAGE_MULTIPLE * PAGE_MULTIPLE;
        if pages < LAZY_CLEAR_BYTES || self.was_cleared.swap(true, Ordering::Relaxed) {
            return None;
        }
        // SAFETY: no reference to these bytes exists, and Linux gives zeros for private pages that were dropped.
        unsafe { self.map.unchecked_advise_range(UncheckedAdvice::DontNeed, start, pages) }.ok()?;
        Some(start - offset..start - offset + pages)
    }
}

pub struct Buffer {
    pub size: u64,
    bound: OnceLock<Span>,
    /// Keeps it within the reach of device addresses under the sanitizer.
    exposed: OnceLock<Arc<Span>>,
}

impl Buffer {
    pub fn new(size: u64) -> Buffer {
        Buffer { size, bound: OnceLock::new(), exposed: OnceLock::new() }
    }

    pub fn bind(&self, memory: &Arc<Memory>, offset: u64) -> Result {
        if offset.checked_add(self.size).is_none_or(|end| end > memory.size) {
            let (size, room) = (self.size, memory.size);
            return Err(failure!(ERROR_UNKNOWN, "a buffer of {size} bytes at {offset} overruns its memory of {room}"));
        }
        let span =
            Span { memory: Arc::downgrade(memory), start: offset, len: self.size, end_of_buffer: offset + self.size };
        self.bound.set(span).map_err(|_| failure!(ERROR_UNKNOWN, "a buffer is bound to memory twice"))
    }

    /// As much of the range as lies in the buffer, so `WHOLE_SIZE` needs no special case.
    pub fn span(&self, offset: u64, len: u64) -> Span {
        let mut span = self.bound.get().map_or_else(Span::default, |whole| whole.moved(offset));
        span.len = span.len.min(len);
        span
    }

    pub fn device_address(&self, sanitizer: Option<&Sanitizer>) -> u64 {
        if let Some((sanitizer, whole)) = sanitizer.zip(self.bound.get()) {
            self.exposed.get_or_init(|| sanitizer.expose(whole.clone()));
        }
        let mapped = self.bound.get().and_then(|whole| whole.mapped().ok());
        mapped.map_or(0, |bytes| bytes.start.expose_provenance() as u64)
    }
}

/// Part of a buffer, within its memory. It does not keep that alive, as stale descriptors would then hold on to it.
#[derive(Clone, Default)]
pub struct Span {
    memory: Weak<Memory>,
    start: u64,
    len: u64,
    end_of_buffer: u64,
}

/// A span whose memory stays mapped.
struct Mapped {
    memory: Option<Arc<Memory>>,
    start: *mut u8,
    len: usize,
}

impl Span {
    pub fn bytes(&self) -> u64 {
        self.len
    }

    /// The span this many bytes further on, cut off at the buffer's end.
    pub fn moved(&self, by: u64) -> Span {
        let start = self.start.saturating_add(by).min(self.end_of_buffer);
        Span { start, len: self.len.min(self.end_of_buffer - start), ..self.clone() }
    }

    fn mapped(&self) -> Result<Mapped> {
        if self.len == 0 {
            return Ok(Mapped { memory: None, start: std::ptr::dangling_mut(), len: 0 });
        }
        let memory = self.memory.upgrade();
        let memory = memory.ok_or_else(|| failure!(ERROR_DEVICE_LOST, "a command uses memory that has been freed"))?;
        Ok(Mapped { start: memory.pointer(self.start), len: self.len as usize, memory: Some(memory) })
    }

    pub fn copy_from(&self, source: &Span) -> Result {
        let (to, from) = (self.mapped()?, source.mapped()?);
        // SAFETY: both are mapped for at least this many bytes.
        unsafe { to.start.copy_from(from.start, to.len.min(from.len)) };
        Ok(())
    }

    pub fn write(&self, bytes: &[u8]) -> Result {
        let to = self.mapped()?;
        // SAFETY: the span is mapped for at least this many bytes.
        unsafe { to.start.copy_from(bytes.as_ptr(), to.len.min(bytes.len())) };
        Ok(())
    }

    /// Fills every whole word.
    pub fn fill(&self, word: u32) -> Result {
        let to = self.mapped()?;
        let clearable = to.memory.as_ref().filter(|_| word == 0);
        let cleared = clearable.and_then(|all| all.clear_lazily(self.start as usize, to.len)).unwrap_or_default();
        for words in [0..cleared.start.div_ceil(4), cleared.end / 4..to.len / 4] {
            // SAFETY: each word lies in the span, which is mapped.
            words.for_each(|index| unsafe { to.start.cast::<u32>().add(index).write_unaligned(word) });
        }
        Ok(())
    }

    /// The first three words; zeros if the span is shorter.
    pub fn read_counts(&self) -> Result<[u32; 3]> {
        let from = self.mapped()?;
        // SAFETY: the span is mapped, and long enough.
        Ok(if from.len < 12 { [0; 3] } else { unsafe { from.start.cast::<[u32; 3]>().read_unaligned() } })
    }
}

/// What a dispatch has for one binding.
#[derive(Clone)]
pub enum Resource {
    Buffer(Span),
    /// A copy of an inline uniform block.
    Block {
        chunks: Arc<[Chunk]>,
        len: usize,
    },
}

/// Bytes that are aligned as a buffer's are. Being atomic, they may be bound as a buffer's are too: for writing,
/// while they are shared.
#[repr(C, align(16))]
pub struct Chunk([AtomicU8; 16]);

impl Resource {
    pub fn block(bytes: &[u8]) -> Resource {
        let chunk = |part: &[u8]| Chunk(std::array::from_fn(|at| part.get(at).copied().unwrap_or(0).into()));
        Resource::Block { chunks: bytes.chunks(size_of::<Chunk>()).map(chunk).collect(), len: bytes.len() }
    }

    fn mapped(&self) -> Result<Mapped> {
        match self {
            Resource::Buffer(span) => span.mapped(),
            Resource::Block { chunks, len } => {
                Ok(Mapped { memory: None, start: chunks.as_ptr().cast_mut().cast(), len: *len })
            }
        }
    }
}

/// Gives `run` the dispatch with one resource for each binding that its kernel uses. The sanitizer lets device
/// addresses reach those of `addressed` that still have their memory.
///
/// # Safety
///
/// `run` must not keep the dispatch, whose memory may be unmapped once this returns.
pub unsafe fn with_bound<T>(
    mut dispatch: Dispatch,
    resources: &[Resource],
    addressed: &[Arc<Span>],
    run: impl FnOnce(&mut Dispatch) -> T,
) -> Result<T> {
    let bound = resources.iter().map(Resource::mapped).collect::<Result<SmallVec<[Mapped; 16]>>>()?;
    let live = addressed.iter().filter(|span| span.memory.strong_count() != 0);
    let reachable = Vec::from_iter(live.filter_map(|span| span.mapped().ok()));
    // SAFETY: all of them allow reads and writes from any thread, and stay mapped until the end of this function.
    unsafe {
        for (index, bytes) in bound.iter().enumerate() {
            dispatch.bind_raw(index, bytes.start, bytes.len.min(MAX_BUFFER_BYTES));
        }
        for bytes in &reachable {
            dispatch.reach_raw(bytes.start, bytes.len);
        }
    }
    Ok(run(&mut dispatch))
}
