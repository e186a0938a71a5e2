//! Runs a case on the first Vulkan device. A process does so once and then ends, so no object is ever destroyed.

#![allow(unsafe_code)]

use std::iter::zip;
use std::mem::ManuallyDrop;
use std::slice;

use anyhow::{Context, Result, ensure};
use ash::{Entry, Instance, vk};
use bytemuck::cast_slice;
use wavesmith::{BindingKind, Module};

use super::{Outcome, Repeats, Times, best_of, binding_kinds, time_dispatches, timed};
use crate::case::{Case, square_image};

const COMPUTE: vk::ShaderStageFlags = vk::ShaderStageFlags::COMPUTE;

/// The device's name and its driver's version.
pub fn describe() -> Result<String> {
    let (instance, physical) = first_device()?;
    let mut driver = vk::PhysicalDeviceDriverProperties::default();
    let mut properties = vk::PhysicalDeviceProperties2::default().push_next(&mut driver);
    // SAFETY: the device belongs to the instance.
    unsafe { instance.get_physical_device_properties2(physical, &mut properties) };
    let name = properties.properties.device_name_as_c_str()?.to_string_lossy().into_owned();
    Ok(format!("{name}, {}", driver.driver_info_as_c_str()?.to_string_lossy()))
}

pub fn measure(spirv: &[u32], case: &Case, repeats: Repeats) -> Result<Outcome> {
    let device = Device::open()?;
    let kinds = binding_kinds(&Module::from_spirv_words(spirv).interfaces()?[0], case.buffers.len());
    let (resources, mut buffers): (Vec<_>, Vec<_>) =
        zip(kinds, &case.buffers).map(|(kind, words)| device.resource(kind, words)).collect::<Result<_>>()?;
    let bindings = device.bind(&resources, &case.push)?;

    // Some drivers, lavapipe among them, make machine code only at the first dispatch. So a compile includes what a
    // first dispatch of one workgroup takes beyond a second.
    let compile = || -> Result<(vk::Pipeline, f64)> {
        let (pipeline, creation) = timed(|| device.pipeline(spirv, bindings.layout))?;
        let commands = device.record(pipeline, &bindings, [1, 1, 1])?;
        let (((), first), ((), second)) = (timed(|| device.submit(commands))?, timed(|| device.submit(commands))?);
        Ok((pipeline, creation + (first - second).max(0.0)))
    };
    let (pipeline, first_compile) = compile()?;
    let best_compile = best_of(repeats.compiles, || Ok(compile()?.1))?.min(first_compile);

    let commands = device.record(pipeline, &bindings, case.groups)?;
    let (dispatch, buffers) = time_dispatches(case, &mut buffers, repeats.dispatches, |_| device.submit(commands))?;
    Ok(Outcome { times: Times { first_compile, best_compile, dispatch }, buffers })
}

fn first_device() -> Result<(Instance, vk::PhysicalDevice)> {
    let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_3);
    let info = vk::InstanceCreateInfo::default().application_info(&application);
    // SAFETY: the system's loader is never unloaded, and the handles are those that it has just returned.
    unsafe {
        let entry = ManuallyDrop::new(Entry::load().context("can't load the Vulkan loader")?);
        let instance = entry.create_instance(&info, None).context("can't start a Vulkan driver")?;
        let physical = *instance.enumerate_physical_devices()?.first().context("there is no Vulkan device")?;
        let version = instance.get_physical_device_properties(physical).api_version;
        ensure!(version >= vk::API_VERSION_1_3, "the first Vulkan device lacks Vulkan 1.3");
        Ok((instance, physical))
    }
}

struct Device {
    raw: ash::Device,
    queue: vk::Queue,
    commands: vk::CommandPool,
    memory: vk::PhysicalDeviceMemoryProperties,
}

/// A descriptor. Its type says which of the two parts counts.
#[derive(Default)]
struct Resource {
    ty: vk::DescriptorType,
    buffer: vk::DescriptorBufferInfo,
    image: vk::DescriptorImageInfo,
}

struct Bindings<'a> {
    layout: vk::PipelineLayout,
    set: vk::DescriptorSet,
    push: &'a [u32],
}

