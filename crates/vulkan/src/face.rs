//! How the device presents itself to the programs that would otherwise pass it over or misuse it. They are known by the
//! names that they give their instances.

use std::ffi::CStr;

use ash::vk;
use wavesmith::internal::SubgroupSizes;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Face {
    Usual,
    /// wgpu hides a device whose conformance version is 0. That is among the driver's properties, which Vulkan 1.1
    /// need not have.
    Wgpu,
    /// llama.cpp skips a device whose type is CPU, and is right only with some subgroup sizes.
    Ggml,
}

impl Face {
    pub fn for_program(application: Option<&CStr>, engine: Option<&CStr>) -> Face {
        match (application.map(CStr::to_bytes), engine.map(CStr::to_bytes)) {
            (_, Some(b"wgpu-hal")) => Face::Wgpu,
            (Some(b"ggml-vulkan"), _) => Face::Ggml,
            _ => Face::Usual,
        }
    }

    pub fn has_driver_properties(self) -> bool {
        self != Face::Wgpu
    }

    pub fn api_version(self) -> u32 {
        if self.has_driver_properties() { vk::API_VERSION_1_3 } else { vk::API_VERSION_1_1 }
    }

    pub fn device_type(self) -> vk::PhysicalDeviceType {
        if self == Face::Ggml { vk::PhysicalDeviceType::OTHER } else { vk::PhysicalDeviceType::CPU }
    }

    pub fn subgroup_sizes(self, offered: SubgroupSizes) -> SubgroupSizes {
        if self != Face::Ggml {
            return offered;
        }
        // llama.cpp's small matrix tiles leave out rows if the usual size is 8 and there is a larger one, and overlap
        // each other if it is 16.
        let only = if offered.usual == 16 { 32 } else { offered.usual };
        SubgroupSizes { usual: only, least: only, most: only }
    }
}
