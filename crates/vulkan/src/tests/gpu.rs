//! A device, with short ways to make what the tests need.

use std::sync::atomic::AtomicU32;

use ash::prelude::VkResult;
use ash::vk;
use naga::back::spv;
use naga::valid::{Capabilities, ValidationFlags, Validator};

use crate::descriptors::Place;

pub const THROUGH_LOADER: &str = "WAVESMITH_TEST_THROUGH_LOADER";
pub const COMPUTE: vk::PipelineBindPoint = vk::PipelineBindPoint::COMPUTE;
pub const STORAGE: vk::DescriptorType = vk::DescriptorType::STORAGE_BUFFER;
pub const INLINE: vk::DescriptorType = vk::DescriptorType::INLINE_UNIFORM_BLOCK;

/// SPIR-V with no bounds checks of its own.
pub fn spirv(wgsl: &str) -> Vec<u32> {
    let module = naga::front::wgsl::parse_str(wgsl).unwrap();
    let info = Validator::new(ValidationFlags::all(), Capabilities::all()).validate(&module).unwrap();
    let options = spv::Options { lang_version: (1, 3), ..Default::default() };
    spv::write_vec(&module, &info, &options, None).unwrap()
}

type Features<'a> = (
    vk::PhysicalDeviceVulkan11Features<'a>,
    vk::PhysicalDeviceVulkan12Features<'a>,
    vk::PhysicalDeviceVulkan13Features<'a>,
    vk::PhysicalDevicePipelineExecutablePropertiesFeaturesKHR<'a>,
    vk::PhysicalDevicePipelineRobustnessFeaturesEXT<'a>,
    vk::PhysicalDeviceRobustness2FeaturesEXT<'a>,
    vk::PhysicalDeviceShaderAtomicFloatFeaturesEXT<'a>,
    vk::PhysicalDeviceShaderAtomicFloat2FeaturesEXT<'a>,
    vk::PhysicalDeviceWorkgroupMemoryExplicitLayoutFeaturesKHR<'a>,
);

pub struct Gpu {
    pub entry: ash::Entry,
    pub instance: ash::Instance,
    pub physical: vk::PhysicalDevice,
    pub device: ash::Device,
    pub queue: vk::Queue,
    pub pool: vk::CommandPool,
    pub sets: vk::DescriptorPool,
}

pub struct Buffer {
    pub handle: vk::Buffer,
    pub memory: vk::DeviceMemory,
    words: *mut [u32],
}

impl Buffer {
    pub fn read(&self) -> Vec<u32> {
        unsafe { (*self.words).to_vec() }
    }

    /// A word that a running kernel may use too.
    pub fn atomic(&self, index: usize) -> &AtomicU32 {
        unsafe { AtomicU32::from_ptr(&raw mut (*self.words)[index]) }
    }

    /// Takes words.
    pub fn part(&self, start: u64, count: u64) -> vk::DescriptorBufferInfo {
        vk::DescriptorBufferInfo { buffer: self.handle, offset: 4 * start, range: 4 * count }
    }

    pub fn whole(&self) -> vk::DescriptorBufferInfo {
        vk::DescriptorBufferInfo { buffer: self.handle, offset: 0, range: vk::WHOLE_SIZE }
    }
}

/// A pipeline, with the layout of its first set.
#[derive(Clone, Copy)]
pub struct Kernel {
    pub pipeline: vk::Pipeline,
    pub layout: vk::PipelineLayout,
    pub set_layout: vk::DescriptorSetLayout,
}

pub fn binding(number: u32, kind: vk::DescriptorType, count: u32) -> vk::DescriptorSetLayoutBinding<'static> {
    let binding = vk::DescriptorSetLayoutBinding::default().stage_flags(vk::ShaderStageFlags::COMPUTE);
    binding.binding(number).descriptor_type(kind).descriptor_count(count)
}

