//! The usual kind of case: each invocation puts out some words, and a rule in Rust says which.
//!
//! The text is the body of `main`, after optional declarations and a line of `---`. In it, `me` is the global index,
//! `x` is `inputs[me]`, and `y` is `inputs[me ^ 1]`. Bindings 0 and 1 are taken.

use std::ops::Range;

use wavesmith::FloatMode;

use super::case::{Case, Outcome, inputs};
use super::source::Source;

/// The most words that an invocation may put out.
const ROWS: u32 = 72;
/// What the output holds where nothing was put.
const UNTOUCHED: u32 = 0xdead_beef;

pub struct Each {
    text: String,
    wrap: fn(&Each) -> Source,
    size: u32,
    groups: u32,
}

impl Each {
    fn new(text: &str, wrap: fn(&Each) -> Source) -> Each {
        Each { text: text.into(), wrap, size: 64, groups: 2 }
    }

    /// Has `put`, `puti`, `putf`, `local`, `lane` and `lanes`.
    pub fn wgsl(text: &str) -> Each {
        Each::new(text, wgsl)
    }

    /// Has `put` and `putf`, and the common extensions.
    pub fn glsl(text: &str) -> Each {
        Each::new(text, glsl)
    }

    /// Has `%at`, which is `4 * %me`, and `put %value` outside constructs. It needs no `---`.
    pub fn ir(text: &str) -> Each {
        Each::new(text, ir)
    }

    /// SPIR-V assembly in three parts: capabilities, modes and decorations; declarations; and code that defines
    /// `%result`.
    pub fn assembly(text: &str) -> Each {
        Each::new(text, assembly)
    }

    /// The invocations in a workgroup; 64 unless set.
    pub fn size(self, size: u32) -> Each {
        Each { size, ..self }
    }

    /// The number of workgroups; 2 unless set.
    pub fn groups(self, groups: u32) -> Each {
        Each { groups, ..self }
    }

    pub fn gives(self, rule: impl Fn(&mut Invocation) + 'static) -> Case {
        let (size, total) = (self.size, self.size * self.groups);
        Case::new((self.wrap)(&self))
            .groups([self.groups, 1, 1])
            .buffer(0, inputs())
            .buffer(1, &[UNTOUCHED].repeat((ROWS * total) as usize))
            .check(move |outcome| check(outcome, size, total, &rule))
    }

    fn parts(&self) -> (&str, &str) {
        self.text.split_once("---").unwrap_or(("", &self.text))
    }
}

fn check(outcome: &Outcome, size: u32, total: u32, rule: &dyn Fn(&mut Invocation)) {
    let words = outcome.words(1);
    for me in 0..total {
        let (x, y, lanes) = (inputs()[me as usize], inputs()[me as usize ^ 1], outcome.lanes);
        let output = words[me as usize..].iter().step_by(total as usize).copied().collect();
        let lane = me % size % lanes;
        let mut invocation = Invocation { me, x, y, lane, lanes, float: outcome.float, size, output, position: 0 };
        rule(&mut invocation);
        while invocation.position < ROWS as usize {
            invocation.put(UNTOUCHED);
        }
    }
}

/// One invocation, as a rule sees it. Each `put` checks the next word that the kernel put out.
pub struct Invocation {
    pub me: u32,
    pub x: u32,
    pub y: u32,
    pub lane: u32,
    pub lanes: u32,
    pub float: FloatMode,
    size: u32,
    output: Vec<u32>,
    position: usize,
}

impl Invocation {
    /// 0 outside the buffer.
    pub fn input(&self, index: u32) -> u32 {
        inputs().get(index as usize).copied().unwrap_or(0)
    }

    /// The global indices in its workgroup.
    pub fn workgroup(&self) -> Range<u32> {
        let first = self.me - self.me % self.size;
        first..first + self.size
    }

    /// The global indices in its subgroup.
    pub fn subgroup(&self) -> Range<u32> {
        let first = self.me - self.lane;
        first..(first + self.lanes).min(self.workgroup().end)
    }

