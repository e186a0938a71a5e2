//! The back end for AMD's RDNA GPUs. No AMD GPU has run its code.
//!
//! Internal to Wavesmith: this interface changes between releases. Use the `wavesmith` crate.

mod arguments;
mod emit;
mod exec;
pub mod machine;
mod op;
mod order;
mod record;
mod select;

pub use arguments::Layout;
pub use machine::Error;
use machine::{Chip, Kernel, Output, Wave};
use op::{Op, SCALAR, VECTOR, WHOLE};
pub use record::{Limit, Occupancy, Record};
use wavesmith_ir::Function;
use wavesmith_opt::Lanes;
use wavesmith_wave::survey::Allocated;
use wavesmith_wave::{Allocation, Class, File, Graph, Location, Move, Program, Spill, allocate, check};

/// Enough for any reduction or scan, so that these registers are never spilled.
const WHOLE_REGISTERS: u32 = 12;
/// The fewest registers with which every instruction fits, and the ids that a wave starts with.
const LEAST_VECTOR_REGISTERS: u32 = 16;
const LEAST_SCALAR_REGISTERS: u32 = 16;

#[derive(Clone, Debug)]
pub struct Options {
    pub chip: Chip,
    pub symbol: String,
    pub layout: Layout,
    pub checked_bounds: bool,
    /// The source writes all its workgroup and private memory before reading any, so nothing need be cleared.
    pub zeroes_its_variables: bool,
    /// Cuts each register file to this many, or to what one instruction needs.
    pub registers: Option<u32>,
    /// Runs the allocation checker.
    pub check: bool,
    pub machine: machine::Options,
}

#[derive(Clone, Debug)]
pub struct Code {
    pub output: Output,
    pub layout: Layout,
    /// The stores of registers to spill slots that the code has.
    pub vector_spills: u32,
    pub scalar_spills: u32,
    /// For each lane.
    pub scratch_bytes: u32,
}

/// Compiles a function that has been through legalisation and the lowering of divisions.
/// `finished` is told the name of each stage as it ends.
pub fn compile(
    function: &Function,
    options: &Options,
    mut record: Option<&mut Record>,
    finished: &mut dyn FnMut(&'static str),
) -> Result<Code, Error> {
    let Options { chip, layout, .. } = *options;
    let wave = match function.subgroup_size {
        32 => Wave::W32,
        64 => Wave::W64,
        lanes => return Err(Error::Unfit(format!("{} has no subgroups of {lanes} lanes", chip.name()))),
    };
    let lanes = Lanes::of(function);
    finished("lanes");
    let mut selected = select::select(function, &lanes, options, wave, record.as_deref_mut()).map_err(|at| {
        let (op, ty) = (function.body[at].op.name(), function.body.ty(at).name());
        Error::Internal(format!("{} has no code for `{op}` on {ty}", chip.name()))
    })?;
    finished("select");
    let budget = Budget { options, wave, lds_bytes: selected.lds_bytes, invocations: function.invocations() };
    order::load_early(&mut selected.program, budget.vector_registers());
    finished("order");
    let (files, allocation) = budget.allocate(&selected.program)?;
    finished("allocate");
    if options.check {
        check(&selected.program, &files, &allocation)?;
        finished("check");
    }
    let [vector, whole] = [VECTOR, WHOLE].map(|class| allocation.usage[class.file as usize]);
    assert_eq!(whole.slots, 0, "a register for all lanes was spilled");
    let slots_start = selected.private_bytes.min(1 << 31).next_multiple_of(4);
    let blocks = emit::emit(&selected.program, &allocation, wave, slots_start, record.is_some());
    finished("emit");
    let kernel = Kernel {
        symbol: options.symbol.clone(),
        chip,
        wave,
        workgroup_size: function.workgroup_size,
        lds_bytes: selected.lds_bytes,
        scratch_bytes: slots_start + 4 * vector.slots,
        ids: selected.ids,
        arguments: layout.arguments(),
        argument_bytes: layout.bytes(),
        data: selected.tables,
    };
    let listing = options.machine.listing || record.is_some();
    let output = machine::finish(blocks, &kernel, &machine::Options { listing, ..options.machine })?;
    finished("finish");
    if let Some(record) = record {
        let allocated = Allocated { program: &selected.program, files: &files, allocation: &allocation };
        record.complete(&function.body, &allocated, &kernel, &output);
    }
    let stored = |class: Class| {
        let is_store = |step: &&Move| step.class.file == class.file && matches!(step.to, Location::Slot(_));
        allocation.moves.iter().flatten().filter(is_store).map(|step| u32::from(step.class.width)).sum()
    };
    Ok(Code {
        output,
        layout,
        vector_spills: stored(VECTOR),
        scalar_spills: stored(SCALAR),
        scratch_bytes: kernel.scratch_bytes,
    })
}

/// Decides how many vector registers a kernel gets.
struct Budget<'a> {
    options: &'a Options,
    wave: Wave,
    lds_bytes: u32,
    invocations: u32,
}

impl Budget<'_> {
    fn waves(&self, registers: u32) -> u32 {
        self.options.chip.waves_per_simd(self.wave, registers, self.lds_bytes, self.invocations)
    }

    fn cut(&self, registers: u32, least: u32) -> u32 {
        self.options.registers.map_or(registers, |wanted| wanted.max(least).min(registers))
    }

    /// The registers that cost no wave.
    fn vector_registers(&self) -> u32 {
        self.cut(self.options.chip.vgprs_for(self.wave, self.waves(1)), LEAST_VECTOR_REGISTERS)
    }

    /// In the order of the classes in [`op`].
    fn files(&self, vector: u32) -> [File; 3] {
        // In wave32 the high half of `vcc` is free for any use.
        let scalar =
            self.cut(self.options.chip.generation().sgprs + u32::from(self.wave == Wave::W32), LEAST_SCALAR_REGISTERS);
        let lanes = Spill::Lanes { host: VECTOR.file, lanes: self.wave.lanes() };
        [
            File { name: "vector", registers: vector, graph: Graph::Logical, spill: Spill::Memory },
            File { name: "scalar", registers: scalar, graph: Graph::Linear, spill: lanes },
            File { name: "whole", registers: WHOLE_REGISTERS, graph: Graph::Linear, spill: Spill::Memory },
        ]
    }

    /// Spills only what keeps a workgroup from running, and gives up idle registers where that gains a wave.
    fn allocate(&self, program: &Program<Op>) -> Result<([File; 3], Allocation), Error> {
        let chip = self.options.chip;
        let most = chip.vgprs_for(self.wave, chip.least_waves(self.wave, self.invocations));
        let set_aside = if program.regs.iter().any(|reg| reg.class == WHOLE) { WHOLE_REGISTERS } else { 0 };
        let files = self.files(self.cut(most.saturating_sub(set_aside), LEAST_VECTOR_REGISTERS));
        let allocation = allocate(program, &files)?;
        let [used, whole] = [VECTOR, WHOLE].map(|class| allocation.usage[class.file as usize].registers);
        let fewer = (self.waves(used + whole) + 1..=self.waves(1))
            .map(|waves| chip.vgprs_for(self.wave, waves))
            .find(|&fewer| self.waves(fewer) > self.waves(used + whole));
        if let Some(fewer) = fewer.map(|fewer| fewer.saturating_sub(whole)).filter(|fewer| 5 * fewer >= 4 * used) {
            let files = self.files(fewer);
            match allocate(program, &files) {
                Ok(tighter) if tighter.usage[VECTOR.file as usize].spills == 0 => return Ok((files, tighter)),
                _ => {}
            }
        }
        Ok((files, allocation))
    }
}
