//! Shader modules, compute pipelines and their caches.

use std::ffi::CStr;
use std::mem::MaybeUninit;
use std::time::Instant;

use ash::vk;
use wavesmith::Bounds;

use super::boundary::{Allocator, Out, Unread, array, chained, out_array};
use super::device::{Device, Robustness};
use super::handles::{Doomed, Handle, Inert, NewHandle, create, handle};
use crate::error::{Result, failure};
use crate::limits::UUID;
use crate::pipeline::{Pipeline, Request, Shader};

/// # Safety
///
/// `info` must be valid.
unsafe fn specialisations(info: &vk::SpecializationInfo) -> Result<Vec<(u32, u64)>> {
    // SAFETY: the arrays have the sizes that are given.
    let (entries, data) =
        unsafe { (array(info.p_map_entries, info.map_entry_count), array(info.p_data.cast::<u8>(), info.data_size)) };
    let value = |entry: &vk::SpecializationMapEntry| {
        let (id, bytes) =
            (entry.constant_id, data.get(entry.offset as usize..).and_then(|rest| rest.get(..entry.size)));
        let bytes =
            bytes.ok_or_else(|| failure!(ERROR_UNKNOWN, "specialisation constant {id} lies outside its data"))?;
        Ok((id, bytes.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte))))
    };
    entries.iter().map(value).collect()
}

/// One choice serves all of a kernel's buffers, so they are checked if either kind must be robust. A null descriptor is
/// an empty buffer, and must work even in a pipeline that turns robustness off.
fn bounds(choice: Option<&vk::PipelineRobustnessCreateInfoEXT>, device: &Device) -> Bounds {
    use vk::PipelineRobustnessBufferBehaviorEXT as Behaviour;
    let kinds = choice.map_or([Behaviour::DEVICE_DEFAULT; 2], |info| [info.storage_buffers, info.uniform_buffers]);
    let Robustness { buffers, null_descriptors } = device.robustness;
    let is_robust = |kind| if kind == Behaviour::DEVICE_DEFAULT { buffers } else { kind != Behaviour::DISABLED };
    if null_descriptors || kinds.into_iter().any(is_robust) { Bounds::Checked } else { device.settings.bounds }
}

/// # Safety
///
/// `info` must be valid.
unsafe fn give_feedback(info: &vk::ComputePipelineCreateInfo, feedback: vk::PipelineCreationFeedback) {
    // SAFETY: the chain is valid, and the arrays have the sizes that are given.
    unsafe {
        if let Some(wanted) = chained::<vk::PipelineCreationFeedbackCreateInfo>(info.p_next) {
            out_array(wanted.p_pipeline_creation_feedback, 1).fill(MaybeUninit::new(feedback));
            out_array(wanted.p_pipeline_stage_creation_feedbacks, wanted.pipeline_stage_creation_feedback_count)
                .fill(MaybeUninit::new(feedback));
        }
    }
}

/// # Safety
///
/// `info` must be valid.
unsafe fn compile(device: &Device, info: &vk::ComputePipelineCreateInfo) -> Result<Pipeline> {
    use vk::PipelineCreateFlags as Flags;
    if info.flags.contains(Flags::FAIL_ON_PIPELINE_COMPILE_REQUIRED) {
        return Err(vk::Result::PIPELINE_COMPILE_REQUIRED);
    }
    let (stage, start) = (&info.stage, Instant::now());
    // SAFETY: the handle is live, and the name, the chains and the pointers are valid.
    unsafe {
        let required_size = chained::<vk::PipelineShaderStageRequiredSubgroupSizeCreateInfo>(stage.p_next);
        let request = Request {
            shader: &handle(stage.module),
            entry: &CStr::from_ptr(stage.p_name).to_string_lossy(),
            specialisations: stage
                .p_specialization_info
                .as_ref()
                .map_or(Ok(Vec::new()), |info| specialisations(info))?,
            subgroup_size: required_size.map(|info| info.required_subgroup_size),
            bounds: bounds(chained(stage.p_next).or(chained(info.p_next)), device),
            allows_base: info.flags.contains(Flags::DISPATCH_BASE),
            keeps_listing: info.flags.contains(Flags::CAPTURE_INTERNAL_REPRESENTATIONS_KHR),
        };
        let pipeline = Pipeline::compile(&request, &device.settings)?;
        let (flags, duration) = (vk::PipelineCreationFeedbackFlags::VALID, start.elapsed().as_nanos() as u64);
        give_feedback(info, vk::PipelineCreationFeedback { flags, duration });
        Ok(pipeline)
    }
}

entry_points!(
    fn vkCreateShaderModule(
        device: &Device,
        info: &vk::ShaderModuleCreateInfo,
        _: Allocator,
        out: NewHandle<Shader>,
    ) -> Result {
        // SAFETY: the code has the size that is given. Programs often embed it as bytes, so it need not be aligned.
        let bytes = unsafe { array(info.p_code.cast::<u8>(), info.code_size) };
        create(out, Shader::new(bytes, &device.settings)?)
    }

    fn vkDestroyShaderModule(_: &Device, _: Doomed<Shader>, _: Allocator) {}

    fn vkCreateComputePipelines(
        device: &Device,
        _: Handle<Inert>,
        count: u32,
        infos: *const vk::ComputePipelineCreateInfo,
        _: Allocator,
        out: *mut *const Pipeline,
    ) -> Result {
        // SAFETY: both arrays have the size that is given.
        let (infos, out) = unsafe { (array(infos, count), out_array(out, count)) };
        out.fill(MaybeUninit::zeroed());
        // SAFETY: the structures are valid.
        infos.iter().for_each(|info| unsafe { give_feedback(info, Default::default()) });
        let mut outcome = Ok(());
        for (info, place) in infos.iter().zip(out) {
            // SAFETY: the structure is valid.
            let Err(code) = unsafe { compile(device, info) }.and_then(|pipeline| create(place, pipeline)) else {
                continue;
            };
            // An error outranks PIPELINE_COMPILE_REQUIRED, which is positive.
            if outcome.err().is_none_or(|earlier: vk::Result| earlier.as_raw() > 0) {
                outcome = Err(code);
            }
            if info.flags.contains(vk::PipelineCreateFlags::EARLY_RETURN_ON_FAILURE) {
                break;
            }
        }
        outcome
    }

    fn vkDestroyPipeline(_: &Device, _: Doomed<Pipeline>, _: Allocator) {}

    fn vkCreatePipelineCache(
        _: &Device,
        _: &vk::PipelineCacheCreateInfo,
        _: Allocator,
        out: NewHandle<Inert>,
    ) -> Result {
        create(out, Inert)
    }

    fn vkDestroyPipelineCache(_: &Device, _: Doomed<Inert>, _: Allocator) {}

    fn vkMergePipelineCaches(_: &Device, _: Handle<Inert>, _: u32, _: Unread) -> Result {
        Ok(())
    }

    /// A cache is always empty, so its data is the header: its size and version, the vendor, the device and the UUID.
    fn vkGetPipelineCacheData(_: &Device, _: Handle<Inert>, size: Out<usize>, out: *mut u8) -> Result {
        let header = [[32, 1, 0, 0].map(u32::to_le_bytes).as_flattened(), &UUID].concat();
        if !out.is_null() {
            // SAFETY: with data, the size is given.
            if unsafe { size.assume_init() } < header.len() {
                size.write(0);
                return Err(vk::Result::INCOMPLETE);
            }
            // SAFETY: the data has at least that size.
            unsafe { out_array(out, header.len()) }.write_copy_of_slice(&header);
        }
        size.write(header.len());
        Ok(())
    }
);
