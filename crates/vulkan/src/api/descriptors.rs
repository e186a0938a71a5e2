//! Descriptor sets, their layouts, pools and update templates.

use std::sync::Arc;

use ash::vk;

use super::boundary::{Allocator, Out, array, chained, chained_out, clear_after_header, out_array};
use super::device::Device;
use super::handles::{Doomed, Handle, NewHandle, create, handle};
use crate::descriptors::{MOST_IN_A_SET, PipelineLayout, Row, Set, SetLayout};
use crate::error::{Result, failure};
use crate::memory::Span;
use crate::pool::Pool;

pub struct Template {
    entries: Vec<vk::DescriptorUpdateTemplateEntry>,
    /// It counts only when descriptors are pushed.
    pub bind_point: vk::PipelineBindPoint,
}

impl Template {
    /// # Safety
    ///
    /// `data` must hold a valid buffer description, or a block's bytes, wherever an entry says.
    pub unsafe fn apply(&self, set: &Set, data: *const u8) {
        for entry in &self.entries {
            let (start, count) = ((entry.dst_binding, entry.dst_array_element), entry.descriptor_count as usize);
            // SAFETY: the caller vouches for it.
            unsafe {
                let info = |index| data.add(entry.offset + index * entry.stride).cast::<vk::DescriptorBufferInfo>();
                match Row::of(entry.descriptor_type) {
                    Some(Row::Spans) => set.write_spans(start, (0..count).map(|at| span(&info(at).read_unaligned()))),
                    Some(Row::Bytes) => set.write_bytes(start, array(data.add(entry.offset), count)),
                    None => {}
                }
            }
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
    let (start, count) = ((write.dst_binding, write.dst_array_element), write.descriptor_count);
    // SAFETY: the chain is valid, the arrays have the sizes that are given, and the handles are null or live.
    unsafe {
        match Row::of(write.descriptor_type) {
            Some(Row::Spans) => set.write_spans(start, array(write.p_buffer_info, count).iter().map(|info| span(info))),
            Some(Row::Bytes) => {
                if let Some(block) = chained::<vk::WriteDescriptorSetInlineUniformBlock>(write.p_next) {
                    set.write_bytes(start, array(block.p_data.cast(), block.data_size));
                }
            }
            None => {}
        }
    }
}

entry_points!(
    fn vkCreateDescriptorSetLayout(
        _: &Device,
        info: &vk::DescriptorSetLayoutCreateInfo,
        _: Allocator,
        out: NewHandle<SetLayout>,
    ) -> Result {
        // SAFETY: the array has the size that is given.
        let layout = SetLayout::new(unsafe { array(info.p_bindings, info.binding_count) });
        let too_large =
            || failure!(ERROR_OUT_OF_HOST_MEMORY, "a set has over {MOST_IN_A_SET} buffers and inline bytes");
        create(out, layout.ok_or_else(too_large)?)
    }

    fn vkDestroyDescriptorSetLayout(_: &Device, _: Doomed<SetLayout>, _: Allocator) {}

    fn vkGetDescriptorSetLayoutSupport(
        _: &Device,
        info: &vk::DescriptorSetLayoutCreateInfo,
        out: Out<vk::DescriptorSetLayoutSupport>,
    ) {
        // SAFETY: the array has the size that is given, and the chain is there to be filled.
        unsafe {
            let layout = SetLayout::new(array(info.p_bindings, info.binding_count));
            write_members!(out, supported: layout.is_some().into());
            if let Some(variable) = chained_out::<vk::DescriptorSetVariableDescriptorCountLayoutSupport>(out) {
                clear_after_header(variable);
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
            let layouts = array(info.p_set_layouts, count);
            handle(info.descriptor_pool).add(out_array(out, count), |index| Set::new(handle(layouts[index]).share()))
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
