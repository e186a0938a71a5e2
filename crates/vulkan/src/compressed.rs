//! The plain copies through which kernels read compressed views.

use std::sync::{Arc, Mutex};

use ash::vk;
use wavesmith_image::ImageView;

use crate::error::{Result, lock};
use crate::heap;
use crate::transfer::Region;

/// Only what a view has of its image, so that a view of each layer costs no more than one of them all.
pub struct Compressed {
    /// The blocks of each level.
    levels: Vec<Region>,
    /// The view, of an image that has just those blocks.
    packed: ImageView,
    kept: Mutex<Option<Arc<Decompressed>>>,
}

pub struct Decompressed {
    /// What it was made from.
    blocks: Vec<u8>,
    pub texels: ImageView,
    pub bytes: Vec<u8>,
}

impl Compressed {
    pub fn new(levels: Vec<Region>, packed: ImageView) -> Compressed {
        Compressed { levels, packed, kept: Mutex::default() }
    }

    /// The host, a kernel or an alias may have changed the blocks unseen, so they are compared with the last copy's.
    pub fn decompressed(&self) -> Result<Arc<Decompressed>> {
        let (mut blocks, mut start) = (heap::defaults(self.packed.layout().bytes() as usize)?, 0);
        for level in &self.levels {
            level.read_packed(&mut blocks[start..])?;
            start += level.packed_bytes();
        }
        let mut kept = lock(&self.kept);
        if let Some(same) = kept.as_ref().filter(|kept| kept.blocks == blocks) {
            return Ok(same.clone());
        }
        let (texels, bytes) = self.packed.decompress(&blocks).map_err(|_| vk::Result::ERROR_OUT_OF_HOST_MEMORY)?;
        Ok(kept.insert(Arc::new(Decompressed { blocks, texels, bytes })).clone())
    }

    pub fn drop_copy(&self) {
        *lock(&self.kept) = None;
    }
}
