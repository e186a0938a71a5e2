//! A kernel's text, and the modules that are made of it.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::process::Command;
use std::{fs, process};

use wavesmith::Module;

pub(super) enum Source {
    Wgsl(String),
    Ir(String),
    /// Each command, followed by `FILE -o FILE`, makes SPIR-V of the text.
    Outside {
        text: String,
        extension: &'static str,
        commands: &'static [&'static str],
    },
}

impl Source {
    pub fn glsl(text: String) -> Source {
        let commands = &["glslc --target-env=vulkan1.1 -g", "glslc --target-env=vulkan1.3 -O"];
        Source::Outside { text, extension: "comp", commands }
    }

    pub fn assembly(text: String) -> Source {
        Source::Outside { text, extension: "spvasm", commands: &["spirv-as --target-env vulkan1.3"] }
    }

    pub fn tool(&self) -> Option<&'static str> {
        let Source::Outside { commands, .. } = self else { return None };
        commands[0].split(' ').next()
    }

    /// Each with a note of what made it.
    pub fn modules(&self) -> Vec<(&'static str, Module)> {
        let loaded = |result: Result<Module, wavesmith::Error>| result.unwrap_or_else(|error| panic!("{error}"));
        match self {
            Source::Wgsl(text) => vec![("WGSL", loaded(Module::from_wgsl("kernel.wgsl", text)))],
            Source::Ir(text) => vec![("IR", Module::from_ir("kernel.ir", text))],
            Source::Outside { text, extension, commands } => {
                let module = |command| loaded(Module::from_spirv(&produce(command, text, extension)));
                commands.iter().map(|&command| (command, module(command))).collect()
            }
        }
    }
}

/// Runs `command` and the validator, unless an earlier trial has left the result.
fn produce(command: &str, text: &str, extension: &str) -> Vec<u8> {
    let mut hasher = DefaultHasher::new();
    (command, text).hash(&mut hasher);
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("kernels");
    let kept = folder.join(format!("{:016x}.spv", hasher.finish()));
    if !kept.exists() {
        let own = folder.join(process::id().to_string());
        let (source, made) = (own.with_extension(extension), own.with_extension("spv"));
        fs::create_dir_all(&folder).and_then(|()| fs::write(&source, text)).unwrap();
        call(command, &[&source, Path::new("-o"), &made]);
        // Assembly spells as `!number` what is too new for the tools in Debian 12, whose validator would refuse it.
        if extension == "comp" || !text.contains('!') {
            call("spirv-val --scalar-block-layout", &[&made]);
        }
        fs::rename(made, &kept).and_then(|()| fs::remove_file(source)).unwrap();
    }
    fs::read(kept).unwrap()
}

fn call(command: &str, paths: &[&Path]) {
    let mut words = command.split(' ');
    let status = Command::new(words.next().unwrap()).args(words).args(paths).stdout(std::io::stderr()).status();
    assert!(status.as_ref().is_ok_and(process::ExitStatus::success), "`{command}` gave {status:?}");
}