fn descriptor_pool(device: &ash::Device) -> vk::DescriptorPool {
    use vk::DescriptorType as Is;
    let kinds = [STORAGE, Is::STORAGE_BUFFER_DYNAMIC, Is::UNIFORM_BUFFER, Is::UNIFORM_BUFFER_DYNAMIC, INLINE];
    let sizes = kinds.map(|ty| vk::DescriptorPoolSize { ty, descriptor_count: 1024 });
    let mut blocks = vk::DescriptorPoolInlineUniformBlockCreateInfo::default().max_inline_uniform_block_bindings(16);
    let info = vk::DescriptorPoolCreateInfo::default().flags(vk::DescriptorPoolCreateFlags::FREE_DESCRIPTOR_SET);
    unsafe {
        device.create_descriptor_pool(&info.max_sets(64).pool_sizes(&sizes).push_next(&mut blocks), None).unwrap()
    }
}

pub fn entry() -> ash::Entry {
    let direct = ash::StaticFn { get_instance_proc_addr: crate::api::lookup::vk_icdGetInstanceProcAddr };
    match std::env::var_os(THROUGH_LOADER) {
        Some(_) => unsafe { ash::Entry::load().unwrap() },
        None => unsafe { ash::Entry::from_static_fn(direct) },
    }
}

impl Gpu {
    /// With all that is offered, and so with robust access.
    pub fn new() -> Gpu {
        Gpu::with_robustness(vk::TRUE)
    }

    pub fn without_robustness() -> Gpu {
        Gpu::with_robustness(vk::FALSE)
    }

