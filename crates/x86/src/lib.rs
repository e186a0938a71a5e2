//! The x86-64 target: instruction selection and encoding for AVX2 and AVX-512.
//!
//! Internal to Wavesmith: this interface changes between releases. Use the `wavesmith` crate.

mod code;
mod emit;
mod encode;
mod fold;
mod frame;
mod op;
mod record;
mod select;

pub use code::{Code, Level, Stats};
pub use record::{Access, Obstacle, Part, Record};
use wavesmith_ir::Function;
use wavesmith_opt::Lanes;
use wavesmith_wave::{File, Graph, Pressure, Spill, allocate, check, prune, schedule};

/// The most scratch memory that a thread may need.
pub const MAX_SCRATCH_BYTES: u64 = 1 << 30;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Options {
    pub level: Level,
    pub checked_bounds: bool,
    /// Cuts each register file to this many, or to what one instruction needs.
    pub registers: Option<u32>,
    /// Runs the allocation checker.
    pub check: bool,
    /// The number of buffers in the arguments.
    pub buffer_slots: u32,
    /// Whether loops watch the stop flag.
    pub stoppable: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Error {
    /// The scratch memory would be at least this many bytes, which is over the limit.
    TooLarge(u64),
    /// A fault in the compiler.
    Internal(wavesmith_wave::Error),
}

/// Compiles a function that has been through legalisation and the lowering of workgroups and divisions.
/// `finished` is told the name of each stage as it ends.
pub fn compile(
    function: &Function,
    lanes: &Lanes,
    options: &Options,
    mut record: Option<&mut Record>,
    finished: &mut dyn FnMut(&'static str),
) -> Result<Code, Error> {
    let mut selected = select::select(function, lanes, options, record.as_deref_mut()).map_err(|at| {
        Error::Internal(wavesmith_wave::Error {
            message: format!(
                "x86 has no code for `{}` on {}",
                function.body[at].op.name(),
                function.body.ty(at).name()
            ),
            source: at,
        })
    })?;
    finished("select");
    let reads = prune(&mut selected.program);
    fold::fold(&mut selected.program, &reads, options.level, selected.size);
    finished("fold");
    let files = files(options, takes_turns(function, &selected));
    let pressure = Pressure { file: op::VECTOR.file, registers: files[usize::from(op::VECTOR.file)].registers };
    schedule(&mut selected.program, &reads, pressure, op::Op::reads_memory);
    finished("schedule");
    let allocation = allocate(&selected.program, &files).map_err(Error::Internal)?;
    finished("allocate");
    if options.check {
        check(&selected.program, &files, &allocation).map_err(Error::Internal)?;
        finished("check");
    }
    record.iter_mut().for_each(|record| record.survey(&function.body, &selected, &files, &allocation));
    let code = emit::emit(function, &selected, &allocation, options, record).map_err(Error::TooLarge)?;
    finished("emit");
    Ok(code)
}

/// Whether each wave of the workgroup has a frame of its own.
fn takes_turns(function: &Function, selected: &select::Selected) -> bool {
    selected.yields || function.subgroups() > 1
}

/// In the order of the classes in [`op`].
fn files(options: &Options, takes_turns: bool) -> [File; 3] {
    let general = emit::GENERAL_REGISTERS.len() as u32 - u32::from(takes_turns);
    let (vectors, masks) = if options.level == Level::V4 { (32, 7) } else { (16, 0) };
    [("general", general, 4), ("vector", vectors, 4), ("mask", masks, 2)].map(|(name, all, least)| File {
        name,
        registers: options.registers.map_or(all, |wanted| wanted.max(least).min(all)),
        graph: Graph::Linear,
        spill: Spill::Memory,
    })
}
