//! The sanitizer, on faulty kernels and their corrected twins.
//!
//! One text holds both: `«faulty¦corrected»` marks where they differ, and `// here` the lines that findings name.

mod glsl;
mod library;
mod random;
mod wgsl;

use std::collections::BTreeSet;

use wavesmith::{Compiler, Finding, FindingKind, Glsl, Module, Options, Target};

/// The length of each buffer. `inputs` counts up from 1, and the others hold zeros.
const WORDS: u32 = 256;

#[derive(Clone, Copy)]
struct Language(fn(&str) -> Module);

const WGSL: Language = Language(|text| {
    let buffers = "@group(0) @binding(0) var<storage> inputs: array<u32>; \
                   @group(0) @binding(1) var<storage, read_write> data: array<u32>;";
    let entry = "@compute @workgroup_size(64) fn main(@builtin(local_invocation_index) me: u32, \
                 @builtin(workgroup_id) group: vec3u, @builtin(global_invocation_id) id: vec3u)";
    Module::from_wgsl("kernel.wgsl", &(text.replace("fn main()", entry) + buffers)).unwrap()
});

const GLSL: Language = Language(|text| {
    let head = "#version 450
        #extension GL_KHR_memory_scope_semantics : require
        #extension GL_KHR_shader_subgroup_arithmetic : require
        #extension GL_KHR_shader_subgroup_shuffle : require
        #extension GL_EXT_shader_explicit_arithmetic_types : require
        #extension GL_EXT_buffer_reference : require
        layout(local_size_x = 64) in;
        layout(binding = 0) readonly buffer Inputs { uint inputs[]; };
        layout(binding = 1) coherent buffer Data { uint data[]; };
        layout(binding = 2) buffer Flags { uint flags[]; };
        #define me gl_LocalInvocationIndex
        #define group gl_WorkGroupID.x
        #define id gl_GlobalInvocationID.x
        #line 1\n";
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("kernel.comp");
    std::fs::write(&path, head.to_owned() + text).unwrap();
    Glsl::new().load(path).unwrap()
});

fn options(lanes: u32) -> Options {
    Options::new().target(Target::Interpreter).subgroup_size(lanes).sanitize(true)
}

fn sanitize(module: &Module, lanes: u32, groups: u32, words: u32) -> Vec<Finding> {
    let kernel = Compiler::new().compile(module, &options(lanes).probes(verifying())).unwrap();
    let inputs = Vec::from_iter(1..=words);
    let (mut data, mut flags) = (vec![0u32; words as usize], vec![0u32; words as usize]);
    let mut dispatch = kernel.dispatch([groups, 1, 1]);
    dispatch.bind(0, &inputs).bind_mut(1, &mut data).bind_mut(2, &mut flags).sanitize().unwrap()
}

fn verifying() -> wavesmith::internal::Probes {
    wavesmith::internal::Probes { verify: true, ..Default::default() }
}

/// The faulty text for side 0, and the corrected one for 1.
fn version(text: &str, side: usize) -> String {
    let parts = text.split(['«', '»']).enumerate();
    parts.map(|(index, part)| if index % 2 == 0 { part } else { part.split('¦').nth(side).unwrap() }).collect()
}

impl Language {
    #[track_caller]
    fn clean(self, groups: u32, text: &str) {
        let module = self.0(text);
        for lanes in [8, 16, 64] {
            let findings = sanitize(&module, lanes, groups, WORDS);
            assert!(findings.is_empty(), "with {lanes} lanes: {findings:#?}");
        }
    }

    /// The faulty kernel must draw one finding of this kind for each of `messages`, and no other.
    #[track_caller]
    fn twins(self, groups: u32, kind: FindingKind, messages: &[&str], text: &str) {
        let findings = sanitize(&self.0(&version(text, 0)), 16, groups, WORDS);
        let fits = |(finding, message): (&Finding, &&str)| finding.kind == kind && finding.message.contains(message);
        assert!(findings.len() == messages.len() && findings.iter().zip(messages).all(fits), "{findings:#?}");
        let events = findings.iter().flat_map(|finding| &finding.events);
        let named = BTreeSet::from_iter(events.map(|event| event.location.as_ref().unwrap().line));
        let marked = (1..).zip(text.lines()).filter(|(_, line)| line.ends_with("// here")).map(|(number, _)| number);
        assert_eq!(named, marked.collect(), "{findings:#?}");
        self.clean(groups, &version(text, 1));
    }
}
