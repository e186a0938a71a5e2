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
    /// llama.cpp skips a device whose type is CPU. It also needs subgroups of 32, which every target has: its small matrix
    /// tiles leave out rows at 8, and overlap each other at 16.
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
        if self == Face::Ggml { SubgroupSizes { usual: 32, least: 32, most: 32 } } else { offered }
    }
}