impl Device {
    /// With every core feature that the device has, but for robust access.
    fn open() -> Result<Device> {
        let (instance, physical) = first_device()?;
        let mut v11 = vk::PhysicalDeviceVulkan11Features::default();
        let mut v12 = vk::PhysicalDeviceVulkan12Features::default();
        let mut v13 = vk::PhysicalDeviceVulkan13Features::default();
        let mut features =
            vk::PhysicalDeviceFeatures2::default().push_next(&mut v11).push_next(&mut v12).push_next(&mut v13);
        // SAFETY: the device belongs to the instance, and is asked only for features and a queue that it reported.
        unsafe {
            instance.get_physical_device_features2(physical, &mut features);
            features.features.robust_buffer_access = vk::FALSE;
            let families = instance.get_physical_device_queue_family_properties(physical);
            let family = families.iter().position(|family| family.queue_flags.contains(vk::QueueFlags::COMPUTE));
            let family = family.context("the Vulkan device has no compute queue")? as u32;
            let queues = [vk::DeviceQueueCreateInfo::default().queue_family_index(family).queue_priorities(&[1.0])];
            let info = vk::DeviceCreateInfo::default().queue_create_infos(&queues).push_next(&mut features);
            let raw = instance.create_device(physical, &info, None)?;
            let pool = vk::CommandPoolCreateInfo::default().queue_family_index(family);
            Ok(Device {
                queue: raw.get_device_queue(family, 0),
                commands: raw.create_command_pool(&pool, None)?,
                memory: instance.get_physical_device_memory_properties(physical),
                raw,
            })
        }
    }

    /// A descriptor whose memory holds `words`, and the host's view of that.
    fn resource(&self, kind: BindingKind, words: &[u32]) -> Result<(Resource, &'static mut [u32])> {
        match kind {
            BindingKind::Sampler => Ok((self.sampler()?, &mut [])),
            BindingKind::SampledImage => self.image(vk::DescriptorType::SAMPLED_IMAGE, words),
            BindingKind::StorageImage => self.image(vk::DescriptorType::STORAGE_IMAGE, words),
            BindingKind::Uniform => self.buffer(vk::DescriptorType::UNIFORM_BUFFER, words),
            _ => self.buffer(vk::DescriptorType::STORAGE_BUFFER, words),
        }
    }

    /// Memory that starts with `words`, and the host's view of those.
    fn memory(&self, needs: vk::MemoryRequirements, words: &[u32]) -> Result<(vk::DeviceMemory, &'static mut [u32])> {
        let wanted = vk::MemoryPropertyFlags::HOST_VISIBLE | vk::MemoryPropertyFlags::HOST_COHERENT;
        let (kind, _) = zip(0.., self.memory.memory_types_as_slice())
            .find(|(index, kind)| needs.memory_type_bits >> index & 1 == 1 && kind.property_flags.contains(wanted))
            .context("the Vulkan device has no memory that the host can see")?;
        let size = needs.size.max(size_of_val(words) as u64);
        let info = vk::MemoryAllocateInfo::default().allocation_size(size).memory_type_index(kind);
        // SAFETY: the memory has room for the words and stays mapped. The device touches it only during `submit`, which
        // waits.
        unsafe {
            let memory = self.raw.allocate_memory(&info, None)?;
            let start = self.raw.map_memory(memory, 0, vk::WHOLE_SIZE, vk::MemoryMapFlags::empty())?.cast::<u32>();
            start.copy_from_nonoverlapping(words.as_ptr(), words.len());
            Ok((memory, slice::from_raw_parts_mut(start, words.len())))
        }
    }

    fn buffer(&self, ty: vk::DescriptorType, words: &[u32]) -> Result<(Resource, &'static mut [u32])> {
        let usage = vk::BufferUsageFlags::STORAGE_BUFFER | vk::BufferUsageFlags::UNIFORM_BUFFER;
        let info = vk::BufferCreateInfo::default().size(size_of_val(words) as u64).usage(usage);
        // SAFETY: the memory meets the buffer's requirements.
        unsafe {
            let buffer = self.raw.create_buffer(&info, None)?;
            let (memory, mapped) = self.memory(self.raw.get_buffer_memory_requirements(buffer), words)?;
            self.raw.bind_buffer_memory(buffer, memory, 0)?;
            let buffer = vk::DescriptorBufferInfo { buffer, offset: 0, range: vk::WHOLE_SIZE };
            Ok((Resource { ty, buffer, ..Resource::default() }, mapped))
        }
    }

