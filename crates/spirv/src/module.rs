//! One scan of the module, which finds where everything is. Nothing is copied.

use std::ops::Range;

use spirv::{Capability, Decoration, ExecutionMode, ExecutionModel, Op as Spv, StorageClass};

use crate::binary::{HEADER_WORDS, Id, Instruction, first, is_access_chain, split, string, string_bytes};
use crate::error::{Place, Result, invalid, require, too_large, unsupported};
use crate::limits;

pub(crate) const NO_MEMBER: u32 = u32::MAX;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Role {
    #[default]
    Other,
    /// An index into [`Module::blocks`].
    Label(u32),
    /// An index into [`Module::functions`].
    Function(u32),
    /// The offset of the `OpString`.
    String(u32),
    Import(InstructionSet),
    /// A variable or a parameter that nothing writes.
    Unwritten,
    /// A variable that is only ever given this id, as a whole.
    Holds(Id),
    Written,
    /// A pointer into this variable or parameter.
    Inside(Id),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum InstructionSet {
    Glsl,
    DebugInfo,
    Printf,
    /// Has no effect on what a kernel computes.
    Ignored,
    Unknown,
}

#[derive(Clone, Copy, Default)]
struct Entry {
    role: Role,
    /// The offset of its `OpName`, or 0.
    name: u32,
    /// One more than the index of its last note, or 0.
    notes: u32,
}

/// A decoration, or a member's name.
#[derive(Clone, Copy)]
pub(crate) struct Note<'a> {
    pub member: u32,
    /// `None` for a name.
    pub decoration: Option<Decoration>,
    pub operands: &'a [u32],
    earlier: u32,
}

impl Note<'_> {
    pub fn number(&self) -> u32 {
        self.operands.first().copied().unwrap_or(0)
    }
}

/// The offsets of a basic block's parts.
#[derive(Clone, Copy, Default)]
pub(crate) struct Block {
    pub label: Id,
    pub start: u32,
    pub after_phis: u32,
    /// 0 if it has no merge instruction.
    pub merge: u32,
    pub terminator: u32,
}

#[derive(Clone)]
pub(crate) struct Function {
    pub id: Id,
    /// The offset of its first parameter.
    pub parameters: u32,
    pub blocks: Range<u32>,
    calls: Range<usize>,
    pub end: u32,
}

#[derive(Clone, Copy)]
pub(crate) struct EntryPoint<'a> {
    pub model: u32,
    pub function: Id,
    pub name: &'a [u32],
}

#[derive(Default)]
pub(crate) struct Module<'a> {
    pub words: &'a [u32],
    entries: Vec<Entry>,
    notes: Vec<Note<'a>>,
    pub entry_points: Vec<EntryPoint<'a>>,
    /// The operands of each `OpExecutionMode` and `OpExecutionModeId`.
    pub modes: Vec<&'a [u32]>,
    /// The offset of each `OpSource` that holds text.
    pub sources: Vec<u32>,
    /// The constant that is decorated as the workgroup size.
    pub workgroup_size: Option<Id>,
    /// Where the types, constants and global variables are.
    pub declarations: Range<u32>,
    pub functions: Vec<Function>,
    pub blocks: Vec<Block>,
    /// The offset of each call.
    calls: Vec<u32>,
    /// Whether there is any variable in the Function or the Private storage class.
    pub has_private_variables: bool,
    /// Whether workgroup variables that are blocks share their memory. Otherwise `Block` means nothing there.
    pub has_workgroup_blocks: bool,
}

impl<'a> Module<'a> {
    pub fn scan(words: &'a [u32]) -> Result<Self> {
        let entries = vec![Entry::default(); id_bound(words)?];
        let mut module = Module { words, entries, notes: Vec::with_capacity(32), ..Module::default() };
        let mut at = HEADER_WORDS as u32;
        module.scan_sections(&mut at).map_err(|error| error.at(Place::Word(at as usize)))?;
        Ok(module)
    }

