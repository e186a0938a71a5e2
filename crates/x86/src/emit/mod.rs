//! Writes an allocated program out as bytes.

mod access;
mod atomic;
mod entry;
mod gather;
mod moves;
mod order;
mod pool;
mod records;
mod routines;
mod scalar;
mod vector;

use smallvec::SmallVec;
use wavesmith_backend::{CpuCode, Job, Statistics};
use wavesmith_ir::Function;
use wavesmith_opt::pipeline::Failure;
use wavesmith_wave::{Allocation, BlockId, Class, Inst, Location, Operand};

use crate::encode::table::Encoding;
use crate::encode::{Assembler, Fields, Label, Mem, R15, Rm};
use crate::notes::{Mark, Notes, Part};
use crate::op::{Base, Constant, GENERAL, Kind, MASK, Op, VECTOR};
use crate::select::Selected;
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
    asm: Assembler,
    pool: pool::Pool,
    frames: entry::Frames,
    /// What goes after the blocks, out of the way.
    slow_paths: Vec<access::SlowPath>,
    routines: routines::Routines,
    /// Where loops go when the stop flag is raised.
    stopped: Option<Label>,
    notes: Option<&'a mut Notes>,
}

/// Fails if the scratch memory would be too large.
pub fn emit(
    function: &Function,
    selected: &Selected,
    allocation: &Allocation,
    level: Level,
    job: &Job,
    notes: Option<&mut Notes>,
) -> Result<(CpuCode, Statistics), Failure> {
    let frames = entry::Frames::new(function, selected, allocation)?;
    let instructions: usize = selected.program.blocks.iter().map(|block| block.insts.len()).sum();
    let mut emitter = Emitter {
        function,
        job,
        selected,
        allocation,
        has_avx512: level == Level::V4,
        asm: Assembler::with_capacity(1024 + instructions * 16),
        pool: pool::Pool::default(),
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
    emitter.blocks();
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
    let usage = |class: Class| allocation.usage.get(class.file.index()).copied().unwrap_or_default();
    let reloads = |class: Class| allocation.reloads(&selected.program, class.file);
    let text_bytes = emitter.asm.position() as usize;
    let code = CpuCode {
        architecture: "x86_64",
        bytes: emitter.asm.finish(&emitter.pool.bytes),
        text_bytes,
        scratch_bytes: emitter.frames.bytes as usize,
        prepared_entry,
        stop_flag_address: crate::frame::STOP_FLAG_ADDRESS as usize,
        groups_per_wave: function.groups_per_wave,
        row_axis: function.row_axis,
        range_guard: &RANGE_GUARD,
    };
    let statistics = Statistics {
        instructions,
        code_bytes: code.bytes.len() as u32,
        vector_registers: usage(VECTOR).registers,
        scalar_registers: usage(GENERAL).registers,
        vector_spills: allocation.stores(VECTOR.file),
        scalar_spills: allocation.stores(GENERAL.file) + allocation.stores(MASK.file),
        vector_reloads: reloads(VECTOR),
        scalar_reloads: reloads(GENERAL) + reloads(MASK),
        scratch_bytes: code.scratch_bytes as u32,
        waves_per_simd: None,
    };
    Ok((code, statistics))
}

impl Emitter<'_> {
    #[inline]
    fn mark(&mut self, mark: Mark) {
        if let Some(notes) = &mut self.notes {
            notes.mark(self.asm.position(), self.slow_paths.len(), mark);
        }
    }

    fn blocks(&mut self) {
        let program = &self.selected.program;
        let order = order::BlockOrder::new(program, self.allocation);
        let labels: Vec<Label> = program.blocks.iter().map(|_| self.asm.label()).collect();
        let label = |block: BlockId| labels[order.destination(block).index()];
        for (position, &id) in order.blocks.iter().enumerate() {
            let (block, next) = (&program[id], order.blocks.get(position + 1).map(|next| labels[next.index()]));
            if order.is_innermost_header(id) {
                self.asm.align(32);
            }
            self.asm.bind(labels[id.index()]);
            self.mark(Mark::Block(id));
            if self.polls_at(id, &order) {
                self.poll();
            }
            let mut moves = self.allocation.moves[id.index()].iter().peekable();
            for (index, inst) in block.insts.iter().enumerate() {
                while let Some(step) = moves.next_if(|step| step.before as usize <= index) {
                    self.mark(Mark::Step);
                    self.transfer(step);
                }
                self.mark(Mark::Step);
                self.instruction(inst);
            }
            for step in moves {
                self.mark(Mark::Step);
                self.transfer(step);
            }
            let mut last = id;
            // A jump back to a header that only branches is that branch.
            if let [only] = block.successors[0][..]
                && let header = order.destination(only)
                && header <= id
                && order.only_branches(header)
            {
                last = header;
                if self.polls_at(header, &order) {
                    self.poll();
                }
            }
            let onward = match (&program[last].successors[0][..], program[last].insts.last()) {
                (&[yes, no], Some(branch @ Inst { op: Op { kind: Kind::Branch(test), .. }, .. })) => {
                    let holds = self.test(*test, &self.sources(branch));
                    // A backward branch is the likely one, so it goes first.
                    let is_flipped = Some(label(yes)) == next || Some(label(no)) != next && order.destination(no) <= id;
                    let (holds, taken, other) = if is_flipped { (holds.negated(), no, yes) } else { (holds, yes, no) };
                    self.asm.jump_if(holds, label(taken));
                    other
                }
                (&[only], _) => only,
                _ => {
                    self.mark(Mark::Other(Part::Epilogue));
                    self.epilogue();
                    continue;
                }
            };
            if Some(label(onward)) != next {
                self.asm.jump(label(onward));
            }
        }
    }

    /// Whether a block is the header of a loop that tests the stop flag. Polls are added this late so that no pass can
    /// move or drop one. A short loop can do without, unless it has others inside: a nest of them may run for years.
    fn polls_at(&self, block: BlockId, order: &order::BlockOrder) -> bool {
        let is_brief = || order.is_innermost_header(block) && self.selected.short_loops.binary_search(&block).is_ok();
        self.job.is_stoppable && self.selected.program[block].latch.is_some() && !is_brief()
    }

    fn place(&self, class: Class, location: Location) -> Place {
        match location {
            Location::Register(number) => Place::Reg(registers::encoded(class, number)),
            Location::Slot(slot) => Place::Memory { mem: self.frames.slot(class, slot), broadcast: false },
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
        let mut sources: Places = self.places(inst.input_range()).collect();
        if let Some((position, value)) = inst.op.literal {
            sources.insert(position.into(), Place::Literal(value));
        }
        if let Some(address) = inst.op.address {
            let position = usize::from(address.position);
            let mem = match address.base {
                Base::Frame => Mem::at(R15, address.displacement),
                Base::Pointer => Mem::at(sources.remove(position).reg(), address.displacement),
                Base::IndexedFrame => Mem::at(R15, address.displacement).indexed(sources.remove(position).reg(), 1),
            };
            sources.insert(position, Place::Memory { mem, broadcast: address.broadcast });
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

    fn instruction(&mut self, inst: &Inst<Op>) {
        let results: SmallVec<[u8; 8]> = self.places(inst.result_range()).map(Place::reg).collect();
        let sources = self.sources(inst);
        match inst.op.kind {
            Kind::Vector { encoding, size, immediate, masking } => {
                self.vector(encoding, size, immediate, masking, results.first().copied(), &sources);
            }
            Kind::Fma { precision, negated, masked } => {
                let mask = if masked { sources[3].reg() } else { 0 };
                self.fma(precision, negated, results[0], [sources[1], sources[2], sources[0]], mask);
            }
            Kind::Window(check) => self.window(check, results[0], sources[0]),
            Kind::Redirect { check, addresses } => self.redirect(check, addresses, [results[0], results[1]]),
            Kind::StoreStrip { check, element, lanes } => self.store_strip(check, element, lanes.into(), &sources),
            Kind::Gather(guess) => self.gather(guess, &results, &sources),
            Kind::Scatter => self.scatter(&sources),
            Kind::EachLane { action, bits, descriptor, locked, unrolled } => {
                let done = self.asm.label();
                if let Some((descriptor, unrolled)) = descriptor.zip(unrolled) {
                    self.store_all_lanes(bits, descriptor, unrolled, &results, done);
                }
                self.each_lane(action, bits, descriptor, locked, &results);
                self.asm.bind(done);
            }
            Kind::Once { action, bits, locked } => self.once(action, bits, locked, sources[0].mem(), &results),
            Kind::EachRecord { check, records, bytes } => {
                self.each_record(check, records, bytes.into(), sources[1].reg(), &results);
            }
            Kind::Fence => self.fence(),
            Kind::Yield => self.yield_turn(),
            Kind::WaveNumber => self.wave_number(results[0]),
            Kind::Branch(_) | Kind::Rename => {}
            kind => self.scalar(kind, results.first().copied().unwrap_or_default(), &sources),
        }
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
