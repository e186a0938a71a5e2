//! What the caller chooses.

use wavesmith_image::BindingState;

/// How a module is read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Options {
    /// The entry point's name. It may be left out if the module has only one compute entry point.
    pub entry: Option<String>,
    /// Ids of specialisation constants, each with its value's bits; any bits but 0 make a boolean true.
    /// An id that the module lacks is ignored, and the last value for an id wins.
    pub specialisations: Vec<(u32, u64)>,
    /// 8, 16, 32 or 64.
    pub subgroup_size: u32,
    pub float_mode: FloatMode,
    /// The offset in the push constants of three u32 that are added to the workgroup's id.
    pub base_group_at: Option<u32>,
    /// Annotates the function for the sanitizer. It is then fit only for the interpreter.
    pub sanitize: bool,
    /// Builds `debugPrintfEXT`, which otherwise does nothing.
    pub prints: bool,
    /// By set, binding and element, the views and samplers to compile for, where they are not the usual ones.
    pub states: Vec<([u32; 3], BindingState)>,
}

impl Default for Options {
    fn default() -> Self {
        Options {
            entry: None,
            specialisations: Vec::new(),
            subgroup_size: 32,
            float_mode: FloatMode::Default,
            base_group_at: None,
            sanitize: false,
            prints: false,
            states: Vec::new(),
        }
    }
}

/// The liberties that float arithmetic gets.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum FloatMode {
    /// None.
    Strict,
    /// Fusion and Vulkan's precision unless the module forbids them, and whatever else it asks for explicitly.
    #[default]
    Default,
    /// All that Vulkan allows.
    Fast,
}
