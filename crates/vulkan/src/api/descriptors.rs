//! Descriptor sets, their layouts, pools and update templates.

use std::sync::Arc;

use ash::vk;

use super::boundary::{Allocator, array, array_mut};
use super::device::Device;
use super::handles::{Doomed, Handle, NewHandle, create, handle};
use crate::descriptors::{PipelineLayout, Set, SetLayout, is_buffer};
use crate::error::{Result, failure};
use crate::memory::Span;
use crate::pool::Pool;

/// The entries that are for buffers.
pub struct Template(Vec<vk::DescriptorUpdateTemplateEntry>);

impl Template {
    /// # Safety
    ///
    /// `data` must hold a valid buffer description wherever an entry says.
    pub unsafe fn apply(&self, set: &Set, data: *const u8) {
        for entry in &self.0 {
            let offsets = (0..entry.descriptor_count as usize).map(|index| entry.offset + index * entry.stride);
            // SAFETY: the caller vouches for it.
            let spans =
                offsets.map(|at| unsafe { span(&data.add(at).cast::<vk::DescriptorBufferInfo>().read_unaligned()) });
            set.write((entry.dst_binding, entry.dst_array_element), spans);
        }
    }
}

/// # Safety
///
/// The buffer must be null or live.
unsafe fn span(info: &vk::DescriptorBufferInfo) -> Span {
    // SAFETY: the caller vouches for it.
    unsafe { handle(info.buffer) }.get().map_or_else(Span::default, |buffer| buffer.span(info.offset, info.range))
}

/// # Safety
///
/// `write` must be valid but for its set.
pub unsafe fn apply_write(set: &Set, write: &vk::WriteDescriptorSet) {
    if is_buffer(write.descriptor_type) {
        // SAFETY: the array has the size that is given, and the handles are null or live.
        let spans = unsafe { array(write.p_buffer_info, write.descriptor_count).iter().map(|info| span(info)) };
        set.write((write.dst_binding, write.dst_array_element), spans);
    }
}

fn is_supported(binding: &vk::DescriptorSetLayoutBinding) -> bool {
    binding.descriptor_type != vk::DescriptorType::INLINE_UNIFORM_BLOCK && binding.descriptor_count <= 1 << 20
}

entry_points!(
    fn vkCreateDescriptorSetLayout(
        _: &Device,
        info: &vk::DescriptorSetLayoutCreateInfo,
        _: Allocator,
        out: NewHandle<SetLayout>,
    ) -> Result {
        // SAFETY: the array has the size that is given.
        let bindings = unsafe { array(info.p_bindings, info.binding_count) };
        if let Some(binding) = bindings.iter().find(|binding| !is_supported(binding)) {
            let number = binding.binding;
            return Err(failure!(
                ERROR_FEATURE_NOT_PRESENT,
                "binding {number} is an inline uniform block, or too long an array"
            ));
        }
        create(out, SetLayout::new(bindings))
    }

    fn vkDestroyDescriptorSetLayout(_: &Device, _: Doomed<SetLayout>, _: Allocator) {}

    fn vkGetDescriptorSetLayoutSupport(
        _: &Device,
        info: &vk::DescriptorSetLayoutCreateInfo,
        out: &mut vk::DescriptorSetLayoutSupport,
    ) {
        // SAFETY: the array has the size that is given.
        out.supported = unsafe { array(info.p_bindings, info.binding_count) }.iter().all(is_supported).into();
    }

    fn vkCreatePipelineLayout(
        _: &Device,
        info: &vk::PipelineLayoutCreateInfo,
        _: Allocator,
        out: NewHandle<PipelineLayout>,
    ) -> Result {
        // SAFETY: the array has the size that is given, and the handles are null or live.
        let sets = unsafe { array(info.p_set_layouts, info.set_layout_count).iter().map(|&layout| handle(layout)) };
        let sets = sets.map(|layout| layout.get().map_or_else(Arc::default, |_| layout.share())).collect();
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
        // SAFETY: both arrays have the size that is given, and the handles are live.
        unsafe {
            for (place, &layout) in array_mut(out, count).iter_mut().zip(array(info.p_set_layouts, count)) {
                *place = handle(info.descriptor_pool).add(Set::new(handle(layout).share()));
            }
        }
        Ok(())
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
                let spans =
                    handle(copy.src_set).read((copy.src_binding, copy.src_array_element), copy.descriptor_count);
                handle(copy.dst_set).write((copy.dst_binding, copy.dst_array_element), spans);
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
        create(out, Template(entries.iter().copied().filter(|entry| is_buffer(entry.descriptor_type)).collect()))
    }

    fn vkDestroyDescriptorUpdateTemplate(_: &Device, _: Doomed<Template>, _: Allocator) {}

    fn vkUpdateDescriptorSetWithTemplate(_: &Device, set: Handle<Set>, template: Handle<Template>, data: *const u8) {
        // SAFETY: the data is laid out as the template says.
        unsafe { template.apply(&set, data) }
    }
);
