//! `VK_KHR_pipeline_executable_properties`. A pipeline has one executable.

use std::cell::Cell;

use ash::vk;

use super::boundary::{enumerate, give_bytes};
use super::device::Device;
use super::handles::handle;
use crate::error::Result;
use crate::limits::text;

entry_points!(
    fn vkGetPipelineExecutablePropertiesKHR(
        _: &Device,
        info: &vk::PipelineInfoKHR,
        count: &mut u32,
        out: *mut vk::PipelineExecutablePropertiesKHR,
    ) -> Result {
        // SAFETY: the handle is live, and the array has the size that is given.
        unsafe {
            enumerate(&[handle(info.pipeline).kernel()], count, out, |place, kernel| {
                place.stages = vk::ShaderStageFlags::COMPUTE;
                place.name = text(&kernel.interface().entry);
                place.description = text(&format!("The compute kernel, compiled for {}", kernel.target()));
                place.subgroup_size = kernel.subgroup_size();
            })
        }
    }

    fn vkGetPipelineExecutableStatisticsKHR(
        _: &Device,
        info: &vk::PipelineExecutableInfoKHR,
        count: &mut u32,
        out: *mut vk::PipelineExecutableStatisticKHR,
    ) -> Result {
        // SAFETY: the handle is live, and the array has the size that is given.
        unsafe {
            enumerate(&handle(info.pipeline).statistics, count, out, |place, &(name, value)| {
                place.name = text(name);
                place.description = text(&format!("The kernel's {}", name.replace('_', " ")));
                place.format = vk::PipelineExecutableStatisticFormatKHR::UINT64;
                place.value = vk::PipelineExecutableStatisticValueKHR { u64: value as u64 };
            })
        }
    }

    fn vkGetPipelineExecutableInternalRepresentationsKHR(
        _: &Device,
        info: &vk::PipelineExecutableInfoKHR,
        count: &mut u32,
        out: *mut vk::PipelineExecutableInternalRepresentationKHR,
    ) -> Result {
        let copied = Cell::new(Ok(()));
        // SAFETY: the handle is live, and the array and each item's data have the sizes that are given.
        unsafe {
            enumerate(handle(info.pipeline).listing.as_slice(), count, out, |place, listing| {
                place.name = text("Listing");
                place.description = text("The kernel's assembly, or its IR if it is interpreted");
                place.is_text = vk::TRUE;
                // Text that is cut short still ends with a zero.
                let room = if place.p_data.is_null() { usize::MAX } else { place.data_size };
                let shown = &listing.as_bytes()[..listing.len().min(room.saturating_sub(1))];
                let given = give_bytes(&[shown, &[0]].concat(), &mut place.data_size, place.p_data);
                copied.set(if shown.len() < listing.len() { Err(vk::Result::INCOMPLETE) } else { given });
            })?;
        }
        copied.get()
    }
);
