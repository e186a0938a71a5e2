//! Reads a code object.

use crate::error::{Result, stop};

/// A loaded code object.
#[derive(Clone, Debug)]
pub struct CodeObject {
    kernels: Vec<Kernel>,
}

/// A kernel, as its descriptor and metadata declare it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Kernel {
    pub name: String,
    pub arguments: Vec<Argument>,
    pub kernarg_size: u32,
    /// The metadata's `.reqd_workgroup_size`.
    pub workgroup_size: Option<[u32; 3]>,
    pub wave_size: u32,
}

/// An entry of the metadata's `.args`.
#[derive(Clone, Debug)]
pub struct Argument {
    pub name: Option<String>,
    /// The `.value_kind`, such as `global_buffer`.
    pub kind: String,
    pub offset: u32,
    pub size: u32,
}

impl CodeObject {
    pub fn load(_bytes: &[u8]) -> Result<Self> {
        stop!(Object, "loading is not implemented")
    }

    pub fn kernels(&self) -> &[Kernel] {
        &self.kernels
    }

    pub fn kernel(&self, name: &str) -> Option<&Kernel> {
        self.kernels.iter().find(|kernel| kernel.name == name)
    }
}
