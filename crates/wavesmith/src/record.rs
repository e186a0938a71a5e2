//! All that one compile did, from which the command makes its report.

use spirv::Op as Spv;
use wavesmith_ir::{Builder, Function};
use wavesmith_opt::pipeline::Snapshot;
use wavesmith_spirv::{Error, HEADER_WORDS, Interface, Options, Source, instruction_head, instructions};

/// Tells the lines that are added from the module's own.
const ADDED_COLUMN: u32 = u32::MAX;

/// What [`Compiler::explain`](crate::Compiler::explain) gives.
#[derive(Default)]
pub struct Record {
    /// The module that was read. Empty if the kernel was IR.
    pub spirv: Vec<u32>,
    /// The files whose text is in the module.
    pub sources: Vec<Source>,
    /// From `read` to the last pass.
    pub stages: Vec<Snapshot>,
    /// For each instruction of the first stage, the number of the SPIR-V instruction that it was made for.
    pub spirv_origins: Vec<Option<u32>>,
}

impl Record {
    /// Reads a module as if each of its instructions were a line of source.
    pub(crate) fn read(
        &mut self,
        words: &[u32],
        options: &Options,
        builder: &mut Builder,
    ) -> Result<(Function, Interface), Error> {
        self.spirv = words.to_vec();
        let (function, interface) = wavesmith_spirv::read(&with_numbered_lines(&self.spirv), options, builder)?;
        let places = function.body.origins.iter().map(|origin| function.debug.locations[origin.location as usize]);
        self.spirv_origins = places.map(|place| (place.column == ADDED_COLUMN).then_some(place.line)).collect();
        self.sources.clone_from(&interface.sources);
        Ok((function, interface))
    }
}

/// For each function, whether it has no line though the module has. Such a one, like those in which naga divides,
/// belongs to the line of its call.
fn helpers(words: &[u32]) -> Vec<bool> {
    let mut has_lines = Vec::new();
    for (op, _) in instructions(words) {
        match (op, has_lines.last_mut()) {
            (Some(Spv::Function), _) => has_lines.push(false),
            (Some(Spv::Line), Some(has_line)) => *has_line = true,
            _ => {}
        }
    }
    let any = has_lines.contains(&true);
    has_lines.iter().map(|&own| any && !own).collect()
}

/// Puts an `OpLine` before each instruction of a block where one may stand.
fn with_numbered_lines(words: &[u32]) -> Vec<u32> {
    let mut numbered = Vec::from_iter(words.iter().copied().take(HEADER_WORDS));
    let (mut copied, mut is_in_block, mut follows_merge) = (numbered.len(), false, false);
    let (mut helpers, mut is_helper) = (helpers(words).into_iter(), false);
    for ((op, inst), number) in instructions(words).zip(0..) {
        match op {
            Some(Spv::Function) => is_helper = helpers.next() == Some(true),
            Some(Spv::Label) => is_in_block = !is_helper,
            Some(Spv::FunctionEnd) => is_in_block = false,
            Some(Spv::Phi | Spv::Line | Spv::NoLine) => {}
            _ if is_in_block && !follows_merge => {
                numbered.extend([instruction_head(Spv::Line, 3), 0, number, ADDED_COLUMN])
            }
            _ => {}
        }
        follows_merge = matches!(op, Some(Spv::LoopMerge | Spv::SelectionMerge));
        numbered.extend(inst);
        copied += inst.len();
    }
    numbered.extend(&words[copied..]);
    numbered
}