    fn next(&mut self, is_right: impl Fn(u32) -> bool, expected: std::fmt::Arguments) {
        let Invocation { me, x, y, position, .. } = *self;
        let (word, float) = (self.output[position], f32::from_bits(self.output[position]));
        assert!(
            is_right(word),
            "invocation {me} (x {x:#x}, y {y:#x}) put {word:#x} ({float:?}) as word {position}, not {expected}"
        );
        self.position += 1;
    }

    pub fn put(&mut self, expected: u32) {
        self.next(|word| word == expected, format_args!("{expected:#x}"));
    }

    pub fn put_all(&mut self, expected: impl IntoIterator<Item = u32>) {
        expected.into_iter().for_each(|word| self.put(word));
    }

    /// The low word, then the high one.
    pub fn put64(&mut self, expected: u64) {
        self.put_all([expected as u32, (expected >> 32) as u32]);
    }

    pub fn put_either(&mut self, one: u32, other: u32) {
        self.next(|word| word == one || word == other, format_args!("{one:#x} or {other:#x}"));
    }

    /// These very bits, except that any NaN will do for another.
    pub fn put_float(&mut self, expected: f32) {
        let is_right = |word| word == expected.to_bits() || expected.is_nan() && f32::from_bits(word).is_nan();
        self.next(is_right, format_args!("{expected:?}"));
    }

    pub fn put_near(&mut self, expected: f64, tolerance: f64) {
        let is_right = |word| (f64::from(f32::from_bits(word)) - expected).abs() <= tolerance;
        self.next(is_right, format_args!("within {tolerance:e} of {expected:?}"));
    }
}

fn wgsl(each: &Each) -> Source {
    let ((declarations, body), size, total) = (each.parts(), each.size, each.size * each.groups);
    // Without them the compiler is free to arrange invocations as it likes.
    let lanes = "@builtin(subgroup_invocation_id) lane: u32, @builtin(subgroup_size) lanes: u32";
    let lanes = if body.contains("lane") { lanes } else { "" };
    Source::Wgsl(format!(
        "{declarations}
         @group(0) @binding(0) var<storage> inputs: array<u32>;
         @group(0) @binding(1) var<storage, read_write> outputs: array<u32>;
         var<private> cursor: u32;
         fn put(value: u32) {{ outputs[cursor] = value; cursor += {total}; }}
         fn puti(value: i32) {{ put(u32(value)); }}
         fn putf(value: f32) {{ put(bitcast<u32>(value)); }}
         @compute @workgroup_size({size})
         fn main(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) local: u32, {lanes}) {{
             let me = id.x; let x = inputs[me]; let y = inputs[me ^ 1];
             cursor = me;
             {body}
         }}"
    ))
}

const GLSL_EXTENSIONS: &str = "EXT_shader_explicit_arithmetic_types EXT_shader_8bit_storage EXT_shader_16bit_storage
    EXT_scalar_block_layout EXT_buffer_reference EXT_null_initializer EXT_shader_atomic_float EXT_shader_atomic_float2
    KHR_memory_scope_semantics KHR_shader_subgroup_arithmetic KHR_shader_subgroup_ballot KHR_shader_subgroup_vote
    KHR_shader_subgroup_shuffle KHR_shader_subgroup_clustered
    EXT_shader_subgroup_extended_types_int8 EXT_shader_subgroup_extended_types_int16
    EXT_shader_subgroup_extended_types_int64 EXT_shader_subgroup_extended_types_float16";

fn glsl(each: &Each) -> Source {
    let ((declarations, body), size, total) = (each.parts(), each.size, each.size * each.groups);
    // Some need a recent SPIR-V, so a kernel that names its own extensions gets no others.
    let names = if declarations.contains("#extension") { "" } else { GLSL_EXTENSIONS };
    let extensions =
        String::from_iter(names.split_whitespace().map(|name| format!("#extension GL_{name} : require\n")));
    Source::glsl(format!(
        "#version 450
         {extensions}
         layout(local_size_x = {size}) in;
         layout(binding = 0) readonly buffer In {{ uint inputs[]; }};
         layout(binding = 1) writeonly buffer Out {{ uint outputs[]; }};
         uint cursor;
         void put(uint value) {{ outputs[cursor] = value; cursor += {total}; }}
         void putf(float value) {{ put(floatBitsToUint(value)); }}
         {declarations}
         void main() {{
             uint me = gl_GlobalInvocationID.x, x = inputs[me], y = inputs[me ^ 1];
             cursor = me;
             {body}
         }}"
    ))
}

