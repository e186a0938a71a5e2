//! `VK_KHR_pipeline_executable_properties`. A pipeline has one executable.

use ash::vk;

use super::boundary::{Out, enumerate, out_array};
use super::device::Device;
use super::handles::handle;
use crate::error::Result;
use crate::limits::text;

/// Gives the text, or its size if there is nowhere to put it. Text that is cut short still ends with a zero.
///
/// # Safety
///
/// The structure's data must be null, or have the size that is given beside it.
unsafe fn give_text(text: &str, out: Out<vk::PipelineExecutableInternalRepresentationKHR>) -> Result {
    let whole = text.len() + 1;
    // SAFETY: the caller vouches for it.
    let data = unsafe { (*out.as_ptr()).p_data.cast::<u8>() };
    // SAFETY: the caller vouches for it.
    let size = if data.is_null() { whole } else { whole.min(unsafe { (*out.as_ptr()).data_size }) };
    // SAFETY: the data has at least that size.
    if let Some((last, rest)) = unsafe { out_array(data, size) }.split_last_mut() {
        rest.write_copy_of_slice(&text.as_bytes()[..size - 1]);
        last.write(0);
    }
    write_members!(out, is_text: vk::TRUE, data_size: size);
    if size < whole { Err(vk::Result::INCOMPLETE) } else { Ok(()) }
}

entry_points!(
    fn vkGetPipelineExecutablePropertiesKHR(
        _: &Device,
        info: &vk::PipelineInfoKHR,
        count: Out<u32>,
        out: *mut vk::PipelineExecutablePropertiesKHR,
    ) -> Result {
        // SAFETY: the handle is live, and the array has the size that is given.
        unsafe {
            enumerate(&[handle(info.pipeline).kernel()], count, out, |place, kernel| {
                write_members!(place, stages: vk::ShaderStageFlags::COMPUTE, subgroup_size: kernel.subgroup_size());
                let description = format!("The compute kernel, compiled for {}", kernel.target());
                write_members!(place, name: text(&kernel.interface().entry), description: text(&description));
            })
        }
    }

    fn vkGetPipelineExecutableStatisticsKHR(
        _: &Device,
        info: &vk::PipelineExecutableInfoKHR,
        count: Out<u32>,
        out: *mut vk::PipelineExecutableStatisticKHR,
    ) -> Result {
        // SAFETY: the handle is live, and the array has the size that is given.
        unsafe {
            enumerate(&handle(info.pipeline).statistics, count, out, |place, &(name, value)| {
                let description = format!("The kernel's {}", name.replace('_', " "));
                write_members!(place, name: text(name), description: text(&description));
                write_members!(place, format: vk::PipelineExecutableStatisticFormatKHR::UINT64);
                write_members!(place, value: vk::PipelineExecutableStatisticValueKHR { u64: value as u64 });
            })
        }
    }

    fn vkGetPipelineExecutableInternalRepresentationsKHR(
        _: &Device,
        info: &vk::PipelineExecutableInfoKHR,
        count: Out<u32>,
        out: *mut vk::PipelineExecutableInternalRepresentationKHR,
    ) -> Result {
        let mut given = Ok(());
        // SAFETY: the handle is live, and the array and each item's data have the sizes that are given.
        unsafe {
            enumerate(handle(info.pipeline).listing.as_slice(), count, out, |place, listing| {
                let description = text("The kernel's assembly, or its IR if it is interpreted");
                write_members!(place, name: text("Listing"), description: description);
                given = give_text(listing, place);
            })?;
        }
        given
    }
);
