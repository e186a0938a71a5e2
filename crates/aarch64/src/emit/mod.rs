//! Writes an allocated program out as words.

mod access;
mod atomic;
mod entry;
mod lanes;
mod moves;
mod routines;
mod scalar;

use smallvec::SmallVec;
use wavesmith_backend::CpuCode;
use wavesmith_cpu::machine::frame::STOP_FLAG_ADDRESS;
use wavesmith_cpu::machine::notes::{Mark, Notes, Part};
use wavesmith_cpu::machine::op::{Base, Bits, Relation, Test};
use wavesmith_cpu::machine::{BlockWriter, Emission, Pool, write_blocks};
use wavesmith_opt::pipeline::Failure;
use wavesmith_wave::{Constraint, Inst, Location, Move, Operand};

use crate::encode::{Assembler, Label, Mem, Reach, condition, general, vector};
use crate::level::Extensions;
use crate::op::{Kind, Op, Own};
use crate::registers::{self, FRAME, ZERO};

type Registers = SmallVec<[u8; 8]>;

/// An instruction's registers.
struct Operands {
    results: Registers,
    /// Without the register that the address is based on.
    inputs: Registers,
    address: Option<Mem>,
    literal: Option<(u8, u32)>,
}

/// `cmp w2, w3`, `b.lo` to the kernel, and `ret`.
const RANGE_GUARD: [[u8; 4]; 3] = [
    (general::CMP_W.bits | 2 << 5 | 3 << 16).to_le_bytes(),
    (general::B_IF.bits | (CpuCode::ALIGNMENT as u32 / 4 - 1) << 5 | 3).to_le_bytes(),
    general::RET.bits.to_le_bytes(),
];

struct Emitter<'a> {
    emission: Emission<'a, Own>,
    extensions: Extensions,
    asm: Assembler,
    pool: Pool,
    /// What goes after the blocks, out of the way.
    slow_paths: Vec<access::SlowPath>,
    routines: routines::Routines,
    /// Where loops go when the stop flag is raised.
    stopped: Option<Label>,
    notes: Option<&'a mut Notes>,
}

/// The code, and the number of its instructions outside the slow paths. Few kernels outgrow the reach of a conditional
/// branch, so those are simply written again.
pub fn emit(
    emission: Emission<Own>,
    extensions: Extensions,
    mut notes: Option<&mut Notes>,
) -> Result<(CpuCode, u32), Failure> {
    let skips_near = emission.job.probes.long_branches;
    let written = [Reach::Near, Reach::Far].into_iter().skip(skips_near.into()).find_map(|reach| {
        notes.iter_mut().for_each(|notes| notes.forget_parts());
        write(emission, extensions, reach, notes.as_deref_mut())
    });
    written.ok_or_else(|| Failure::TooLarge("the kernel's code is over 128 MiB, which no branch can span".into()))
}

fn write(
    emission: Emission<Own>,
    extensions: Extensions,
    reach: Reach,
    notes: Option<&mut Notes>,
) -> Option<(CpuCode, u32)> {
    let instructions: usize = emission.selected.program.blocks.iter().map(|block| block.insts.len()).sum();
    let mut emitter = Emitter {
        emission,
        extensions,
        asm: Assembler::new(reach, 256 + instructions * 3),
        pool: Pool::default(),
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
    let instructions = emitter.asm.position() / 4;
    emitter.mark(Mark::Other(Part::Routines));
    for (index, path) in std::mem::take(&mut emitter.slow_paths).iter().enumerate() {
        emitter.mark(Mark::SlowPath(index));
        emitter.slow_path(path);
    }
    emitter.mark(Mark::Other(Part::Routines));
    emitter.routines.write(&mut emitter.asm);
    let code = CpuCode {
        architecture: "aarch64",
        text_bytes: emitter.asm.position() as usize,
        bytes: emitter.asm.finish(&emitter.pool.bytes)?,
        scratch_bytes: emission.frames.bytes as usize,
        prepared_entry,
        stop_flag_address: STOP_FLAG_ADDRESS as usize,
        groups_per_wave: emission.function.groups_per_wave,
        row_axis: emission.function.row_axis,
        range_guard: RANGE_GUARD.as_flattened(),
        procedures: Vec::new(),
    };
    Some((code, instructions))
}

fn frame(offset: u32) -> Mem {
    Mem(FRAME, offset as i32)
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
        self.asm.align(16);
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
        match inst.op.kind {
            Kind::Branch(_) | Kind::Rename => {}
            Kind::Own(Own::Plain(row, values)) => {
                self.asm.op_with(row, &self.named_registers(inst), &values.map(i64::from)[..row.fields.len()]);
            }
            kind => {
                let operands = self.operands(inst);
                self.operation(kind, &operands);
            }
        }
    }

    fn write_poll(&mut self) {
        self.poll();
    }

    fn write_branch(&mut self, branch: &Inst<Op>, test: Test, to: Label) {
        let operands = self.operands(branch);
        match (test, operands.literal) {
            (Test::Compare(holds @ (Relation::Equal | Relation::NotEqual)), Some((_, 0))) => {
                self.asm.jump_on_zero(holds, Bits::B32, operands.inputs[0], to);
            }
            (Test::Compare(_), _) => {
                let (holds, _) = self.test(test, &operands);
                self.asm.jump_if(holds, to);
            }
            _ => {
                let (holds, lanes) = self.test_lanes(test, &operands);
                self.asm.jump_on_zero(holds, Bits::B64, lanes, to);
            }
        }
    }

    fn write_jump(&mut self, to: Label) {
        self.asm.jump(to);
    }

    fn write_epilogue(&mut self) {
        self.epilogue();
    }
}