    /// Its tiling is linear, which on a CPU's driver is the same as optimal.
    fn image(&self, ty: vk::DescriptorType, words: &[u32]) -> Result<(Resource, &'static mut [u32])> {
        let ([width, height, depth], format) = (square_image(words).extent, vk::Format::R8G8B8A8_UNORM);
        let info = vk::ImageCreateInfo::default().image_type(vk::ImageType::TYPE_2D).format(format);
        let info = info.extent(vk::Extent3D { width, height, depth }).mip_levels(1).array_layers(1);
        let info = info.samples(vk::SampleCountFlags::TYPE_1).tiling(vk::ImageTiling::LINEAR);
        let info = info.usage(vk::ImageUsageFlags::SAMPLED | vk::ImageUsageFlags::STORAGE);
        let (aspect_mask, image_layout) = (vk::ImageAspectFlags::COLOR, vk::ImageLayout::GENERAL);
        let whole = vk::ImageSubresourceRange::default().aspect_mask(aspect_mask).level_count(1).layer_count(1);
        // SAFETY: the memory meets the image's requirements, and every handle is this device's.
        unsafe {
            let image = self.raw.create_image(&info.initial_layout(vk::ImageLayout::PREINITIALIZED), None)?;
            let rows =
                self.raw.get_image_subresource_layout(image, vk::ImageSubresource::default().aspect_mask(aspect_mask));
            ensure!(
                (rows.offset, rows.row_pitch) == (0, 4 * u64::from(width)),
                "the Vulkan device pads an image's rows"
            );
            let (memory, mapped) = self.memory(self.raw.get_image_memory_requirements(image), words)?;
            self.raw.bind_image_memory(image, memory, 0)?;

            let change = vk::ImageMemoryBarrier::default().image(image).subresource_range(whole);
            let change = [change.old_layout(vk::ImageLayout::PREINITIALIZED).new_layout(image_layout)];
            let (commands, all) = (self.begin()?, vk::PipelineStageFlags::ALL_COMMANDS);
            self.raw.cmd_pipeline_barrier(commands, all, all, vk::DependencyFlags::empty(), &[], &[], &change);
            self.raw.end_command_buffer(commands)?;
            self.submit(commands)?;

            let info = vk::ImageViewCreateInfo::default().image(image).view_type(vk::ImageViewType::TYPE_2D);
            let image_view = self.raw.create_image_view(&info.format(format).subresource_range(whole), None)?;
            let image = vk::DescriptorImageInfo { image_view, image_layout, ..Default::default() };
            Ok((Resource { ty, image, ..Resource::default() }, mapped))
        }
    }

    fn sampler(&self) -> Result<Resource> {
        let (linear, clamp) = (vk::Filter::LINEAR, vk::SamplerAddressMode::CLAMP_TO_EDGE);
        let info = vk::SamplerCreateInfo::default().mag_filter(linear).min_filter(linear);
        let info = info.address_mode_u(clamp).address_mode_v(clamp).address_mode_w(clamp);
        // SAFETY: it asks for no feature.
        let image = vk::DescriptorImageInfo::default().sampler(unsafe { self.raw.create_sampler(&info, None) }?);
        Ok(Resource { ty: vk::DescriptorType::SAMPLER, image, ..Resource::default() })
    }

    fn begin(&self) -> Result<vk::CommandBuffer> {
        let info = vk::CommandBufferAllocateInfo::default().command_pool(self.commands).command_buffer_count(1);
        // SAFETY: the pool is this device's.
        unsafe {
            let commands = self.raw.allocate_command_buffers(&info)?[0];
            self.raw.begin_command_buffer(commands, &vk::CommandBufferBeginInfo::default())?;
            Ok(commands)
        }
    }

