//! What others make of a WGSL kernel: naga's translation of it, and `spirv-val`'s view of ours.

use std::io::Write;
use std::process::{Command, Stdio};

use naga::back::spv;
use naga::valid::{ValidationFlags, Validator};
use wavesmith::{Module, Options};

pub fn through_naga(text: &str) -> Module {
    let advice = "if naga is wrong, mark the case `beyond_naga`";
    let module = naga::front::wgsl::parse_str(text).expect(advice);
    let info = Validator::new(ValidationFlags::all(), spv::supported_capabilities()).validate(&module).expect(advice);
    let options = spv::Options {
        lang_version: (1, 6),
        force_loop_bounding: false,
        zero_initialize_workgroup_memory: spv::ZeroInitializeWorkgroupMemoryMode::Native,
        ..spv::Options::default()
    };
    Module::from_spirv_words(spv::write_vec(&module, &info, &options, None).expect(advice))
}

pub fn validate(module: &Module, options: &Options) {
    let mut command = Command::new("spirv-val");
    command.args(["--target-env", "vulkan1.3", "--uniform-buffer-standard-layout", "-"]);
    let mut child = command.stdin(Stdio::piped()).spawn().expect("spirv-val is installed");
    child.stdin.take().unwrap().write_all(bytemuck::cast_slice(&module.spirv(options).unwrap())).unwrap();
    assert!(child.wait().unwrap().success(), "spirv-val refuses the module");
}
