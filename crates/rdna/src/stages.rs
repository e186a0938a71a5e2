//! The machine stages from lowered IR to instructions on physical registers. Those of [`machine`] follow.

use wavesmith_backend::{Code, GpuCode, Job, KernargLayout, Runnable, Statistics, misallocated, unselectable};
use wavesmith_opt::Analysed;
use wavesmith_opt::pipeline::{Failure, Machine, Stage, Trace, optional, required, run_machine_stages};
use wavesmith_wave::survey::Allocated;
use wavesmith_wave::{Allocation, File, check, define_constants, dump, schedule};

use crate::budget::Budget;
use crate::decisions::decisions;
use crate::emit::{Tagging, emit};
use crate::machine::{self, Argument, ArgumentKind, Block, Chip, Kernel, Wave};
use crate::op::{Kind, Op, SCALAR, VECTOR, WHOLE};
use crate::parities::choose_parities;
use crate::select::{Options, Selected, select};
use crate::timing::Simd;

type Outcome = Result<(), Failure>;
type Action = fn(&mut Generator) -> Outcome;

#[rustfmt::skip]
pub const STAGES: &[Stage<Action>] = &[
    required("select",   |g| g.select()),
    optional("schedule", |g| g.schedule()),
    optional("parities", |g| g.parities()),
    required("allocate", |g| g.allocate()),
    required("emit",     |g| g.emit()),
];

/// What the stages have made so far.
pub struct Generator<'a> {
    function: &'a Analysed,
    job: &'a Job<'a>,
    options: Options,
    selected: Option<Selected>,
    allocated: Option<([File; 3], Allocation)>,
    blocks: Vec<Block>,
}

pub fn generate(function: &Analysed, chip: Chip, job: &Job, trace: &mut Trace) -> Result<Code, Failure> {
    let wave = match function.subgroup_size {
        32 => Wave::W32,
        64 => Wave::W64,
        lanes => return Err(Failure::Unsupported(format!("{} has no subgroups of {lanes} lanes", chip.name()))),
    };
    let layout = KernargLayout { buffers: job.buffer_slots, push_bytes: job.push_bytes };
    let options = Options {
        chip,
        wave,
        layout,
        checked_bounds: job.checked_bounds,
        wants_holders: job.wants_decisions,
        refinements: job.refinements(),
    };
    let mut generator = Generator { function, job, options, selected: None, allocated: None, blocks: Vec::new() };
    run_machine_stages(STAGES, &mut generator, trace)?;
    generator.finish(trace)
}

