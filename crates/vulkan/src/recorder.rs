//! A command buffer's state while it is recorded. Each dispatch takes its own copy of what is bound.

use std::sync::Arc;

use ash::vk;
use smallvec::SmallVec;
use wavesmith::{Binding, BindingKind};

use crate::commands::{Command, Groups};
use crate::descriptors::{Set, SetLayout};
use crate::error::{Result, failure};
use crate::heap;
use crate::limits::{BOUND_SETS, PUSH_BYTES};
use crate::pipeline::Pipeline;
use crate::resource::Resource;
use crate::transfer::Transfer;

#[derive(Default)]
pub struct Recorder {
    /// Shared with the submissions that have yet to run.
    commands: Arc<Vec<Command>>,
    pipeline: Option<Arc<Pipeline>>,
    sets: [Option<BoundSet>; BOUND_SETS],
    push: Vec<u8>,
    /// The first mistake, which is reported when recording ends.
    failure: Option<vk::Result>,
}

struct BoundSet {
    set: Arc<Set>,
    dynamic_offsets: SmallVec<[u32; 4]>,
    is_pushed: bool,
}

impl Recorder {
    pub fn record(&mut self, command: Command) {
        self.record_all(std::iter::once(command));
    }

    fn record_all(&mut self, new: impl ExactSizeIterator<Item = Command>) {
        if self.failure.is_some() {
            return;
        }
        let commands = Arc::make_mut(&mut self.commands);
        let recorded = heap::require_growth(commands.try_reserve(new.len())).and_then(|()| {
            new.into_iter().try_for_each(|command| heap::require_room().map(|()| commands.push(command)))
        });
        self.failure = recorded.err();
    }

    pub fn fail(&mut self, code: vk::Result) {
        self.failure.get_or_insert(code);
    }

    pub fn finished(&self) -> Result<Arc<Vec<Command>>> {
        self.failure.map_or_else(|| Ok(self.commands.clone()), Err)
    }

    pub fn include(&mut self, secondary: Result<Arc<Vec<Command>>>) {
        match secondary {
            Ok(commands) => self.record_all(commands.iter().cloned()),
            Err(code) => self.fail(code),
        }
    }

    pub fn transfer(&mut self, checked: Result<Vec<Transfer>>) {
        match checked {
            Ok(transfers) => self.record_all(transfers.into_iter().map(Box::new).map(Command::Transfer)),
            Err(code) => self.fail(code),
        }
    }

    pub fn bind_pipeline(&mut self, pipeline: Arc<Pipeline>) {
        self.pipeline = Some(pipeline);
    }

    pub fn bind_sets(&mut self, first: u32, sets: impl Iterator<Item = Arc<Set>>, mut dynamic_offsets: &[u32]) {
        for (bound, set) in self.sets.iter_mut().skip(first as usize).zip(sets) {
            let own = dynamic_offsets.split_off(..set.layout.dynamic_offsets).unwrap_or_default();
            *bound = Some(BoundSet { set, dynamic_offsets: own.into(), is_pushed: false });
        }
    }

    /// Lets `write` change the set of push descriptors. That keeps what was pushed before, if it had the same layout.
    pub fn push_descriptors(&mut self, index: u32, layout: &Arc<SetLayout>, write: impl FnOnce(&Set)) {
        let bound = &mut self.sets[index as usize];
        let kept = bound.take().filter(|bound| bound.is_pushed && bound.set.layout == *layout);
        match kept.map_or_else(|| Set::new(layout.clone(), 0).map(Arc::new), |kept| Ok(kept.set)) {
            Ok(set) => write(&bound.insert(BoundSet { set, dynamic_offsets: SmallVec::new(), is_pushed: true }).set),
            Err(code) => self.fail(code),
        }
    }

    pub fn push_constants(&mut self, offset: u32, bytes: &[u8]) {
        self.push.resize(PUSH_BYTES, 0);
        self.push.iter_mut().skip(offset as usize).zip(bytes).for_each(|(old, new)| *old = *new);
    }

    pub fn dispatch(&mut self, base: [u32; 3], groups: Groups) {
        match self.dispatch_command(base, groups) {
            Ok(command) => self.record(command),
            Err(code) => self.fail(code),
        }
    }

    fn dispatch_command(&self, base: [u32; 3], groups: Groups) -> Result<Command> {
        let pipeline = self.pipeline.clone().ok_or_else(|| failure!(ERROR_UNKNOWN, "a dispatch has no pipeline"))?;
        let resources = pipeline.bindings().iter().map(|binding| self.resource(binding)).collect::<Result<_>>()?;
        Ok(Command::Dispatch { push: pipeline.push_block(&self.push, base), pipeline, groups, resources })
    }

    fn resource(&self, binding: &Binding) -> Result<Resource> {
        let missing = || failure!(ERROR_UNKNOWN, "a dispatch uses {binding}, which no bound set has");
        let BoundSet { set, dynamic_offsets, is_pushed } =
            self.sets.get(binding.set as usize).and_then(Option::as_ref).ok_or_else(missing)?;
        let declared = set.layout.declared(binding.binding).ok_or_else(missing)?;
        if !serves(declared.kind, binding) {
            let (kind, number) = (binding.kind, declared.kind.as_raw());
            return Err(failure!(
                ERROR_UNKNOWN,
                "VkDescriptorType {number} can't serve {binding}, of the kind {kind:?}"
            ));
        } else if declared.is_loose() && !is_pushed {
            return Ok(Resource::Loose(set.clone(), dynamic_offsets[..].into()));
        }
        set.resolve(binding, dynamic_offsets).ok_or_else(missing)
    }
}

/// Whether a descriptor of this type has what the binding needs. That is looser than Vulkan's rules.
fn serves(kind: vk::DescriptorType, binding: &Binding) -> bool {
    use vk::DescriptorType as Is;
    match kind {
        Is::INLINE_UNIFORM_BLOCK if binding.written || binding.is_table => false,
        Is::SAMPLER => binding.kind == BindingKind::Sampler,
        Is::SAMPLED_IMAGE | Is::STORAGE_IMAGE | Is::UNIFORM_TEXEL_BUFFER | Is::STORAGE_TEXEL_BUFFER => {
            !binding.kind.is_buffer() && binding.kind != BindingKind::Sampler
        }
        Is::COMBINED_IMAGE_SAMPLER => !binding.kind.is_buffer(),
        _ => binding.kind.is_buffer(),
    }
}
