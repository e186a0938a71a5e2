//! Descriptor sets, their layouts, pools and update templates.

use ash::vk::{self, DescriptorType as Is};

use super::boundary::{Allocator, Out, array, chained, chained_out, out_array};
use super::device::Device;
use super::handles::{Doomed, Handle, NewHandle, create, handle};
use crate::descriptors::{Declared, Descriptor, MOST_IN_A_SET, PipelineLayout, Place, Set, SetLayout};
use crate::error::{Result, failure};
use crate::pool::Pool;

pub struct Template {
    entries: Vec<vk::DescriptorUpdateTemplateEntry>,
    /// It counts only when descriptors are pushed.
    pub bind_point: vk::PipelineBindPoint,
}

impl Template {
    /// # Safety
    ///
    /// `data` must hold a valid description, or a block's bytes, wherever an entry says.
    pub unsafe fn apply(&self, set: &Set, data: *const u8) {
        for entry in &self.entries {
            let (start, count) = ((entry.dst_binding, entry.dst_array_element), entry.descriptor_count);
            // SAFETY: the caller vouches for it.
            unsafe {
                match entry.descriptor_type {
                    Is::INLINE_UNIFORM_BLOCK => set.write_bytes(start, array(data.add(entry.offset), count)),
                    kind => write_descriptors(set, start, kind, count, data.add(entry.offset), entry.stride),
                }
            }
        }
    }
}

/// The structure that describes a descriptor.
enum Description {
    Buffer,
    BufferView,
    Image,
}

impl Description {
    fn of(kind: vk::DescriptorType) -> Description {
        match kind {
            Is::UNIFORM_TEXEL_BUFFER | Is::STORAGE_TEXEL_BUFFER => Description::BufferView,
            Is::SAMPLER | Is::COMBINED_IMAGE_SAMPLER | Is::SAMPLED_IMAGE | Is::STORAGE_IMAGE | Is::INPUT_ATTACHMENT => {
                Description::Image
            }
            _ => Description::Buffer,
        }
    }
}

fn has_sampler(kind: vk::DescriptorType) -> bool {
    matches!(kind, Is::SAMPLER | Is::COMBINED_IMAGE_SAMPLER)
}

/// # Safety
///
/// There must be `count` descriptions for this kind from `first` on, `stride` bytes apart. The handles that Vulkan
/// doesn't ignore must be null or live.
unsafe fn write_descriptors(set: &Set, start: Place, kind: Is, count: u32, first: *const u8, stride: usize) {
    let is_fixed = set.layout.has_fixed_samplers(start.0);
    // SAFETY: the caller vouches for it, and no member that Vulkan ignores is read.
    let descriptor = |at: *const u8| unsafe {
        match Description::of(kind) {
            Description::Buffer => {
                let info = at.cast::<vk::DescriptorBufferInfo>().read_unaligned();
                let span = handle(info.buffer).get().map(|buffer| buffer.span(info.offset, info.range));
                span.map_or(Descriptor::Null, Descriptor::Buffer)
            }
            Description::BufferView => {
                Descriptor::Texels(handle(at.cast::<vk::BufferView>().read_unaligned()).share_if_any(), None)
            }
            Description::Image => {
                let info = at.cast::<vk::DescriptorImageInfo>();
                let view = || handle((&raw const (*info).image_view).read_unaligned()).share_if_any();
                let sampler = || handle((&raw const (*info).sampler).read_unaligned()).get().copied();
                let takes_sampler = has_sampler(kind) && !is_fixed;
                Descriptor::Texels((kind != Is::SAMPLER).then(view).flatten(), takes_sampler.then(sampler).flatten())
            }
        }
    };
    set.write_descriptors(start, (0..count as usize).map(|index| descriptor(first.wrapping_add(index * stride))));
}

/// # Safety
///
/// `write` must be valid but for its set.
pub unsafe fn apply_write(set: &Set, write: &vk::WriteDescriptorSet) {
    fn packed<T>(first: *const T) -> (*const u8, usize) {
        (first.cast(), size_of::<T>())
    }
    let (start, kind) = ((write.dst_binding, write.dst_array_element), write.descriptor_type);
    let (first, stride) = match Description::of(kind) {
        Description::Buffer => packed(write.p_buffer_info),
        Description::BufferView => packed(write.p_texel_buffer_view),
        Description::Image => packed(write.p_image_info),
    };
    // SAFETY: the chain is valid, the arrays have the sizes that are given, and the handles are null or live.
    unsafe {
        if kind != Is::INLINE_UNIFORM_BLOCK {
            write_descriptors(set, start, kind, write.descriptor_count, first, stride);
        } else if let Some(block) = chained::<vk::WriteDescriptorSetInlineUniformBlock>(write.p_next) {
            set.write_bytes(start, array(block.p_data.cast(), block.data_size));
        }
    }
}

/// # Safety
///
/// `info` must be valid.
unsafe fn set_layout(info: &vk::DescriptorSetLayoutCreateInfo) -> SetLayout {
    // SAFETY: the chain is valid, the arrays are null or have the sizes that are given, and the handles are live.
    unsafe {
        let flags = chained::<vk::DescriptorSetLayoutBindingFlagsCreateInfo>(info.p_next);
        let flags = flags.map_or(&[][..], |more| array(more.p_binding_flags, more.binding_count));
        let declared = array(info.p_bindings, info.binding_count).iter().enumerate().map(|(index, binding)| {
            let (kind, count) = (binding.descriptor_type, binding.descriptor_count as usize);
            let samplers = if has_sampler(kind) { array(binding.p_immutable_samplers, count) } else { &[] };
            let fixed_samplers = samplers.iter().map(|&sampler| *handle(sampler)).collect();
            let flags = flags.get(index).copied().unwrap_or_default();
            Declared { number: binding.binding, kind, count, flags, fixed_samplers }
        });
        SetLayout::new(declared.collect())
    }
}