fn ir(each: &Each) -> Source {
    let mut rows = (0..).step_by(4 * (each.size * each.groups) as usize);
    let lines = each.text.lines().map(|line| match line.trim().strip_prefix("put ") {
        Some(value) => format!("store @outputs[%at + {}], {value}\n", rows.next().unwrap()),
        None => format!("{line}\n"),
    });
    let (body, size) = (String::from_iter(lines), each.size);
    Source::Ir(format!(
        "workgroup {size}
         region @inputs = buffer 0
         region @outputs = buffer 1
         %group = builtin group_x
         %local = builtin local_x
         %first = mul %group, {size}
         %me = add %first, %local
         %at = shl %me, 2
         %x = load i32 @inputs[%at]
         %beside = xor %at, 4
         %y = load i32 @inputs[%beside]
         {body}"
    ))
}

fn assembly(each: &Each) -> Source {
    let (head, rest) = each.parts();
    let (declarations, code) = rest.split_once("---").expect("the text has three parts");
    let lines = |start: &str| head.lines().filter(|line| line.contains(start)).collect::<Vec<_>>().join("\n");
    let [capabilities, extensions, modes, decorations] =
        ["OpCapability", "OpExtension", "OpExecutionMode", "Decorate "].map(lines);
    let declared = declarations.lines().filter(|line| line.contains("OpVariable"));
    let variables = String::from_iter(declared.map(|line| format!("{} ", line.split('=').next().unwrap())));
    let constants = String::from_iter([0, 1, 2, 3, 8].map(|n| format!("%{n} = OpConstant %u32 {n}\n")));
    let size = each.size;
    Source::assembly(format!(
        "OpCapability Shader
         {capabilities}
         {extensions}
         %glsl = OpExtInstImport \"GLSL.std.450\"
         OpMemoryModel Logical GLSL450
         OpEntryPoint GLCompute %main \"main\" %id %inputs %outputs {variables}
         OpExecutionMode %main LocalSize {size} 1 1
         {modes}
         OpDecorate %id BuiltIn GlobalInvocationId
         OpDecorate %words ArrayStride 4
         OpDecorate %block Block
         OpMemberDecorate %block 0 Offset 0
         OpDecorate %inputs DescriptorSet 0
         OpDecorate %inputs Binding 0
         OpDecorate %outputs DescriptorSet 0
         OpDecorate %outputs Binding 1
         {decorations}
         %void = OpTypeVoid
         %bool = OpTypeBool
         %u32 = OpTypeInt 32 0
         %f32 = OpTypeFloat 32
         %triple = OpTypeVector %u32 3
         %words = OpTypeRuntimeArray %u32
         %block = OpTypeStruct %words
         %idptr = OpTypePointer Input %triple
         %blockptr = OpTypePointer StorageBuffer %block
         %wordptr = OpTypePointer StorageBuffer %u32
         %signature = OpTypeFunction %void
         %id = OpVariable %idptr Input
         %inputs = OpVariable %blockptr StorageBuffer
         %outputs = OpVariable %blockptr StorageBuffer
         {constants}
         {declarations}
         %main = OpFunction %void None %signature
         %entry = OpLabel
         %ids = OpLoad %triple %id
         %me = OpCompositeExtract %u32 %ids 0
         %beside = OpBitwiseXor %u32 %me %1
         %xptr = OpAccessChain %wordptr %inputs %0 %me
         %yptr = OpAccessChain %wordptr %inputs %0 %beside
         %x = OpLoad %u32 %xptr
         %y = OpLoad %u32 %yptr
         {code}
         %resultptr = OpAccessChain %wordptr %outputs %0 %me
         OpStore %resultptr %result
         OpReturn
         OpFunctionEnd"
    ))
}
