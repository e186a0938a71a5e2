//! A small assembler. It takes SPIR-V's text form, with these changes:
//!
//! - Opcodes have no `Op`, `;` also ends an instruction, and instructions find their own section of the module.
//! - `#5`, `#-5` and `#0x5` are `%u32` constants, `#5.0` and `#NaN` are `%f32`, and with an `L` they have 64 bits.
//!   `#1,2,3` is a vector.
//! - An operand is a number or the name of an enumerant; masks are numbers. In a string, `~` is a line's end.

use std::collections::HashMap;
use std::sync::LazyLock;

use spirv::Op;

macro_rules! names {
    ($($kind:ident),*) => {{
        let mut names = HashMap::new();
        $(for number in 0..6500 {
            if let Some(variant) = spirv::$kind::from_u32(number) {
                names.entry(format!("{variant:?}")).or_insert(number);
            }
        })*
        names
    }};
}

static OPCODES: LazyLock<HashMap<String, u32>> = LazyLock::new(|| names!(Op));
static ENUMERANTS: LazyLock<HashMap<String, u32>> = LazyLock::new(|| {
    names!(
        StorageClass,
        Decoration,
        BuiltIn,
        ExecutionMode,
        ExecutionModel,
        GlslStd450Op,
        GroupOperation,
        FPRoundingMode,
        Capability
    )
});

pub fn is_float(token: &str) -> bool {
    token.contains('.') || token.ends_with("NaN") || token.ends_with("inf")
}

/// The bits of a 32-bit number, or of a 64-bit one if it ends in `L`.
pub fn number(token: &str) -> Vec<u32> {
    let digits = token.trim_end_matches('L');
    let is_wide = digits != token;
    let bits = match digits.strip_prefix("0x") {
        Some(hex) => u64::from_str_radix(hex, 16).unwrap(),
        None if is_float(digits) && is_wide => digits.parse::<f64>().unwrap().to_bits(),
        None if is_float(digits) => digits.parse::<f32>().unwrap().to_bits().into(),
        None => digits.parse::<i64>().unwrap_or_else(|_| panic!("`{token}` is not an operand")) as u64,
    };
    if is_wide { vec![bits as u32, (bits >> 32) as u32] } else { vec![bits as u32] }
}

pub fn instructions(text: &str) -> impl Iterator<Item = &str> {
    text.split(['\n', ';']).map(str::trim).filter(|line| !line.is_empty())
}

#[derive(Default)]
struct Assembler {
    ids: HashMap<String, u32>,
    /// Entry points and modes; strings, names and decorations; declarations; functions.
    sections: [Vec<u32>; 4],
}

pub fn assemble(text: &str) -> Vec<u32> {
    let mut assembler = Assembler::default();
    instructions(text).for_each(|line| assembler.instruction(line));
    [vec![spirv::MAGIC_NUMBER, 0x0001_0600, 0, assembler.ids.len() as u32 + 1, 0], assembler.sections.concat()].concat()
}

impl Assembler {
    fn instruction(&mut self, line: &str) {
        let (line, string) = line.split_once('"').map_or((line, None), |(line, rest)| (line, rest.strip_suffix('"')));
        let mut tokens: Vec<&str> = line.split_whitespace().collect();
        let result = (tokens.get(1) == Some(&"=")).then(|| tokens.drain(..2).next().unwrap());
        let name = tokens.remove(0);
        let op = Op::from_u32(*OPCODES.get(name).unwrap_or_else(|| panic!("`{name}` is not an opcode"))).unwrap();
        if let Some(result) = result {
            let is_untyped =
                op.is_type() || matches!(op, Op::Label | Op::String | Op::ExtInstImport | Op::DecorationGroup);
            tokens.insert(usize::from(!is_untyped), result);
        }
        let mut words = vec![0];
        for &token in &tokens {
            match ENUMERANTS.get(token) {
                _ if token.starts_with(['%', '#']) => words.push(self.id(token)),
                Some(&enumerant) if op != Op::SpecConstantOp => words.push(enumerant),
                _ => words.extend(OPCODES.get(token).map_or_else(|| number(token), |&opcode| vec![opcode])),
            }
        }
        if let Some(string) = string {
            let bytes = [string.replace('~', "\n").as_bytes(), &[0; 4]].concat();
            words.extend(bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)));
        }
        words[0] = (words.len() as u32) << 16 | op as u32;
        let section = match op {
            Op::Capability | Op::ExtInstImport | Op::EntryPoint | Op::ExecutionMode | Op::ExecutionModeId => 0,
            Op::Line | Op::NoLine => 3,
            Op::Variable if tokens[2] != "Function" => 2,
            Op::ExtInst if self.sections[3].is_empty() => 2,
            _ if op.is_debug() || op.is_annotation() => 1,
            _ if op.is_type() || op.is_constant() => 2,
            _ => 3,
        };
        self.sections[section].extend(words);
    }

    fn id(&mut self, token: &str) -> u32 {
        if let Some(&id) = self.ids.get(token) {
            return id;
        }
        let id = self.ids.len() as u32 + 1;
        self.ids.insert(token.to_owned(), id);
        if let Some(value) = token.strip_prefix('#') {
            let scalar =
                format!("%{}{}", if is_float(value) { 'f' } else { 'u' }, if value.ends_with('L') { 64 } else { 32 });
            self.instruction(&match value.split(',').count() {
                1 => format!("{token} = Constant {scalar} {value}"),
                count => format!("{token} = ConstantComposite {scalar}x{count} #{}", value.replace(',', " #")),
            });
        }
        id
    }
}