impl Generator<'_> {
    fn selected(&self) -> &Selected {
        self.selected.as_ref().expect("`select` has run")
    }

    fn budget(&self) -> Budget {
        Budget {
            chip: self.options.chip,
            wave: self.options.wave,
            lds_bytes: self.selected().lds_bytes,
            invocations: self.function.invocations(),
            spare: self.selected().spare_registers,
            cut_to: self.job.probes.registers,
        }
    }

    /// Where spill slots start in a lane's scratch memory. The cap keeps sums from overflowing until a kernel that
    /// needs too much is refused.
    fn slots_start(&self) -> u32 {
        self.selected().private_bytes.min(1 << 31).next_multiple_of(4)
    }

    fn select(&mut self) -> Outcome {
        let selected = select(self.function, &self.options);
        self.selected = Some(selected.map_err(|at| unselectable(self.function, at))?);
        Ok(())
    }

    fn schedule(&mut self) -> Outcome {
        let budget = self.budget();
        let program = &mut self.selected.as_mut().expect("`select` has run").program;
        let files = budget.files(budget.vector_registers());
        schedule(program, &files, &Simd { budget: &budget, files: &files });
        Ok(())
    }

    fn parities(&mut self) -> Outcome {
        if self.options.wave == Wave::W32 {
            choose_parities(&mut self.selected.as_mut().expect("`select` has run").program);
        }
        Ok(())
    }

    fn allocate(&mut self) -> Outcome {
        let refinements = self.options.refinements;
        if !refinements.remake {
            let program = &mut self.selected.as_mut().expect("`select` has run").program;
            define_constants(program, |class| (class != WHOLE).then(|| Op::new(Kind::Nothing, machine::Op::SNop)));
        }
        let program = &self.selected().program;
        let (files, allocation) = self.budget().allocate(program, refinements).map_err(misallocated)?;
        if self.job.probes.verify {
            check(program, &files, &allocation).map_err(misallocated)?;
        }
        assert_eq!(allocation.usage[WHOLE.file.index()].slots, 0, "a register for all lanes was spilled");
        self.allocated = Some((files, allocation));
        Ok(())
    }

    fn emit(&mut self) -> Outcome {
        let (_, allocation) = self.allocated.as_ref().expect("`allocate` has run");
        let (program, slots_start) = (&self.selected().program, self.slots_start());
        let tagging = if self.job.wants_decisions { Tagging::Steps } else { Tagging::None };
        self.blocks = emit(program, allocation, self.options.chip, self.options.wave, slots_start, tagging);
        Ok(())
    }

    fn finish(self, trace: &mut Trace) -> Result<Code, Failure> {
        let slots_start = self.slots_start();
        let Generator { function, job, options: Options { chip, wave, layout, .. }, blocks, .. } = self;
        let (selected, (files, allocation)) = self.selected.zip(self.allocated).expect("`allocate` has run");
        let kernel = Kernel {
            symbol: job.symbol.to_owned(),
            chip,
            wave,
            workgroup_size: function.workgroup_size,
            lds_bytes: selected.lds_bytes,
            scratch_bytes: slots_start + 4 * allocation.usage[VECTOR.file.index()].slots,
            ids: selected.ids,
            arguments: arguments(layout),
            argument_bytes: layout.bytes(),
            data: selected.tables,
        };
        let options = machine::Options { listing: job.wants_listing || job.wants_decisions, ..Default::default() };
        let output = machine::finish(blocks, &kernel, &options, trace)?;
        let allocated = Allocated { program: &selected.program, files: &files, allocation: &allocation };
        let decisions =
            selected.holders.map(|holders| decisions(&holders, &function.body, &allocated, &kernel, &output));
        let statistics = Statistics {
            instructions: output.stats.instructions,
            code_bytes: output.stats.code_bytes,
            vector_registers: output.stats.vgprs,
            scalar_registers: output.stats.sgprs,
            vector_spills: allocation.stores(VECTOR.file),
            scalar_spills: allocation.stores(SCALAR.file),
            vector_reloads: allocation.reloads(&selected.program, VECTOR.file),
            scalar_reloads: allocation.reloads(&selected.program, SCALAR.file),
            scratch_bytes: kernel.scratch_bytes,
            waves_per_simd: Some(output.stats.waves_per_simd),
        };
        let runnable = Runnable::Gpu(GpuCode { object: output.object, layout });
        Ok(Code { runnable, statistics, listing: output.listing, decisions })
    }
}

impl Machine for Generator<'_> {
    fn dump(&self) -> String {
        let program = &self.selected().program;
        match &self.allocated {
            _ if !self.blocks.is_empty() => {
                machine::code_text(&self.blocks, self.options.chip.isa(), self.options.wave)
            }
            Some((files, allocation)) => dump(program, files, Some(allocation)).to_string(),
            None => dump(program, &self.budget().files(self.budget().vector_registers()), None).to_string(),
        }
    }
}

/// What the code object's metadata says of the kernarg segment.
fn arguments(layout: KernargLayout) -> Vec<Argument> {
    let argument = |kind, offset, size| Argument { name: None, kind, offset, size };
    let addresses = (0..layout.buffers).map(|slot| argument(ArgumentKind::Buffer, layout.address(slot), 8));
    let lengths = (0..layout.buffers).map(|slot| argument(ArgumentKind::Value, layout.length(slot), 4));
    let push = (layout.push_bytes > 0).then(|| argument(ArgumentKind::Value, layout.push(), layout.push_bytes));
    let counts = (0..3).map(|axis| argument(ArgumentKind::WorkgroupCount(axis as u8), layout.groups() + 4 * axis, 4));
    addresses.chain(lengths).chain(push).chain(counts).collect()
}