    fn scan_sections(&mut self, at: &mut u32) -> Result<()> {
        let end = self.words.len() as u32;
        while *at < end {
            let inst = self.instruction(*at)?;
            if !self.scan_preamble(inst)? {
                break;
            }
            *at = inst.end();
        }
        self.declarations = *at..end;
        while *at < end {
            let inst = self.instruction(*at)?;
            if inst.op == Spv::Function {
                self.declarations.end = self.declarations.end.min(*at);
                self.scan_function(inst, at)?;
            } else {
                if !self.scan_preamble(inst)? {
                    self.track_writes(inst)?;
                }
                *at = inst.end();
            }
        }
        Ok(())
    }

    /// Returns false for an instruction that belongs to a later section.
    fn scan_preamble(&mut self, inst: Instruction<'a>) -> Result<bool> {
        let operands = inst.operands;
        match inst.op {
            Spv::Capability => {
                // The capabilities for 8- and 16-bit access imply the plain one.
                let layouts = [
                    Capability::WorkgroupMemoryExplicitLayoutKHR,
                    Capability::WorkgroupMemoryExplicitLayout8BitAccessKHR,
                    Capability::WorkgroupMemoryExplicitLayout16BitAccessKHR,
                ];
                self.has_workgroup_blocks |= layouts.iter().any(|&layout| operands == [layout as u32]);
            }
            Spv::Extension | Spv::MemoryModel | Spv::ModuleProcessed | Spv::Nop => {}
            Spv::SourceExtension | Spv::SourceContinued | Spv::DecorationGroup => {}
            Spv::DecorateString | Spv::MemberDecorateString => {}
            Spv::Source if operands.len() > 3 => self.sources.push(inst.at),
            Spv::Source => {}
            Spv::String => self.set_role(first::<1>(operands)?[0], Role::String(inst.at))?,
            Spv::ExtInstImport => {
                let ([id], name) = split(operands)?;
                self.set_role(id, Role::Import(instruction_set(name)))?;
            }
            Spv::EntryPoint => {
                let ([model, function], name) = split(operands)?;
                self.entry_points.push(EntryPoint { model, function, name });
            }
            Spv::ExecutionMode | Spv::ExecutionModeId => self.modes.push(operands),
            Spv::Name => self.entry_mut(first::<1>(operands)?[0])?.name = inst.at,
            Spv::MemberName => {
                let ([id, member], operands) = split(operands)?;
                self.add_note(id, Note { member, decoration: None, operands, earlier: 0 })?;
            }
            Spv::Decorate | Spv::DecorateId => {
                let ([id], decoration) = split(operands)?;
                self.decorate(id, NO_MEMBER, decoration)?;
            }
            Spv::MemberDecorate => {
                let ([id, member], decoration) = split(operands)?;
                self.decorate(id, member, decoration)?;
            }
            Spv::GroupDecorate | Spv::GroupMemberDecorate => self.decorate_group(inst)?,
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn decorate(&mut self, id: Id, member: u32, words: &'a [u32]) -> Result<()> {
        let ([number], operands) = split(words)?;
        let decoration = Decoration::from_u32(number);
        if decoration.is_none() {
            return Ok(());
        }
        self.add_note(id, Note { member, decoration, operands, earlier: 0 })
    }

    fn decorate_group(&mut self, inst: Instruction) -> Result<()> {
        let ([group], targets) = split(inst.operands)?;
        let notes: Vec<Note> = self.notes(group).collect();
        for target in targets.chunks(if inst.op == Spv::GroupDecorate { 1 } else { 2 }) {
            if self.notes.len() > self.words.len() * 4 {
                return Err(too_large!("decoration groups expand to too many decorations"));
            }
            for &note in &notes {
                self.add_note(target[0], Note { member: target.get(1).copied().unwrap_or(NO_MEMBER), ..note })?;
            }
        }
        Ok(())
    }

    fn add_note(&mut self, id: Id, note: Note<'a>) -> Result<()> {
        let is_builtin = note.member == NO_MEMBER && note.decoration == Some(Decoration::BuiltIn);
        if is_builtin && note.number() == spirv::BuiltIn::WorkgroupSize as u32 {
            self.workgroup_size = Some(id);
        }
        let link = self.notes.len() as u32 + 1;
        let earlier = std::mem::replace(&mut self.entry_mut(id)?.notes, link);
        self.notes.push(Note { earlier, ..note });
        Ok(())
    }

    fn scan_function(&mut self, head: Instruction, at: &mut u32) -> Result<()> {
        let [_, id] = first(head.operands)?;
        self.set_role(id, Role::Function(self.functions.len() as u32))?;
        let (first_block, first_call) = (self.blocks.len() as u32, self.calls.len());
        let mut open: Option<Block> = None;
        *at = head.end();
        loop {
            require!((*at as usize) < self.words.len(), "the module ends inside a function");
            let inst = self.instruction(*at)?;
            match (inst.op, &mut open) {
                (Spv::Label, None) => {
                    let [label] = first(inst.operands)?;
                    self.set_role(label, Role::Label(self.blocks.len() as u32))?;
                    open = Some(Block { label, start: inst.end(), after_phis: inst.end(), ..Block::default() });
                }
                (Spv::FunctionEnd, None) => {
                    let (blocks, calls) = (first_block..self.blocks.len() as u32, first_call..self.calls.len());
                    self.functions.push(Function { id, parameters: head.end(), blocks, calls, end: inst.at });
                    *at = inst.end();
                    return Ok(());
                }
                (Spv::FunctionParameter, None) => self.set_role(first::<2>(inst.operands)?[1], Role::Unwritten)?,
                (Spv::Line | Spv::NoLine | Spv::ExtInst | Spv::Nop, None) => {}
                (op, None) => return Err(invalid!("Op{op:?} is outside any block")),
                (Spv::Label | Spv::FunctionEnd, Some(_)) => return Err(invalid!("a block has no terminator")),
                (Spv::Phi, Some(block)) => block.after_phis = inst.end(),
                (Spv::LoopMerge | Spv::SelectionMerge, Some(block)) => block.merge = inst.at,
                (op, Some(block)) if is_terminator(op) => {
                    self.blocks.push(Block { terminator: inst.at, ..*block });
                    open = None;
                }
                (op, Some(_)) => {
                    if op == Spv::FunctionCall {
                        self.calls.push(inst.at);
                    }
                    self.track_writes(inst)?;
                }
            }
            *at = inst.end();
        }
    }

    /// Finds the variables that are only a copy of one value.
    #[inline]
    fn track_writes(&mut self, inst: Instruction) -> Result<()> {
        match (inst.op, inst.operands) {
            (Spv::Variable, &[_, id, class, ref initialiser @ ..]) => {
                self.has_private_variables |=
                    class == StorageClass::Function as u32 || class == StorageClass::Private as u32;
                self.set_role(id, initialiser.first().map_or(Role::Unwritten, |&value| Role::Holds(value)))?;
            }
            (Spv::Load, _) => {}
            (Spv::Store, &[pointer, value, ..]) => match self.role(pointer) {
                Role::Unwritten => self.entries[pointer as usize].role = Role::Holds(value),
                Role::Holds(held) if held == value => {}
                _ => self.mark_written(pointer),
            },
            (Spv::CopyMemory, &[target, ..]) => self.mark_written(target),
            (op, &[_, id, base, ..]) if is_access_chain(op) || op == Spv::CopyObject => {
                if let Some(root) = self.root(base) {
                    self.set_role(id, Role::Inside(root))?;
                }
            }
            _ => inst.pointer_operands().iter().for_each(|&pointer| self.mark_written(pointer)),
        }
        Ok(())
    }

    fn mark_written(&mut self, pointer: Id) {
        if let Some(root) = self.root(pointer) {
            self.entries[root as usize].role = Role::Written;
        }
    }

    /// The variable or parameter that a pointer is derived from.
    #[inline]
    pub fn root(&self, pointer: Id) -> Option<Id> {
        match self.role(pointer) {
            Role::Inside(root) => Some(root),
            Role::Unwritten | Role::Holds(_) | Role::Written => Some(pointer),
            _ => None,
        }
    }

    fn entry_mut(&mut self, id: Id) -> Result<&mut Entry> {
        self.entries.get_mut(id as usize).ok_or_else(|| invalid!("%{id} is past the module's id bound"))
    }

    fn set_role(&mut self, id: Id, role: Role) -> Result<()> {
        let entry = self.entry_mut(id)?;
        require!(entry.role == Role::Other, "%{id} is defined twice");
        entry.role = role;
        Ok(())
    }

    pub fn bound(&self) -> usize {
        self.entries.len()
    }

    #[inline]
    pub fn instruction(&self, at: u32) -> Result<Instruction<'a>> {
        Instruction::decode(self.words, at)
    }

    /// The instructions in a range that the scan has passed.
    pub fn instructions(&self, range: Range<u32>) -> impl Iterator<Item = Instruction<'a>> + use<'a> {
        let (words, mut at) = (self.words, range.start);
        std::iter::from_fn(move || {
            let inst = (at < range.end).then(|| Instruction::decode(words, at))?.ok()?;
            at = inst.end();
            Some(inst)
        })
    }

    #[inline]
    pub fn role(&self, id: Id) -> Role {
        self.entries.get(id as usize).map_or(Role::Other, |entry| entry.role)
    }

    pub fn function(&self, id: Id) -> Result<u32> {
        match self.role(id) {
            Role::Function(index) if !self.functions[index as usize].blocks.is_empty() => Ok(index),
            _ => Err(invalid!("%{id} is not a function with a body")),
        }
    }

    /// The offsets of a function's calls.
    pub fn calls_in(&self, function: u32) -> &[u32] {
        &self.calls[self.functions[function as usize].calls.clone()]
    }

    /// An id's notes, last first.
    #[inline]
    pub fn notes(&self, id: Id) -> impl Iterator<Item = Note<'a>> {
        let note = |link: u32| self.notes.get((link as usize).wrapping_sub(1)).copied();
        let last = self.entries.get(id as usize).and_then(|entry| note(entry.notes));
        std::iter::successors(last, move |later| note(later.earlier))
    }

