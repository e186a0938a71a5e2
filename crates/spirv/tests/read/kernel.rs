//! A test kernel: the body of `main`, then any other functions, with declarations anywhere.
//!
//! It runs as one workgroup of 8, in which `%x` is the invocation's index. Three more instructions state results:
//!
//! - `Expect %v 1 2 _` gives a 32-bit value in the first invocations, or in all if there is only one. `_` means that
//!   the invocation does not get there, and floats need only be close.
//! - `ExpectBool %v 0 1` does so for a boolean.
//! - `ExpectParts %v 1.0 2.0` gives the parts of a composite, the same in all invocations.
//!
//! Results go to binding 0. Every other binding starts as the 64 words from `100 * binding + 1000 * element` up.

use wavesmith_image::Geometry;
use wavesmith_interp as interpret;
use wavesmith_ir::{Builder, Function, Op};
use wavesmith_spirv::{Error, Interface, Options};

use crate::assembler::{assemble, instructions, is_float, number};

pub const INVOCATIONS: usize = 8;
const UNWRITTEN: u32 = 0xdead_beef;

const PRELUDE: &str = r#"
    %glsl = ExtInstImport "GLSL.std.450"; EntryPoint GLCompute %main "main"; ExecutionMode %main LocalSize 8 1 1
    %void = TypeVoid; %signature = TypeFunction %void; %bool = TypeBool
    %u8 = TypeInt 8 0; %u16 = TypeInt 16 0; %u32 = TypeInt 32 0; %u64 = TypeInt 64 0
    %f16 = TypeFloat 16; %f32 = TypeFloat 32; %f64 = TypeFloat 64
    %u32x2 = TypeVector %u32 2; %u32x3 = TypeVector %u32 3; %u32x4 = TypeVector %u32 4
    %f32x2 = TypeVector %f32 2; %f32x3 = TypeVector %f32 3; %f32x4 = TypeVector %f32 4
    %words = TypeRuntimeArray %u32; Decorate %words ArrayStride 4
    %block = TypeStruct %words; Decorate %block Block; MemberDecorate %block 0 Offset 0
    %*block = TypePointer StorageBuffer %block; %*word = TypePointer StorageBuffer %u32
    %*local = TypePointer Function %u32; %*input = TypePointer Input %u32
    %out = Variable %*block StorageBuffer; Decorate %out Binding 0
    %index = Variable %*input Input; Decorate %index BuiltIn LocalInvocationIndex
"#;

pub struct Kernel {
    pub words: Vec<u32>,
    pub options: Options,
    pub push: Vec<u8>,
    /// Each value's name and what it should be.
    expected: Vec<(String, Vec<String>)>,
}

impl Kernel {
    pub fn new(text: &str) -> Kernel {
        let (mut lines, mut expected) = (vec![PRELUDE.to_owned()], Vec::new());
        let mut expect = |lines: &mut Vec<String>, value: &str, results: &[&str]| {
            let n = expected.len();
            lines.push(format!(
                "%bits.{n} = Bitcast %u32 {value}; %at.{n} = IAdd %u32 %x #{}
                %to.{n} = AccessChain %*word %out #0 %at.{n}; Store %to.{n} %bits.{n}",
                n * INVOCATIONS
            ));
            expected.push((value.to_owned(), results.iter().map(|&result| result.to_owned()).collect()));
        };
        // What comes before `Start`, if there is one, is outside any function.
        let (declarations, body) = text.split_once("Start\n").unwrap_or(("", text));
        lines.push(declarations.to_owned());
        lines.push("%main = Function %void 0 %signature; %entry = Label; %x = Load %u32 %index".to_owned());
        for line in instructions(body) {
            match *line.split_whitespace().collect::<Vec<_>>() {
                ["Expect", value, ref results @ ..] => expect(&mut lines, value, results),
                ["ExpectBool", value, ref results @ ..] => {
                    lines.push(format!("{value}.number = Select %u32 {value} #1 #0"));
                    expect(&mut lines, &format!("{value}.number"), results);
                }
                ["ExpectParts", value, ref results @ ..] => {
                    for (part, result) in results.iter().enumerate() {
                        let ty = if is_float(result) { "%f32" } else { "%u32" };
                        lines.push(format!("{value}.{part} = CompositeExtract {ty} {value} {part}"));
                        expect(&mut lines, &format!("{value}.{part}"), &[result]);
                    }
                }
                _ => lines.push(line.to_owned()),
            }
        }
        if !body.contains("FunctionEnd") {
            lines.push("Return; FunctionEnd".to_owned());
        }
        Kernel { words: assemble(&lines.join("\n")), options: Options::default(), push: Vec::new(), expected }
    }

