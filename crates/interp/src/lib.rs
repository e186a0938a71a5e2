//! Runs a function as it stands, before or after any pass. It is the reference for every target.
//!
//! ```
//! let function = "
//!     workgroup 4
//!     region @out = buffer 0
//!     %i = builtin local_x
//!     %at = shl %i, 2
//!     %sum = inclusive_scan add %i
//!     store @out[%at], %sum
//! ".parse()?;
//! let buffers = wavesmith_interp::run_words(&function, [1, 1, 1], &[&[0; 4]]);
//! assert_eq!(buffers[0], [0, 1, 3, 6]);
//! # Ok::<(), wavesmith_ir::ParseError>(())
//! ```
//!
//! A wave runs until it finishes, meets a barrier or a `Yield`, or repeats a loop after polling memory; then the next
//! wave that can run takes over. A function that has a `Yield` has been lowered and arranges its own progress, so
//! polling switches no waves there. Everything but an access is computed in all lanes, active or not.

mod access;
mod count;
mod headroom;
mod lanes;
mod memory;
mod program;
pub mod sanitize;
mod wave;

use std::fmt;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};

pub use count::{Count, Counts, count};
pub use memory::{Memory, Place, device_address};

use program::Program;
use sanitize::Sanitizer;
use wave::{State, Wave};
use wavesmith_ir::Function;

/// What workgroup and private memory hold before they are written.
const JUNK: u8 = 0xa5;

/// What all workgroups of a dispatch share, apart from memory.
#[derive(Clone, Copy, Debug)]
pub struct Dispatch<'a> {
    pub groups: [u32; 3],
    pub push: &'a [u8],
    /// How many loop rounds, summed over all waves, one [`Interpreter`] may run.
    pub step_limit: u64,
    /// Stops the dispatch soon after it is set.
    pub cancel: Option<&'a AtomicBool>,
}

impl Dispatch<'_> {
    /// A dispatch with no push constants and no way to stop.
    pub fn new(groups: [u32; 3]) -> Self {
        Dispatch { groups, push: &[], step_limit: u64::MAX, cancel: None }
    }

    fn check_cancel(&self) -> Result<(), Stopped> {
        if self.cancel.is_some_and(|flag| flag.load(Ordering::Relaxed)) { Err(Stopped::Cancelled) } else { Ok(()) }
    }
}

/// Why a dispatch did not finish.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stopped {
    StepLimit,
    Cancelled,
    OutOfMemory,
}

impl fmt::Display for Stopped {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Stopped::StepLimit => "the kernel ran past the step limit",
            Stopped::Cancelled => "the dispatch was cancelled",
            Stopped::OutOfMemory => "there is not enough memory",
        })
    }
}

impl std::error::Error for Stopped {}

/// One thread's state for running workgroups of a dispatch.
pub struct Interpreter<'a> {
    program: Program<'a>,
    group: Group<'a>,
    /// Empty until the first workgroup runs.
    waves: Vec<Wave>,
}

/// What the waves of the running workgroup share.
struct Group<'a> {
    dispatch: Dispatch<'a>,
    id: [u32; 3],
    end_x: u32,
    shared: Vec<u8>,
    steps: u64,
    sanitizer: Option<Box<Sanitizer<'a>>>,
    /// Only for [`count`], as is the sum of their waves.
    counts: Option<wavesmith_ir::ValueMap<Count>>,
    counted: u64,
}

impl<'a> Interpreter<'a> {
    /// `function` must pass [`verify`](wavesmith_ir::verify()).
    pub fn new(function: &'a Function, dispatch: Dispatch<'a>) -> Self {
        let program = Program::new(function);
        let group = Group {
            dispatch,
            id: [0; 3],
            end_x: 0,
            shared: Vec::new(),
            steps: 0,
            sanitizer: None,
            counts: None,
            counted: 0,
        };
        Interpreter { program, group, waves: Vec::new() }
    }

    fn allocate(&mut self) -> Result<(), Stopped> {
        headroom::start_dispatch();
        self.group.shared = headroom::filled(0, self.program.shared_bytes)?;
        let waves = (0..self.program.function.subgroups()).map(|index| Wave::new(&self.program, index));
        self.waves = waves.collect::<Result<_, _>>()?;
        Ok(())
    }

    /// Runs workgroups `xs` of row `(y, z)` in order; in one go if the function reads `GroupEndX`.
    pub fn run_row(&mut self, memory: &mut impl Memory, xs: Range<u32>, y: u32, z: u32) -> Result<(), Stopped> {
        let mut x = xs.start;
        while x < xs.end {
            self.group.id = [x, y, z];
            x = if self.program.runs_range { xs.end } else { x + 1 };
            self.group.end_x = x;
            self.run_group(memory)?;
        }
        Ok(())
    }

    /// Runs the whole dispatch in order, in ranges of at most `chunk` workgroups.
    pub fn run_all(&mut self, memory: &mut impl Memory, chunk: u32) -> Result<(), Stopped> {
        let mut groups = self.group.dispatch.groups;
        groups.swap(0, self.program.function.row_axis);
        let [width, height, depth] = groups;
        for (y, z) in (0..depth).flat_map(|z| (0..height).map(move |y| (y, z))) {
            for x in (0..width).step_by(chunk as usize) {
                self.run_row(memory, x..x.saturating_add(chunk).min(width), y, z)?;
            }
        }
        Ok(())
    }

    fn run_group(&mut self, memory: &mut dyn Memory) -> Result<(), Stopped> {
        self.group.dispatch.check_cancel()?;
        if self.waves.is_empty() {
            self.allocate()?;
        }
        self.group.shared.fill(JUNK);
        self.waves.iter_mut().for_each(|wave| wave.restart(&self.program));
        if let Some(sanitizer) = &mut self.group.sanitizer {
            sanitizer.start_group()?;
        }
        while self.waves.iter().any(|wave| wave.state != State::Finished) {
            if self.waves.iter().all(|wave| wave.state != State::Ready) {
                if let Some(sanitizer) = &mut self.group.sanitizer {
                    sanitizer.pass_barrier(&self.waves);
                }
                let waiting = self.waves.iter_mut().filter(|wave| wave.state == State::AtBarrier);
                waiting.for_each(|wave| wave.state = State::Ready);
            }
            for wave in self.waves.iter_mut().filter(|wave| wave.state == State::Ready) {
                wave.state = wave.run(&self.program, &mut self.group, memory)?;
            }
        }
        Ok(())
    }
}

/// Runs a whole dispatch on this thread, one workgroup at a time.
pub fn run(function: &Function, dispatch: Dispatch, memory: &mut impl Memory) -> Result<(), Stopped> {
    Interpreter::new(function, dispatch).run_all(memory, 1)
}

/// For tests: verifies and runs a function on buffers of words, and returns what they then hold.
///
/// # Panics
/// If the function is invalid, or runs for a million loop rounds.
#[track_caller]
pub fn run_words(function: &Function, groups: [u32; 3], buffers: &[&[u32]]) -> Vec<Vec<u32>> {
    let mut memory: Vec<Vec<u8>> =
        buffers.iter().map(|words| words.iter().flat_map(|word| word.to_le_bytes()).collect()).collect();
    if let Err(error) = wavesmith_ir::verify(function) {
        panic!("{error}\n{function}");
    }
    if let Err(stopped) = run(function, Dispatch { step_limit: 1_000_000, ..Dispatch::new(groups) }, &mut memory) {
        panic!("{stopped}\n{function}");
    }
    memory.iter().map(|bytes| bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect()).collect()
}