    /// The first operand of a decoration that the id has, or 0 if it takes none.
    pub fn decoration(&self, id: Id, decoration: Decoration) -> Option<u32> {
        self.notes(id).find(|note| note.member == NO_MEMBER && note.decoration == Some(decoration)).map(|n| n.number())
    }

    pub fn has(&self, id: Id, decoration: Decoration) -> bool {
        self.decoration(id, decoration).is_some()
    }

    #[inline]
    pub fn is_named(&self, id: Id) -> bool {
        self.entries.get(id as usize).is_some_and(|entry| entry.name != 0)
    }

    /// The text of an `OpString`, or else the id's name. Empty if there is neither.
    pub fn text(&self, id: Id) -> String {
        let at = match self.role(id) {
            Role::String(at) => at,
            _ if self.is_named(id) => self.entries[id as usize].name,
            _ => return String::new(),
        };
        self.instruction(at).map_or(String::new(), |inst| string(&inst.operands[1..]))
    }

    /// An entry point's execution modes, each with its operands.
    pub fn modes_of(&self, entry: EntryPoint) -> impl Iterator<Item = (ExecutionMode, &'a [u32])> {
        self.modes.iter().filter_map(move |words| match **words {
            [target, mode, ref operands @ ..] if target == entry.function => {
                Some((ExecutionMode::from_u32(mode)?, operands))
            }
            _ => None,
        })
    }

