//! What stands as the kernel's source: the files whose text is in the module, or else its disassembly.

use std::collections::HashMap;

use rspirv::dr::{Instruction, Operand};
use spirv::{NonsemanticShaderDebuginfo100Op as Debug, Op, SourceLanguage};
use wavesmith::internal::{Record, spirv_instructions};

use crate::disassembly;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Language {
    Wgsl,
    /// Or another language like C.
    Glsl,
    /// Row N is instruction N.
    Disassembly,
    /// The kernel was IR.
    None,
}

pub struct Source {
    pub language: Language,
    /// The kernel's file, as the command line has it.
    pub path: String,
    pub files: Vec<String>,
    /// The lines of all files.
    pub rows: Vec<Row>,
    pub instructions: Vec<Instruction>,
    /// For each instruction.
    pub instruction_rows: Vec<Option<usize>>,
}

pub struct Row {
    pub file: usize,
    /// From 1. Where there are several files, each starts with a line 0 that is its name.
    pub line: usize,
    pub text: String,
}

impl Source {
    pub fn new(record: &Record, path: &str) -> Source {
        let mut source = Source {
            language: Language::None,
            path: path.to_owned(),
            files: Vec::new(),
            rows: Vec::new(),
            instructions: disassembly::parse(&record.spirv),
            instruction_rows: Vec::new(),
        };
        source.take_files(record);
        if !record.spirv.is_empty() && source.instruction_rows.iter().all(Option::is_none) {
            let lines = disassembly::lines(&source.instructions, spirv_instructions(&record.spirv));
            source.rows = lines.into_iter().zip(1..).map(|(text, line)| Row { file: 0, line, text }).collect();
            source.instruction_rows = (0..source.rows.len()).map(Some).collect();
            (source.language, source.files) = (Language::Disassembly, vec![source.path.clone()]);
        }
        source
    }

    fn take_files(&mut self, record: &Record) {
        let mut spans = HashMap::new();
        let has_several = record.sources.iter().any(|source| source.file != record.sources[0].file);
        for source in &record.sources {
            spans.entry(source.file.as_str()).or_insert_with(|| {
                let file = self.files.len();
                self.files.push(source.file.clone());
                self.rows.extend(has_several.then(|| Row { file, line: 0, text: source.file.clone() }));
                let first = self.rows.len();
                self.rows.extend(source.text.lines().zip(1..).map(|(text, line)| Row {
                    file,
                    line,
                    text: text.into(),
                }));
                first..self.rows.len()
            });
        }
        let row = |(file, line): (&str, u32)| spans.get(file)?.clone().nth(line.checked_sub(1)? as usize);
        self.instruction_rows = places(&self.instructions).map(|place| place.and_then(row)).collect();
        // Our WGSL front end leaves the language unnamed.
        let wgsl = [SourceLanguage::WGSL, SourceLanguage::Unknown].map(Operand::SourceLanguage);
        let is_wgsl = self.instructions.iter().filter_map(|inst| inst.operands.first()).any(|it| wgsl.contains(it));
        if !self.rows.is_empty() {
            self.language = if is_wgsl { Language::Wgsl } else { Language::Glsl };
        }
    }

    /// `file:line`, or the kernel's file if there is no row.
    pub fn place(&self, row: Option<usize>) -> String {
        row.map_or(self.path.clone(), |row| format!("{}:{}", self.files[self.rows[row].file], self.rows[row].line))
    }

    /// A row as a sentence names it: "line 7", or with its file if there are several.
    pub fn line(&self, row: usize) -> String {
        if self.files.len() > 1 { self.place(Some(row)) } else { format!("line {}", self.rows[row].line) }
    }

    /// " on line 7", or nothing.
    pub fn on_line(&self, row: Option<usize>) -> String {
        row.map_or(String::new(), |row| format!(" on {}", self.line(row)))
    }
}

/// The file and the line that the module gives each instruction.
fn places(instructions: &[Instruction]) -> impl Iterator<Item = Option<(&str, u32)>> {
    let (mut strings, mut numbers, mut debug_sets, mut place) = (HashMap::new(), HashMap::new(), Vec::new(), None);
    instructions.iter().map(move |inst| {
        use Operand::{IdRef, LiteralBit32, LiteralExtInstInteger, LiteralString};
        let id = inst.result_id.unwrap_or_default();
        match (inst.class.opcode, &inst.operands[..]) {
            (Op::String, [LiteralString(text)]) => drop(strings.insert(id, text.as_str())),
            (Op::Constant, [LiteralBit32(number)]) => drop(numbers.insert(id, *number)),
            (Op::ExtInstImport, [LiteralString(name)]) if name == "NonSemantic.Shader.DebugInfo.100" => {
                debug_sets.push(id)
            }
            (Op::Line, [IdRef(file), LiteralBit32(line), ..]) => place = strings.get(file).map(|&file| (file, *line)),
            (Op::NoLine | Op::FunctionEnd, _) => place = None,
            (Op::ExtInst, [IdRef(set), LiteralExtInstInteger(number), rest @ ..]) if debug_sets.contains(set) => {
                match (Debug::from_u32(*number), rest) {
                    (Some(Debug::DebugSource), [IdRef(file), ..]) => {
                        strings.extend(strings.get(file).map(|&name| (id, name)));
                    }
                    (Some(Debug::DebugLine), [IdRef(file), IdRef(line), ..]) => {
                        place = strings.get(file).copied().zip(numbers.get(line).copied());
                    }
                    (Some(Debug::DebugNoLine), _) => place = None,
                    _ => {}
                }
            }
            _ => {}
        }
        place
    })
}