    fn with_robustness(wanted: vk::Bool32) -> Gpu {
        unsafe {
            let entry = entry();
            let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_3);
            let instance =
                entry.create_instance(&vk::InstanceCreateInfo::default().application_info(&application), None).unwrap();
            let physical = instance.enumerate_physical_devices().unwrap()[0];
            let queues = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])];
            let extensions = instance.enumerate_device_extension_properties(physical).unwrap();
            let extensions = Vec::from_iter(extensions.iter().map(|extension| extension.extension_name.as_ptr()));
            let mut parts = Features::default();
            let mut features = vk::PhysicalDeviceFeatures2::default()
                .push_next(&mut parts.0)
                .push_next(&mut parts.1)
                .push_next(&mut parts.2)
                .push_next(&mut parts.3)
                .push_next(&mut parts.4)
                .push_next(&mut parts.6)
                .push_next(&mut parts.7)
                .push_next(&mut parts.8);
            if wanted == vk::TRUE {
                features = features.push_next(&mut parts.5);
            }
            instance.get_physical_device_features2(physical, &mut features);
            features.features.robust_buffer_access = wanted;
            let info = vk::DeviceCreateInfo::default()
                .queue_create_infos(&queues)
                .enabled_extension_names(&extensions)
                .push_next(&mut features);
            let device = instance.create_device(physical, &info, None).unwrap();
            let info = vk::CommandPoolCreateInfo::default().flags(vk::CommandPoolCreateFlags::RESET_COMMAND_BUFFER);
            let (pool, sets) = (device.create_command_pool(&info, None).unwrap(), descriptor_pool(&device));
            Gpu { entry, instance, physical, queue: device.get_device_queue(0, 0), device, pool, sets }
        }
    }

    pub fn buffer(&self, words: &[u32]) -> Buffer {
        let (device, size) = (&self.device, size_of_val(words) as u64);
        unsafe {
            use vk::BufferUsageFlags as For;
            let usage = For::STORAGE_BUFFER | For::UNIFORM_BUFFER | For::INDIRECT_BUFFER | For::SHADER_DEVICE_ADDRESS;
            let info = vk::BufferCreateInfo::default().size(size).usage(usage | For::TRANSFER_SRC | For::TRANSFER_DST);
            let handle = device.create_buffer(&info, None).unwrap();
            // At an offset, so that one which is forgotten shows.
            let needs = device.get_buffer_memory_requirements(handle);
            let info = vk::MemoryAllocateInfo::default().allocation_size(needs.alignment + needs.size);
            let mut flags = vk::MemoryAllocateFlagsInfo::default().flags(vk::MemoryAllocateFlags::DEVICE_ADDRESS);
            let memory = device.allocate_memory(&info.push_next(&mut flags), None).unwrap();
            device.bind_buffer_memory(handle, memory, needs.alignment).unwrap();
            let start = device.map_memory(memory, needs.alignment, size, Default::default()).unwrap().cast::<u32>();
            start.copy_from(words.as_ptr(), words.len());
            Buffer { handle, memory, words: std::ptr::slice_from_raw_parts_mut(start, words.len()) }
        }
    }

    pub fn kernel(&self, wgsl: &str, kinds: &[vk::DescriptorType]) -> Kernel {
        self.kernel_with(&spirv(wgsl), kinds, Default::default()).unwrap()
    }

    /// Completes `info`. The bindings are numbered from 0.
    pub fn kernel_with(
        &self,
        code: &[u32],
        kinds: &[vk::DescriptorType],
        info: vk::ComputePipelineCreateInfo,
    ) -> VkResult<Kernel> {
        let bindings = Vec::from_iter((0..kinds.len()).rev().map(|number| binding(number as u32, kinds[number], 1)));
        self.kernel_for(code, &[self.set_layout(&bindings)], info)
    }

    pub fn set_layout(&self, bindings: &[vk::DescriptorSetLayoutBinding]) -> vk::DescriptorSetLayout {
        let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(bindings);
        unsafe { self.device.create_descriptor_set_layout(&info, None).unwrap() }
    }

    /// Completes `info`.
    pub fn kernel_for(
        &self,
        code: &[u32],
        set_layouts: &[vk::DescriptorSetLayout],
        info: vk::ComputePipelineCreateInfo,
    ) -> VkResult<Kernel> {
        let (device, stage) = (&self.device, vk::ShaderStageFlags::COMPUTE);
        unsafe {
            let ranges = [vk::PushConstantRange { stage_flags: stage, offset: 0, size: 128 }];
            let layout_info =
                vk::PipelineLayoutCreateInfo::default().set_layouts(set_layouts).push_constant_ranges(&ranges);
            let layout = device.create_pipeline_layout(&layout_info, None)?;
            let module = device.create_shader_module(&vk::ShaderModuleCreateInfo::default().code(code), None)?;
            let info = info.layout(layout).stage(info.stage.stage(stage).module(module).name(c"main"));
            let made = device.create_compute_pipelines(vk::PipelineCache::null(), &[info], None);
            device.destroy_shader_module(module, None);
            Ok(Kernel { pipeline: made.map_err(|(_, code)| code)?[0], layout, set_layout: set_layouts[0] })
        }
    }

    pub fn empty_set(&self, layout: vk::DescriptorSetLayout) -> vk::DescriptorSet {
        let layouts = [layout];
        let info = vk::DescriptorSetAllocateInfo::default().descriptor_pool(self.sets).set_layouts(&layouts);
        unsafe { self.device.allocate_descriptor_sets(&info).unwrap()[0] }
    }

    /// One write that runs on through the bindings.
    pub fn write(
        &self,
        set: vk::DescriptorSet,
        start: Place,
        kind: vk::DescriptorType,
        buffers: &[vk::DescriptorBufferInfo],
    ) {
        let write = vk::WriteDescriptorSet::default().dst_set(set).dst_binding(start.0).dst_array_element(start.1);
        unsafe { self.device.update_descriptor_sets(&[write.descriptor_type(kind).buffer_info(buffers)], &[]) }
    }

    /// Of storage buffers.
    pub fn set(&self, kernel: Kernel, buffers: &[vk::DescriptorBufferInfo]) -> vk::DescriptorSet {
        let set = self.empty_set(kernel.set_layout);
        self.write(set, (0, 0), STORAGE, buffers);
        set
    }

    pub fn push(&self, commands: vk::CommandBuffer, kernel: Kernel, offset: u32, words: &[u32]) {
        let (stage, bytes) = (vk::ShaderStageFlags::COMPUTE, bytemuck::cast_slice(words));
        unsafe { self.device.cmd_push_constants(commands, kernel.layout, stage, offset, bytes) }
    }

    /// Runs one workgroup.
    pub fn run_once(&self, kernel: Kernel, set: vk::DescriptorSet, push: &[u32]) {
        self.run(|device, commands| {
            self.bind(commands, kernel, set, &[]);
            if !push.is_empty() {
                self.push(commands, kernel, 0, push);
            }
            unsafe { device.cmd_dispatch(commands, 1, 1, 1) };
        });
    }

    pub fn address(&self, buffer: &Buffer) -> u64 {
        unsafe { self.device.get_buffer_device_address(&vk::BufferDeviceAddressInfo::default().buffer(buffer.handle)) }
    }

    pub fn fence(&self) -> vk::Fence {
        unsafe { self.device.create_fence(&Default::default(), None).unwrap() }
    }

    pub fn timeline(&self, value: u64) -> vk::Semaphore {
        let mut kind =
            vk::SemaphoreTypeCreateInfo::default().semaphore_type(vk::SemaphoreType::TIMELINE).initial_value(value);
        unsafe { self.device.create_semaphore(&vk::SemaphoreCreateInfo::default().push_next(&mut kind), None).unwrap() }
    }

    pub fn signal(&self, semaphore: vk::Semaphore, value: u64) {
        let info = vk::SemaphoreSignalInfo::default().semaphore(semaphore).value(value);
        unsafe { self.device.signal_semaphore(&info).unwrap() }
    }

    /// Holds up all later submissions until the semaphore has this value.
    pub fn hold_queue(&self, semaphore: vk::Semaphore, value: u64) {
        let wait = vk::SemaphoreSubmitInfo::default().stage_mask(vk::PipelineStageFlags2::ALL_COMMANDS);
        let waits = [wait.semaphore(semaphore).value(value)];
        let info = vk::SubmitInfo2::default().wait_semaphore_infos(&waits);
        unsafe { self.device.queue_submit2(self.queue, &[info], vk::Fence::null()).unwrap() }
    }

    pub fn bind(&self, commands: vk::CommandBuffer, kernel: Kernel, set: vk::DescriptorSet, offsets: &[u32]) {
        unsafe {
            self.device.cmd_bind_pipeline(commands, COMPUTE, kernel.pipeline);
            self.device.cmd_bind_descriptor_sets(commands, COMPUTE, kernel.layout, 0, &[set], offsets);
        }
    }

    pub fn try_record(
        &self,
        level: vk::CommandBufferLevel,
        record: impl FnOnce(&ash::Device, vk::CommandBuffer),
    ) -> VkResult<vk::CommandBuffer> {
        let info =
            vk::CommandBufferAllocateInfo::default().command_pool(self.pool).level(level).command_buffer_count(1);
        unsafe {
            let commands = self.device.allocate_command_buffers(&info)?[0];
            let inherited = Default::default();
            let info = vk::CommandBufferBeginInfo::default().flags(vk::CommandBufferUsageFlags::SIMULTANEOUS_USE);
            self.device.begin_command_buffer(commands, &info.inheritance_info(&inherited))?;
            record(&self.device, commands);
            self.device.end_command_buffer(commands).map(|()| commands)
        }
    }

    pub fn record(&self, record: impl FnOnce(&ash::Device, vk::CommandBuffer)) -> vk::CommandBuffer {
        self.try_record(vk::CommandBufferLevel::PRIMARY, record).unwrap()
    }

    pub fn submit(&self, commands: vk::CommandBuffer, fence: vk::Fence) -> VkResult<()> {
        unsafe {
            self.device.queue_submit(self.queue, &[vk::SubmitInfo::default().command_buffers(&[commands])], fence)
        }
    }

    /// Submits and waits.
    pub fn finish(&self, commands: vk::CommandBuffer) -> VkResult<()> {
        self.submit(commands, vk::Fence::null())?;
        unsafe { self.device.queue_wait_idle(self.queue) }
    }

    pub fn run(&self, record: impl FnOnce(&ash::Device, vk::CommandBuffer)) {
        self.finish(self.record(record)).unwrap();
    }
}

impl Drop for Gpu {
    fn drop(&mut self) {
        unsafe {
            self.device.destroy_command_pool(self.pool, None);
            self.device.destroy_descriptor_pool(self.sets, None);
            self.device.destroy_device(None);
            self.instance.destroy_instance(None);
        }
    }
}