    /// Whether a variable or a parameter is volatile or coherent.
    pub fn is_volatile(&self, id: Id) -> bool {
        self.has(id, Decoration::Volatile) || self.has(id, Decoration::Coherent)
    }

    pub fn compute_entry_points(&self) -> Result<impl Iterator<Item = EntryPoint<'a>> + Clone> {
        let is_compute = |entry: &EntryPoint| entry.model == ExecutionModel::GLCompute as u32;
        match self.entry_points.first() {
            None => Err(invalid!("the module has no entry point")),
            Some(other) if !self.entry_points.iter().any(is_compute) => Err(other.wrong_stage()),
            Some(_) => Ok(self.entry_points.iter().copied().filter(is_compute)),
        }
    }

    pub fn entry_point(&self, name: Option<&str>) -> Result<EntryPoint<'a>> {
        let all = self.compute_entry_points()?;
        let is_wanted = |entry: &EntryPoint| name.is_none_or(|name| string_bytes(entry.name).eq(name.bytes()));
        let mut wanted = all.clone().filter(is_wanted);
        let names = || all.clone().map(|entry| string(entry.name)).collect::<Vec<_>>().join(", ");
        match (wanted.next(), wanted.next()) {
            (Some(entry), None) => Ok(entry),
            (Some(_), Some(_)) => Err(invalid!("the module has several entry points; choose one of: {}", names())),
            _ => Err(self.entry_points.iter().find(|entry| is_wanted(entry)).map_or_else(
                || invalid!("there is no entry point `{}`; the module has: {}", name.unwrap_or_default(), names()),
                EntryPoint::wrong_stage,
            )),
        }
    }
}

