//! Short ways to make, fill and read images.

use ash::prelude::VkResult;
use ash::vk;

use super::gpu::{Buffer, Gpu};

pub const GENERAL: vk::ImageLayout = vk::ImageLayout::GENERAL;
pub const COLOUR: vk::ImageAspectFlags = vk::ImageAspectFlags::COLOR;

#[derive(Clone, Copy)]
pub struct Picture {
    pub handle: vk::Image,
    pub memory: vk::DeviceMemory,
    /// Of the image in its memory.
    pub offset: u64,
    pub info: vk::ImageCreateInfo<'static>,
}

/// An image in two dimensions, with one level and layer.
pub fn flat(format: vk::Format, width: u32, height: u32) -> vk::ImageCreateInfo<'static> {
    use vk::ImageUsageFlags as For;
    let info = vk::ImageCreateInfo::default().image_type(vk::ImageType::TYPE_2D).format(format);
    let info = info.extent(vk::Extent3D { width, height, depth: 1 }).mip_levels(1).array_layers(1);
    info.samples(vk::SampleCountFlags::TYPE_1).usage(For::SAMPLED | For::TRANSFER_SRC | For::TRANSFER_DST)
}

pub fn volume(format: vk::Format, [width, height, depth]: [u32; 3]) -> vk::ImageCreateInfo<'static> {
    flat(format, 1, 1).image_type(vk::ImageType::TYPE_3D).extent(vk::Extent3D { width, height, depth })
}

pub fn layers(level: u32, first: u32, count: u32) -> vk::ImageSubresourceLayers {
    vk::ImageSubresourceLayers { aspect_mask: COLOUR, mip_level: level, base_array_layer: first, layer_count: count }
}

pub fn everything(aspects: vk::ImageAspectFlags) -> vk::ImageSubresourceRange {
    let range = vk::ImageSubresourceRange::default().aspect_mask(aspects);
    range.level_count(vk::REMAINING_MIP_LEVELS).layer_count(vk::REMAINING_ARRAY_LAYERS)
}

impl Picture {
    /// All the layers of a level, packed.
    pub fn level(&self, level: u32, aspect: vk::ImageAspectFlags) -> vk::BufferImageCopy {
        let vk::Extent3D { width, height, depth } = self.info.extent;
        let [width, height, depth] = [width, height, depth].map(|size| (size >> level).max(1));
        let copy = vk::BufferImageCopy::default().image_extent(vk::Extent3D { width, height, depth });
        copy.image_subresource(layers(level, 0, self.info.array_layers).aspect_mask(aspect))
    }

    pub fn view_info(&self, kind: vk::ImageViewType) -> vk::ImageViewCreateInfo<'static> {
        let info = vk::ImageViewCreateInfo::default().image(self.handle).view_type(kind);
        info.format(self.info.format).subresource_range(everything(COLOUR))
    }
}

impl Gpu {
    pub fn picture(&self, info: vk::ImageCreateInfo<'static>) -> Picture {
        unsafe {
            let handle = self.device.create_image(&info, None).unwrap();
            // At an offset, so that one which is forgotten shows.
            let needs = self.device.get_image_memory_requirements(handle);
            let size = vk::MemoryAllocateInfo::default().allocation_size(needs.alignment + needs.size);
            let memory = self.device.allocate_memory(&size, None).unwrap();
            self.device.bind_image_memory(handle, memory, needs.alignment).unwrap();
            Picture { handle, memory, offset: needs.alignment, info }
        }
    }

    /// With these words in its first level.
    pub fn filled(&self, info: vk::ImageCreateInfo<'static>, words: &[u32]) -> Picture {
        let picture = self.picture(info);
        self.upload(picture, &self.buffer(words), picture.level(0, COLOUR)).unwrap();
        picture
    }

    pub fn try_run(&self, record: impl FnOnce(&ash::Device, vk::CommandBuffer)) -> VkResult<()> {
        self.finish(self.try_record(vk::CommandBufferLevel::PRIMARY, record)?)
    }

    pub fn upload(&self, picture: Picture, from: &Buffer, copy: vk::BufferImageCopy) -> VkResult<()> {
        self.try_run(|device, commands| unsafe {
            device.cmd_copy_buffer_to_image(commands, from.handle, picture.handle, GENERAL, &[copy]);
        })
    }

    pub fn download(&self, picture: Picture, copy: vk::BufferImageCopy, words: usize) -> Vec<u32> {
        let to = self.buffer(&vec![0; words]);
        self.run(|device, commands| unsafe {
            device.cmd_copy_image_to_buffer(commands, picture.handle, GENERAL, to.handle, &[copy]);
        });
        to.read()
    }

    /// The first level's.
    pub fn words(&self, picture: Picture, count: usize) -> Vec<u32> {
        self.download(picture, picture.level(0, COLOUR), count)
    }

    pub fn view(&self, info: vk::ImageViewCreateInfo) -> vk::ImageView {
        unsafe { self.device.create_image_view(&info, None).unwrap() }
    }

    pub fn flat_view(&self, picture: Picture) -> vk::ImageView {
        self.view(picture.view_info(vk::ImageViewType::TYPE_2D))
    }

    pub fn sampler(&self, filter: vk::Filter, mode: vk::SamplerAddressMode) -> vk::Sampler {
        let info = vk::SamplerCreateInfo::default().mag_filter(filter).min_filter(filter).max_lod(vk::LOD_CLAMP_NONE);
        unsafe { self.device.create_sampler(&info.address_mode_u(mode).address_mode_v(mode), None).unwrap() }
    }

    pub fn write_image(
        &self,
        set: vk::DescriptorSet,
        (binding, element): crate::descriptors::Place,
        kind: vk::DescriptorType,
        (image_view, sampler): (vk::ImageView, vk::Sampler),
    ) {
        let infos = [vk::DescriptorImageInfo { sampler, image_view, image_layout: GENERAL }];
        let write = vk::WriteDescriptorSet::default().dst_set(set).dst_binding(binding).dst_array_element(element);
        unsafe { self.device.update_descriptor_sets(&[write.descriptor_type(kind).image_info(&infos)], &[]) }
    }
}