entry_points!(
    fn vkCreateDescriptorSetLayout(
        _: &Device,
        info: &vk::DescriptorSetLayoutCreateInfo,
        _: Allocator,
        out: NewHandle<SetLayout>,
    ) -> Result {
        // SAFETY: the structure is valid.
        let layout = unsafe { set_layout(info) };
        if !layout.fits() {
            return Err(failure!(
                ERROR_OUT_OF_HOST_MEMORY,
                "a set has over {MOST_IN_A_SET} descriptors and inline bytes"
            ));
        }
        create(out, layout)
    }

    fn vkDestroyDescriptorSetLayout(_: &Device, _: Doomed<SetLayout>, _: Allocator) {}

    fn vkGetDescriptorSetLayoutSupport(
        _: &Device,
        info: &vk::DescriptorSetLayoutCreateInfo,
        out: Out<vk::DescriptorSetLayoutSupport>,
    ) {
        // SAFETY: the structure is valid, and the chain is there to be filled.
        unsafe {
            let layout = set_layout(info);
            write_members!(out, supported: layout.fits().into());
            if let Some(variable) = chained_out::<vk::DescriptorSetVariableDescriptorCountLayoutSupport>(out) {
                write_members!(variable, max_variable_descriptor_count: layout.most_variable() as u32);
            }
        }
    }

    fn vkCreatePipelineLayout(
        _: &Device,
        info: &vk::PipelineLayoutCreateInfo,
        _: Allocator,
        out: NewHandle<PipelineLayout>,
    ) -> Result {
        // SAFETY: the array has the size that is given, and the handles are null or live.
        let sets = unsafe { array(info.p_set_layouts, info.set_layout_count).iter().map(|&layout| handle(layout)) };
        let sets = sets.map(|layout| layout.share_if_any().unwrap_or_default()).collect();
        create(out, PipelineLayout { sets })
    }

    fn vkDestroyPipelineLayout(_: &Device, _: Doomed<PipelineLayout>, _: Allocator) {}

    fn vkCreateDescriptorPool(
        _: &Device,
        _: &vk::DescriptorPoolCreateInfo,
        _: Allocator,
        out: NewHandle<Pool<Set>>,
    ) -> Result {
        create(out, Pool::new())
    }

    fn vkDestroyDescriptorPool(_: &Device, _: Doomed<Pool<Set>>, _: Allocator) {}

    fn vkResetDescriptorPool(_: &Device, pool: Handle<Pool<Set>>, _: u32) -> Result {
        pool.clear();
        Ok(())
    }

    fn vkAllocateDescriptorSets(_: &Device, info: &vk::DescriptorSetAllocateInfo, out: *mut *const Set) -> Result {
        let count = info.descriptor_set_count;
        // SAFETY: the chain is valid, the arrays have the sizes that are given, and the handles are live.
        unsafe {
            let layouts = array(info.p_set_layouts, count);
            let counts = chained::<vk::DescriptorSetVariableDescriptorCountAllocateInfo>(info.p_next);
            let counts = counts.map_or(&[][..], |more| array(more.p_descriptor_counts, more.descriptor_set_count));
            let make = |index: usize| Set::new(handle(layouts[index]).share(), counts.get(index).copied().unwrap_or(0));
            handle(info.descriptor_pool).add(out_array(out, count), make)
        }
    }

    fn vkFreeDescriptorSets(_: &Device, pool: Handle<Pool<Set>>, count: u32, sets: *const *const Set) -> Result {
        // SAFETY: the array has the size that is given.
        unsafe { array(sets, count) }.iter().for_each(|&set| pool.remove(set));
        Ok(())
    }

    fn vkUpdateDescriptorSets(
        _: &Device,
        write_count: u32,
        writes: *const vk::WriteDescriptorSet,
        copy_count: u32,
        copies: *const vk::CopyDescriptorSet,
    ) {
        // SAFETY: the arrays have the sizes that are given, and valid items.
        unsafe {
            array(writes, write_count).iter().for_each(|write| apply_write(&handle(write.dst_set), write));
            for copy in array(copies, copy_count) {
                let (from, to) =
                    ((copy.src_binding, copy.src_array_element), (copy.dst_binding, copy.dst_array_element));
                handle(copy.dst_set).copy(to, &handle(copy.src_set), from, copy.descriptor_count);
            }
        }
    }

    fn vkCreateDescriptorUpdateTemplate(
        _: &Device,
        info: &vk::DescriptorUpdateTemplateCreateInfo,
        _: Allocator,
        out: NewHandle<Template>,
    ) -> Result {
        // SAFETY: the array has the size that is given.
        let entries = unsafe { array(info.p_descriptor_update_entries, info.descriptor_update_entry_count) };
        create(out, Template { entries: entries.to_vec(), bind_point: info.pipeline_bind_point })
    }

    fn vkDestroyDescriptorUpdateTemplate(_: &Device, _: Doomed<Template>, _: Allocator) {}

    fn vkUpdateDescriptorSetWithTemplate(_: &Device, set: Handle<Set>, template: Handle<Template>, data: *const u8) {
        // SAFETY: the data is laid out as the template says.
        unsafe { template.apply(&set, data) }
    }
);