impl EntryPoint<'_> {
    fn wrong_stage(&self) -> crate::Error {
        let name = string(self.name);
        match ExecutionModel::from_u32(self.model) {
            Some(ExecutionModel::Kernel) => unsupported!("`{name}` is an OpenCL kernel; only Vulkan's are supported"),
            Some(stage) => unsupported!("`{name}` is a {stage:?} shader; only the compute stage is supported"),
            None => invalid!("`{name}` has the unknown execution model {}", self.model),
        }
    }
}

/// Checks the header.
fn id_bound(words: &[u32]) -> Result<usize> {
    let magic = words.first().copied().unwrap_or(0);
    require!(magic != spirv::MAGIC_NUMBER.swap_bytes(), "the bytes of each word of the module are swapped");
    require!(magic == spirv::MAGIC_NUMBER, "not SPIR-V: the magic number is missing");
    let &[_, version, _, bound, _, ..] = words else { return Err(invalid!("the module ends inside its header")) };
    let [_, major, minor, _] = version.to_be_bytes();
    if major != 1 || minor > 6 {
        return Err(unsupported!("SPIR-V {major}.{minor} is not supported; 1.0 to 1.6 are"));
    }
    if words.len() > limits::MODULE_WORDS {
        return Err(too_large!("the module has more than {} words", limits::MODULE_WORDS));
    }
    if bound as usize > limits::SPARSE_IDS.max(words.len()) {
        return Err(too_large!("the id bound {bound} is over the limit of {}", limits::SPARSE_IDS));
    }
    Ok(bound as usize)
}

fn instruction_set(name: &[u32]) -> InstructionSet {
    let starts_with = |prefix: &str| string_bytes(name).take(prefix.len()).eq(prefix.bytes());
    if starts_with("GLSL.std.450") {
        InstructionSet::Glsl
    } else if starts_with("NonSemantic.Shader.DebugInfo.") {
        InstructionSet::DebugInfo
    } else if starts_with("NonSemantic.DebugPrintf") {
        InstructionSet::Printf
    } else if ["NonSemantic.", "OpenCL.DebugInfo.", "DebugInfo"].into_iter().any(starts_with) {
        InstructionSet::Ignored
    } else {
        InstructionSet::Unknown
    }
}

fn is_terminator(op: Spv) -> bool {
    (Spv::Branch as u32..=Spv::Unreachable as u32).contains(&(op as u32))
        || matches!(
            op,
            Spv::TerminateInvocation | Spv::IgnoreIntersectionKHR | Spv::TerminateRayKHR | Spv::EmitMeshTasksEXT
        )
}
