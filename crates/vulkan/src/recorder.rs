//! A command buffer's state while it is recorded. Each dispatch takes its own copy of what is bound.

use std::sync::Arc;

use ash::vk;
use smallvec::SmallVec;

use crate::commands::{Command, Groups};
use crate::descriptors::{Set, SetLayout};
use crate::error::{Result, failure};
use crate::limits::{BOUND_SETS, PUSH_BYTES};
use crate::memory::Resource;
use crate::pipeline::Pipeline;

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
        Arc::make_mut(&mut self.commands).push(command);
    }

    pub fn fail(&mut self, code: vk::Result) {
        self.failure.get_or_insert(code);
    }

    pub fn finished(&self) -> Result<Arc<Vec<Command>>> {
        self.failure.map_or_else(|| Ok(self.commands.clone()), Err)
    }

    pub fn include(&mut self, secondary: Result<Arc<Vec<Command>>>) {
        match secondary {
            Ok(commands) => Arc::make_mut(&mut self.commands).extend_from_slice(&commands),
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

    /// The set that push descriptors go to. It keeps what was pushed before, if that had the same layout.
    pub fn pushed_set(&mut self, index: u32, layout: &Arc<SetLayout>) -> &Set {
        let bound = &mut self.sets[index as usize];
        bound.take_if(|bound| !bound.is_pushed || bound.set.layout != *layout);
        let new =
            || BoundSet { set: Set::new(layout.clone()).into(), dynamic_offsets: SmallVec::new(), is_pushed: true };
        &bound.get_or_insert_with(new).set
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
        let buffers = pipeline.bindings().map(|binding| self.buffer(binding)).collect::<Result<_>>()?;
        Ok(Command::Dispatch { push: pipeline.push_block(&self.push, base), pipeline, groups, buffers })
    }

    fn buffer(&self, binding: &wavesmith::Binding) -> Result<Resource> {
        let bound = self.sets.get(binding.set as usize).and_then(Option::as_ref);
        match bound.and_then(|bound| bound.set.resolve((binding.binding, binding.element), &bound.dynamic_offsets)) {
            None => Err(failure!(ERROR_UNKNOWN, "a dispatch uses buffer {binding}, which no bound set has")),
            Some(Resource::Block { .. }) if binding.written => {
                Err(failure!(ERROR_UNKNOWN, "a dispatch writes buffer {binding}, which is an inline uniform block"))
            }
            Some(resource) => Ok(resource),
        }
    }
}