impl Emitter<'_> {
    /// Some operands, each with its register.
    fn registers(&self, range: std::ops::Range<usize>) -> impl Iterator<Item = (Constraint, u8)> {
        let program = &self.emission.selected.program;
        let register = |(operand, location): (&Operand, &Location)| match *location {
            Location::Register(number) => (operand.constraint, registers::encoded(program.class(operand.reg), number)),
            _ => unreachable!("every operand's constraint asks for a register"),
        };
        program.operands[range.clone()].iter().zip(&self.emission.allocation.locations[range]).map(register)
    }

    /// The registers that a plain instruction's row names.
    fn named_registers(&self, inst: &Inst<Op>) -> Registers {
        let is_tied = self.registers(inst.result_range()).any(|(constraint, _)| constraint == Constraint::Tied(0));
        let all = self.registers(inst.result_range()).chain(self.registers(inst.input_range()).skip(is_tied.into()));
        all.filter(|&(constraint, _)| constraint != Constraint::Follows).map(|(_, reg)| reg).collect()
    }

    fn operands(&mut self, inst: &Inst<Op>) -> Operands {
        let [results, mut inputs] = [inst.result_range(), inst.input_range()]
            .map(|range| self.registers(range).map(|(_, reg)| reg).collect::<Registers>());
        let address = inst.op.address.map(|address| match address.base {
            Base::Frame => Mem(FRAME, address.displacement),
            Base::Pointer => Mem(inputs.remove(address.position.into()), address.displacement),
            Base::IndexedFrame => {
                debug_assert_eq!(inst.op.kind, Kind::Own(Own::Address), "selection gives the others a pointer");
                self.asm.op(general::ADD_X, &[results[0], FRAME, inputs.remove(address.position.into())]);
                Mem(results[0], address.displacement)
            }
        });
        Operands { results, inputs, address, literal: inst.op.literal }
    }

    fn operation(&mut self, kind: Kind, operands: &Operands) {
        let Operands { results, inputs, .. } = operands;
        match kind {
            Kind::Own(own) => self.own_operation(own, operands),
            Kind::Window(check) => self.window(check, results[0], inputs),
            Kind::EachLane { action, bits, descriptor, locked, .. } => {
                self.each_lane(atomic::Access { action, bits, locked }, descriptor, results);
            }
            Kind::Once { action, bits, locked } => {
                self.once(atomic::Access { action, bits, locked }, operands.place(), results);
            }
            // This orders loads and stores alike, among all cores.
            Kind::Fence => self.asm.op(general::DMB, &[]),
            Kind::Yield => self.yield_turn(),
            Kind::WaveNumber => self.wave_number(results[0]),
            _ => self.scalar(kind, operands),
        }
    }

    fn own_operation(&mut self, own: Own, operands: &Operands) {
        let Operands { results, inputs, .. } = operands;
        match own {
            Own::Plain(..) => unreachable!("it needs no operands of this form"),
            Own::Blend => self.blend(results[0], [inputs[0], inputs[1], inputs[2]]),
            Own::IfZero => {
                self.asm.op(general::CMP_W, &[inputs[0], ZERO]);
                self.asm.op_with(general::CSEL_X, &[results[0], inputs[1], inputs[2]], &[condition(Relation::Equal)]);
            }
            Own::Address => self.asm.add_immediate(Bits::B64, results[0], operands.place().0, operands.place().1),
            Own::Load(transfer) => self.asm.load(transfer, results[0], operands.place()),
            Own::Store(transfer) => self.asm.store(transfer, inputs[0], operands.place()),
            Own::LoadElements(row, lane) => {
                let base = self.asm.address(operands.place());
                self.asm.op_with(row, &[results[0], base], &[lane.into()][..row.fields.len()]);
            }
            Own::StoreStrip { strip, check: None, .. } => self.store_values(strip, inputs, operands.place()),
            Own::StoreStrip { strip, check: Some(check), is_masked } => {
                self.store_strip(strip, check, is_masked, inputs)
            }
            Own::Gather(element) => self.gather(element, results[0], inputs),
            Own::Scatter { element, fields, check, lanes } => self.scatter(element, fields, check, lanes, inputs),
        }
    }

    fn blend(&mut self, to: u8, [off, on, mask]: [u8; 3]) {
        if to == off {
            return self.asm.op(vector::BIT, &[to, on, mask]);
        }
        if to == on {
            return self.asm.op(vector::BIF, &[to, off, mask]);
        }
        self.move_vector(to, mask);
        self.asm.op(vector::BSL, &[to, on, off]);
    }
}

impl Operands {
    fn place(&self) -> Mem {
        self.address.expect("the operation has an address")
    }
}
