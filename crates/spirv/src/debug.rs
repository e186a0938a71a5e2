//! Names, source lines and source text, and instructions that compute nothing.

use spirv::{NonsemanticShaderDebuginfo100Op as Debug, Op as Spv};
use wavesmith_ir::{Location, Value};

use crate::binary::{HEADER_WORDS, Id, Instruction, first, split, string};
use crate::error::{Error, Place, Result, invalid, unsupported};
use crate::interface::Source;
use crate::module::{InstructionSet, Role};
use crate::reader::Reader;

#[derive(Default)]
pub(crate) struct DebugState {
    /// By id, the index of its name or its text among the function's names, or 0. Empty until one is needed.
    names: Vec<u32>,
    /// Each `DebugSource`, in order of id, with the string that names its file.
    files: Vec<(Id, Id)>,
    /// The strings that name a file and hold its text. One that continues the last text has no file.
    texts: Vec<(Option<Id>, Id)>,
}

impl Reader<'_> {
    /// The index of an id's name, or 0.
    #[inline]
    pub fn name(&mut self, id: Id) -> u32 {
        if self.module.is_named(id) { self.intern(id) } else { 0 }
    }

    fn intern(&mut self, id: Id) -> u32 {
        if self.debug.names.is_empty() {
            self.debug.names = vec![0; self.module.bound()];
        }
        let Some(index) = self.debug.names.get_mut(id as usize) else { return 0 };
        if *index == 0 {
            let text = self.module.text(id);
            *index = if text.is_empty() { 0 } else { self.function.debug.add_name(text) };
        }
        *index
    }

    #[inline]
    pub fn name_values(&mut self, id: Id, values: &[Value]) {
        let name = self.name(id);
        if name != 0 {
            values.iter().for_each(|&value| self.ir.name(value, name));
        }
    }

    /// Reads `OpLine` or `OpNoLine`.
    pub fn line(&mut self, inst: Instruction) -> Result<()> {
        let [file, line, column] = if inst.op == Spv::Line { first(inst.operands)? } else { [0; 3] };
        self.set_location(file, line, column);
        Ok(())
    }

    fn set_location(&mut self, file: Id, line: u32, column: u32) {
        if line == 0 {
            self.ir.origin.location = 0;
            return;
        }
        let location = Location { file: self.intern(file), line, column };
        if self.function.debug.locations[self.ir.origin.location as usize] != location {
            self.ir.origin.location = self.function.debug.add_location(location);
        }
    }

    /// Reads an extended instruction that is not one of GLSL's.
    pub fn non_semantic(&mut self, inst: Instruction) -> Result<()> {
        let ([_, id, set, number], operands) = split(inst.operands)?;
        match self.module.role(set) {
            Role::Import(InstructionSet::DebugInfo) => self.debug_info(id, number, operands),
            Role::Import(InstructionSet::Printf) if number == 1 => self.printf(operands),
            Role::Import(InstructionSet::Printf | InstructionSet::Ignored) => Ok(()),
            Role::Import(InstructionSet::Unknown) => {
                let mut imports = self.module.instructions(HEADER_WORDS as u32..self.module.declarations.end);
                let import = imports.find(|inst| inst.op == Spv::ExtInstImport && inst.operands[0] == set);
                let name = import.map_or(String::new(), |import| string(&import.operands[1..]));
                Err(unsupported!("the extended instruction set `{name}` is not supported"))
            }
            _ => Err(invalid!("%{set} is not an instruction set that can be used here")),
        }
    }

    fn debug_info(&mut self, id: Id, number: u32, operands: &[Id]) -> Result<()> {
        let is_declaration = self.module.declarations.contains(&self.at);
        let files = &mut self.debug.files;
        match (Debug::from_u32(number), operands) {
            (Some(Debug::DebugSource), &[file, ref text @ ..]) if is_declaration => {
                files.insert(files.partition_point(|&(other, _)| other < id), (id, file));
                self.debug.texts.extend(text.first().map(|&text| (Some(file), text)));
                self.charge(self.debug.files.len() / 8)?;
            }
            (Some(Debug::DebugSourceContinued), &[text]) if is_declaration => self.debug.texts.push((None, text)),
            (Some(Debug::DebugLine), &[source, line, _, column, ..]) => {
                let file = files.binary_search_by_key(&source, |&(id, _)| id).map_or(0, |found| files[found].1);
                let [line, column] = [line, column].map(|id| self.known_scalar(id).map_or(0, |(_, bits)| bits as u32));
                self.set_location(file, line, column);
            }
            (Some(Debug::DebugNoLine), _) => self.set_location(0, 0, 0),
            _ => {}
        }
        Ok(())
    }

    /// The files whose text is in the module.
    pub fn sources(&self) -> Vec<Source> {
        let module = self.module;
        let mut sources = Vec::new();
        // A string can be named many times, but real text never adds up to more than the module.
        let mut room = module.words.len() * 8;
        let mut text_of = |id: Id| {
            let text = if room == 0 { String::new() } else { module.text(id) };
            room = room.saturating_sub(text.len());
            text
        };
        for &at in &module.sources {
            let mut parts = module.instructions(at..module.declarations.end);
            let Some(&[_, _, file, ref text @ ..]) = parts.next().map(|source| source.operands) else { continue };
            let mut text = string(text);
            text.extend(parts.take_while(|part| part.op == Spv::SourceContinued).map(|part| string(part.operands)));
            sources.push(Source { file: text_of(file), text });
        }
        for &(file, text) in &self.debug.texts {
            match (file, sources.last_mut()) {
                (Some(file), _) => sources.push(Source { file: text_of(file), text: text_of(text) }),
                (None, Some(last)) => last.text += &text_of(text),
                (None, None) => {}
            }
        }
        sources.retain(|source| !source.text.is_empty());
        sources.iter_mut().for_each(|source| remove_preamble(&mut source.text));
        sources
    }

    /// Gives an error the line of a location, or else the instruction that is being read.
    #[cold]
    pub fn locate(&self, error: Error, location: u32) -> Error {
        let Location { file, line, column } = self.function.debug.locations[location as usize];
        if line == 0 {
            return if self.at == 0 { error } else { error.at(Place::Word(self.at as usize)) };
        }
        let file = self.function.debug.names[file as usize].clone();
        let source = self.sources().into_iter().find(|source| source.file == file);
        let text = source.and_then(|source| source.text.lines().nth(line as usize - 1).map(str::to_owned));
        error.at(Place::Source { file, line, column, text })
    }
}

/// For SPIR-V 1.0, glslang puts its options ahead of the text, and does not count those lines.
fn remove_preamble(text: &mut String) {
    const END: &str = "#line 1\n";
    if text.starts_with("// OpModuleProcessed")
        && let Some(at) = text.find(END)
    {
        text.drain(..at + END.len());
    }
}