    fn bind<'a>(&self, resources: &[Resource], push: &'a [u32]) -> Result<Bindings<'a>> {
        let types = resources.iter().map(|resource| resource.ty);
        let slot = vk::DescriptorSetLayoutBinding::default().descriptor_count(1).stage_flags(COMPUTE);
        let slots =
            Vec::from_iter(zip(0.., types.clone()).map(|(binding, ty)| slot.binding(binding).descriptor_type(ty)));
        let sizes = Vec::from_iter(types.map(|ty| vk::DescriptorPoolSize { ty, descriptor_count: 1 }));
        let range = vk::PushConstantRange { stage_flags: COMPUTE, offset: 0, size: size_of_val(push) as u32 };
        let ranges = if push.is_empty() { &[] } else { slice::from_ref(&range) };
        // SAFETY: every handle is this device's, and the pool has room for the one set.
        unsafe {
            let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&slots);
            let layouts = [self.raw.create_descriptor_set_layout(&info, None)?];
            let info = vk::DescriptorPoolCreateInfo::default().max_sets(1).pool_sizes(&sizes);
            let pool = self.raw.create_descriptor_pool(&info, None)?;
            let info = vk::DescriptorSetAllocateInfo::default().descriptor_pool(pool).set_layouts(&layouts);
            let set = self.raw.allocate_descriptor_sets(&info)?[0];
            for (slot, Resource { ty, buffer, image }) in zip(&slots, resources) {
                let write = vk::WriteDescriptorSet::default().dst_set(set).dst_binding(slot.binding);
                let write =
                    write.descriptor_type(*ty).buffer_info(slice::from_ref(buffer)).image_info(slice::from_ref(image));
                self.raw.update_descriptor_sets(&[write], &[]);
            }
            let info = vk::PipelineLayoutCreateInfo::default().set_layouts(&layouts).push_constant_ranges(ranges);
            Ok(Bindings { layout: self.raw.create_pipeline_layout(&info, None)?, set, push })
        }
    }

    fn pipeline(&self, spirv: &[u32], layout: vk::PipelineLayout) -> Result<vk::Pipeline> {
        // SAFETY: the module is a compiler's output, and the layout has its bindings.
        unsafe {
            let module = self.raw.create_shader_module(&vk::ShaderModuleCreateInfo::default().code(spirv), None)?;
            let stage = vk::PipelineShaderStageCreateInfo::default().stage(COMPUTE).module(module).name(c"main");
            let info = vk::ComputePipelineCreateInfo::default().stage(stage).layout(layout);
            let pipelines = self.raw.create_compute_pipelines(vk::PipelineCache::null(), &[info], None);
            Ok(pipelines.map_err(|(_, error)| error)?[0])
        }
    }

    fn record(&self, pipeline: vk::Pipeline, bindings: &Bindings, [x, y, z]: [u32; 3]) -> Result<vk::CommandBuffer> {
        let (raw, point) = (&self.raw, vk::PipelineBindPoint::COMPUTE);
        let results = vk::MemoryBarrier::default()
            .src_access_mask(vk::AccessFlags::SHADER_WRITE)
            .dst_access_mask(vk::AccessFlags::HOST_READ);
        let (shader, host) = (vk::PipelineStageFlags::COMPUTE_SHADER, vk::PipelineStageFlags::HOST);
        // SAFETY: every handle is this device's, and the pipeline was made with this layout.
        unsafe {
            let commands = self.begin()?;
            raw.cmd_bind_pipeline(commands, point, pipeline);
            raw.cmd_bind_descriptor_sets(commands, point, bindings.layout, 0, &[bindings.set], &[]);
            if !bindings.push.is_empty() {
                raw.cmd_push_constants(commands, bindings.layout, COMPUTE, 0, cast_slice(bindings.push));
            }
            raw.cmd_dispatch(commands, x, y, z);
            raw.cmd_pipeline_barrier(commands, shader, host, vk::DependencyFlags::empty(), &[results], &[], &[]);
            raw.end_command_buffer(commands)?;
            Ok(commands)
        }
    }

    /// Returns when the commands have finished.
    fn submit(&self, commands: vk::CommandBuffer) -> Result<()> {
        let info = vk::SubmitInfo::default().command_buffers(slice::from_ref(&commands));
        // SAFETY: the commands are recorded and not pending, and a kernel stays within the buffers of its case.
        unsafe {
            self.raw.queue_submit(self.queue, &[info], vk::Fence::null())?;
            Ok(self.raw.queue_wait_idle(self.queue)?)
        }
    }
}