    pub fn try_read(&self) -> Result<(Function, Interface), Error> {
        let (function, interface) = wavesmith_spirv::read(&self.words, &self.options, &mut Builder::default())?;
        wavesmith_ir::verify(&function).unwrap_or_else(|error| panic!("{error}\n{function}"));
        Ok((function, interface))
    }

    pub fn read(&self) -> (Function, Interface) {
        self.try_read().unwrap_or_else(|error| panic!("{error}"))
    }

    /// The instructions with this operation.
    pub fn built(&self, op: Op) -> Vec<wavesmith_ir::Inst> {
        self.read().0.body.insts.into_iter().filter(|inst| inst.op == op).collect()
    }

    /// Runs the kernel with each subgroup size, and compares its results.
    pub fn check(mut self) {
        assert!(!self.expected.is_empty(), "the kernel expects nothing");
        for lanes in [8, 32, 64] {
            self.options.subgroup_size = lanes;
            self.check_once();
        }
    }

    pub fn check_once(&self) {
        let (function, interface) = self.read();
        let contents = |binding: &wavesmith_spirv::Binding| match binding.binding {
            0 => UNWRITTEN.to_le_bytes().repeat(self.expected.len() * INVOCATIONS),
            number => (0..64).flat_map(|word| (100 * number + 1000 * binding.element + word).to_le_bytes()).collect(),
        };
        let mut memory: Vec<Vec<u8>> = interface.used_bindings().iter().map(contents).collect();
        let mut geometry = Geometry { extent: [4, 4, 2], row_pitch: 4, samples: 1, levels: 2, ..Geometry::default() };
        geometry.level_offsets[1] = 32;
        let mut push = self.push.clone();
        for at in interface.bindings.iter().filter_map(|binding| binding.geometry_at) {
            push.resize(push.len().max((at + Geometry::BYTES) as usize), 0);
            geometry.write(&mut push[at as usize..]);
        }
        let dispatch = interpret::Dispatch { step_limit: 1 << 20, push: &push, ..interpret::Dispatch::new([1; 3]) };
        interpret::run(&function, dispatch, &mut memory).unwrap();
        for ((name, wanted), got) in self.expected.iter().zip(memory[0].chunks(4 * INVOCATIONS)) {
            let got: Vec<u32> = got.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect();
            let checked = if wanted.len() == 1 { INVOCATIONS } else { wanted.len() };
            let agrees = wanted.iter().cycle().zip(&got).take(checked).all(|(wanted, &got)| matches(wanted, got));
            let floats: Vec<f32> = got.iter().copied().map(f32::from_bits).collect();
            assert!(agrees, "{name} should be {wanted:?}, but is {got:?}, or as floats {floats:?}\n{function}");
        }
    }
}

fn matches(wanted: &str, got: u32) -> bool {
    let bits = if wanted == "_" { UNWRITTEN } else { number(wanted)[0] };
    let (a, b) = (f32::from_bits(bits), f32::from_bits(got));
    bits == got || is_float(wanted) && ((a - b).abs() <= 1e-5 * a.abs().min(f32::MAX) || a.is_nan() && b.is_nan())
}
