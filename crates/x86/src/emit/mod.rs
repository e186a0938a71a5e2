//! Writes an allocated program out as bytes.

mod access;
mod atomic;
mod entry;
mod gather;
mod moves;
mod records;
mod routines;
mod scalar;
mod vector;

use smallvec::SmallVec;
use wavesmith_backend::{CpuCode, Job};
use wavesmith_cpu::machine::notes::{Mark, Notes, Part};
use wavesmith_cpu::machine::{BlockWriter, Emission, Frames, Pool, write_blocks};
use wavesmith_ir::Function;
use wavesmith_wave::{Allocation, Class, Inst, Location, Move, Operand};

use crate::encode::table::Encoding;
use crate::encode::{Assembler, Fields, Label, Mem, R14, R15, Rm, Size};
use crate::op::{Base, Constant, Kind, Op, Own, Selected, Test};
use crate::{Level, registers};

/// Where a source is.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Place {
    Reg(u8),
    Memory {
        mem: Mem,
        broadcast: bool,
    },
    /// Its number among the program's constants.
    Constant(u32),
    Literal(u32),
}

type Places = SmallVec<[Place; 6]>;

#[rustfmt::skip]
const RANGE_GUARD: [u8; 5] = [
    0x39, 0xca,                         // cmp edx, ecx
    0x72, CpuCode::ALIGNMENT as u8 - 4, // jb to the kernel
    0xc3,                               // ret
];

struct Emitter<'a> {
    function: &'a Function,
    job: &'a Job<'a>,
    selected: &'a Selected,
    allocation: &'a Allocation,
    has_avx512: bool,
    /// The length of a part.
    size: Size,
    asm: Assembler,
    pool: Pool,
    frames: Frames,
    /// What goes after the blocks, out of the way.
    slow_paths: Vec<access::SlowPath>,
    routines: routines::Routines,
    /// Where loops go when the stop flag is raised.
    stopped: Option<Label>,
    notes: Option<&'a mut Notes>,
}

/// The code, and the number of its instructions outside the slow paths.
pub fn emit(emission: Emission<Own>, level: Level, notes: Option<&mut Notes>) -> (CpuCode, u32) {
    let Emission { function, job, selected, allocation, frames } = emission;
    let instructions: usize = selected.program.blocks.iter().map(|block| block.insts.len()).sum();
    let mut emitter = Emitter {
        function,
        job,
        selected,
        allocation,
        has_avx512: level == Level::V4,
        size: level.vector_size(),
        asm: Assembler::with_capacity(1024 + instructions * 16),
        pool: Pool::default(),
        frames,
        slow_paths: Vec::new(),
        routines: routines::Routines::default(),
        stopped: None,
        notes,
    };
    emitter.mark(Mark::Other(Part::Prologue));
    emitter.prepare_scratch();
    let prepared_entry = emitter.asm.position() as usize;
    emitter.prologue();
    write_blocks(&emission, &mut emitter);
    if let Some(stopped) = emitter.stopped {
        emitter.mark(Mark::Other(Part::Epilogue));
        emitter.asm.bind(stopped);
        emitter.leave();
    }
    let instructions = emitter.asm.instructions;
    emitter.mark(Mark::Other(Part::Routines));
    for (index, path) in std::mem::take(&mut emitter.slow_paths).iter().enumerate() {
        emitter.mark(Mark::SlowPath(index));
        emitter.slow_path(path);
    }
    emitter.mark(Mark::Other(Part::Routines));
    emitter.routines.write(&mut emitter.asm);
    let text_bytes = emitter.asm.position() as usize;
    let code = CpuCode {
        architecture: "x86_64",
        procedures: std::mem::take(&mut emitter.asm.procedures),
        bytes: emitter.asm.finish(&emitter.pool.bytes),
        text_bytes,
        scratch_bytes: emitter.frames.bytes as usize,
        prepared_entry,
        stop_flag_address: crate::frame::STOP_FLAG_ADDRESS as usize,
        groups_per_wave: function.groups_per_wave,
        row_axis: function.row_axis,
        range_guard: &RANGE_GUARD,
    };
    (code, instructions)
}

impl BlockWriter<Own> for Emitter<'_> {
    type Label = Label;

    fn new_label(&mut self) -> Label {
        self.asm.label()
    }

    fn bind_label(&mut self, label: Label) {
        self.asm.bind(label);
    }

    fn align_loop(&mut self) {
        self.asm.align(32);
    }

    #[inline]
    fn mark(&mut self, mark: Mark) {
        if let Some(notes) = &mut self.notes {
            notes.mark(self.asm.position(), self.slow_paths.len(), mark);
        }
    }

    fn write_move(&mut self, step: &Move) {
        self.transfer(step);
    }

    fn write_instruction(&mut self, inst: &Inst<Op>) {
        let mut results = SmallVec::<[u8; 8]>::new();
        self.places(inst.result_range()).for_each(|place| results.push(place.reg()));
        let sources = self.sources(inst);
        match inst.op.kind {
            Kind::Own(Own::Vector { encoding, size, immediate, masking }) => {
                self.vector(encoding, size, immediate, masking, results.first().copied(), &sources);
            }
            Kind::Own(Own::Fma { precision, negated, masked }) => {
                let mask = if masked { sources[3].reg() } else { 0 };
                self.fma(precision, negated, results[0], [sources[1], sources[2], sources[0]], mask);
            }
            Kind::Window(check) => self.window(check, results[0], sources[0]),
            Kind::Own(Own::Redirect { check, addresses, is_in_buffer }) => {
                self.redirect(check, addresses, [results[0], results[1]]);
                if is_in_buffer {
                    self.prefetch_ahead(addresses, [results[0], results[1]]);
                }
            }
            Kind::Own(Own::StoreStrip { check, element, lanes }) => {
                self.store_strip(check, element, lanes.into(), &sources, results.first().copied())
            }
            Kind::Own(Own::Gather(guess)) => self.gather(guess, &results, &sources),
            Kind::Own(Own::Prefetch) => self.asm.prefetch(sources[0].mem()),
            Kind::Own(Own::Scatter) => self.scatter(&sources),
            Kind::EachLane { action, bits, descriptor, locked, unrolled } => {
                let done = self.asm.label();
                if let Some((descriptor, unrolled)) = descriptor.zip(unrolled) {
                    self.store_all_lanes(bits, descriptor, unrolled, &results, done);
                }
                self.each_lane(action, bits, descriptor, locked, &results);
                self.asm.bind(done);
            }
            Kind::Once { action, bits, locked } => self.once(action, bits, locked, sources[0].mem(), &results),
            Kind::Own(Own::EachRecord { check, place, words, target }) => {
                self.each_record(check, place, words, target, sources[1].reg(), &results);
            }
            Kind::Own(Own::PrefetchRecords { offsets, lanes }) => {
                self.prefetch_records(offsets, lanes.into(), sources[0].reg());
            }
            Kind::Fence => self.fence(),
            Kind::Yield => self.yield_turn(),
            Kind::WaveNumber => self.wave_number(results[0]),
            Kind::Branch(_) | Kind::Rename => {}
            kind => self.scalar(kind, results.first().copied().unwrap_or_default(), &sources),
        }
    }

    fn write_poll(&mut self) {
        self.poll();
    }

    fn write_branch(&mut self, branch: &Inst<Op>, test: Test, to: Label) {
        let holds = self.test(test, &self.sources(branch));
        self.asm.jump_if(holds, to);
    }

    fn write_jump(&mut self, to: Label) {
        self.asm.jump(to);
    }

    fn write_epilogue(&mut self) {
        self.epilogue();
    }
}

impl Emitter<'_> {
    fn place(&self, class: Class, location: Location) -> Place {
        match location {
            Location::Register(number) => Place::Reg(registers::encoded(class, number)),
            Location::Slot(slot) => {
                let base = if self.frames.waves_take_turns { R14 } else { R15 };
                Place::Memory { mem: Mem::at(base, self.frames.slot(class, slot) as i32), broadcast: false }
            }
            Location::Constant(number) => Place::Constant(number),
        }
    }

    fn places(&self, range: std::ops::Range<usize>) -> impl Iterator<Item = Place> {
        let program = &self.selected.program;
        let place = |(operand, &location): (&Operand, _)| self.place(program.class(operand.reg), location);
        program.operands[range.clone()].iter().zip(&self.allocation.locations[range]).map(place)
    }

    /// An instruction's inputs, with its address in its place among them.
    fn sources(&self, inst: &Inst<Op>) -> Places {
        // Pushing takes much less code than collecting.
        let mut sources = Places::new();
        self.places(inst.input_range()).for_each(|place| sources.push(place));
        if let Some((position, value)) = inst.op.literal {
            sources.insert(position.into(), Place::Literal(value));
        }
        if let Some(address) = inst.op.address {
            let position = usize::from(address.position);
            if address.base == Base::Frame {
                sources.insert(position, Place::Reg(R15));
            }
            let mem = match (address.base, sources[position].reg()) {
                (Base::IndexedFrame, index) => Mem::at(R15, address.displacement).indexed(index, 1),
                (_, base) => Mem::at(base, address.displacement),
            };
            sources[position] = Place::Memory { mem, broadcast: address.broadcast };
        }
        sources
    }

    fn constant(&self, number: u32) -> &Constant {
        &self.selected.constants[number as usize]
    }

    /// Encodes a row with the prefix that the level prefers.
    fn row(&mut self, encoding: &Encoding, fields: Fields) {
        if self.has_avx512 && encoding.evex { self.asm.evex(encoding, fields) } else { self.asm.vex(encoding, fields) }
    }
}

impl Place {
    fn reg(self) -> u8 {
        match self {
            Place::Reg(reg) => reg,
            _ => unreachable!("the operand's constraint asks for a register"),
        }
    }

    fn mem(self) -> Mem {
        match self {
            Place::Memory { mem, .. } => mem,
            _ => unreachable!("the operation has an address"),
        }
    }

    /// A place that is not a constant.
    fn rm(self) -> Rm {
        if let Place::Reg(reg) = self { reg.into() } else { self.mem().into() }
    }
}
