//! A device, with short ways to make what the tests need.

use ash::prelude::VkResult;
use ash::vk;
use naga::back::spv;
use naga::valid::{Capabilities, ValidationFlags, Validator};

pub const THROUGH_LOADER: &str = "WAVESMITH_TEST_THROUGH_LOADER";
pub const COMPUTE: vk::PipelineBindPoint = vk::PipelineBindPoint::COMPUTE;
pub const STORAGE: vk::DescriptorType = vk::DescriptorType::STORAGE_BUFFER;

/// SPIR-V with no bounds checks of its own.
pub fn spirv(wgsl: &str) -> Vec<u32> {
    let module = naga::front::wgsl::parse_str(wgsl).unwrap();
    let info = Validator::new(ValidationFlags::all(), Capabilities::all()).validate(&module).unwrap();
    let options = spv::Options { lang_version: (1, 3), ..Default::default() };
    spv::write_vec(&module, &info, &options, None).unwrap()
}

pub struct Gpu {
    _entry: ash::Entry,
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
    words: *const [u32],
}

impl Buffer {
    pub fn read(&self) -> Vec<u32> {
        unsafe { (*self.words).to_vec() }
    }

    /// Takes words.
    pub fn part(&self, start: u64, count: u64) -> vk::DescriptorBufferInfo {
        vk::DescriptorBufferInfo { buffer: self.handle, offset: 4 * start, range: 4 * count }
    }

    pub fn whole(&self) -> vk::DescriptorBufferInfo {
        vk::DescriptorBufferInfo { buffer: self.handle, offset: 0, range: vk::WHOLE_SIZE }
    }
}

/// A pipeline with one set.
#[derive(Clone, Copy)]
pub struct Kernel {
    pub pipeline: vk::Pipeline,
    pub layout: vk::PipelineLayout,
    pub set_layout: vk::DescriptorSetLayout,
}

impl Gpu {
    /// With robust access.
    pub fn new() -> Gpu {
        unsafe {
            let entry = match std::env::var_os(THROUGH_LOADER) {
                Some(_) => ash::Entry::load().unwrap(),
                None => ash::Entry::from_static_fn(ash::StaticFn {
                    get_instance_proc_addr: crate::api::vk_icdGetInstanceProcAddr,
                }),
            };
            let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_3);
            let instance =
                entry.create_instance(&vk::InstanceCreateInfo::default().application_info(&application), None).unwrap();
            let physical = instance.enumerate_physical_devices().unwrap()[0];
            let queues = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])];
            let extensions = [ash::khr::pipeline_executable_properties::NAME, ash::khr::push_descriptor::NAME]
                .map(|name| name.as_ptr());
            let features = vk::PhysicalDeviceFeatures::default().robust_buffer_access(true);
            let info = vk::DeviceCreateInfo::default()
                .queue_create_infos(&queues)
                .enabled_extension_names(&extensions)
                .enabled_features(&features);
            let device = instance.create_device(physical, &info, None).unwrap();
            let pool = device.create_command_pool(&Default::default(), None).unwrap();
            let sets = device.create_descriptor_pool(&Default::default(), None).unwrap();
            Gpu { _entry: entry, instance, physical, queue: device.get_device_queue(0, 0), device, pool, sets }
        }
    }

    pub fn buffer(&self, words: &[u32]) -> Buffer {
        let (device, size) = (&self.device, size_of_val(words) as u64);
        unsafe {
            let handle = device.create_buffer(&vk::BufferCreateInfo::default().size(size), None).unwrap();
            // At an offset, so that one which is forgotten shows.
            let needs = device.get_buffer_memory_requirements(handle);
            let info = vk::MemoryAllocateInfo::default().allocation_size(needs.alignment + needs.size);
            let memory = device.allocate_memory(&info, None).unwrap();
            device.bind_buffer_memory(handle, memory, needs.alignment).unwrap();
            let start = device.map_memory(memory, needs.alignment, size, Default::default()).unwrap().cast::<u32>();
            start.copy_from(words.as_ptr(), words.len());
            Buffer { handle, memory, words: std::ptr::slice_from_raw_parts(start, words.len()) }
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
        let (device, stage) = (&self.device, vk::ShaderStageFlags::COMPUTE);
        let binding = vk::DescriptorSetLayoutBinding::default().descriptor_count(1).stage_flags(stage);
        let bindings =
            (0..kinds.len()).rev().map(|number| binding.binding(number as u32).descriptor_type(kinds[number]));
        let bindings = Vec::from_iter(bindings);
        unsafe {
            let set_info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
            let set_layouts = [device.create_descriptor_set_layout(&set_info, None)?];
            let ranges = [vk::PushConstantRange { stage_flags: stage, offset: 0, size: 128 }];
            let layout_info =
                vk::PipelineLayoutCreateInfo::default().set_layouts(&set_layouts).push_constant_ranges(&ranges);
            let layout = device.create_pipeline_layout(&layout_info, None)?;
            let module = device.create_shader_module(&vk::ShaderModuleCreateInfo::default().code(code), None)?;
            let info = info.layout(layout).stage(info.stage.stage(stage).module(module).name(c"main"));
            let made = device.create_compute_pipelines(vk::PipelineCache::null(), &[info], None);
            device.destroy_shader_module(module, None);
            Ok(Kernel { pipeline: made.map_err(|(_, code)| code)?[0], layout, set_layout: set_layouts[0] })
        }
    }

    /// One write that runs on through the bindings.
    pub fn set(&self, kernel: Kernel, buffers: &[vk::DescriptorBufferInfo]) -> vk::DescriptorSet {
        let layouts = [kernel.set_layout];
        unsafe {
            let info = vk::DescriptorSetAllocateInfo::default().descriptor_pool(self.sets).set_layouts(&layouts);
            let set = self.device.allocate_descriptor_sets(&info).unwrap()[0];
            let write = vk::WriteDescriptorSet::default().dst_set(set).descriptor_type(STORAGE).buffer_info(buffers);
            self.device.update_descriptor_sets(&[write], &[]);
            set
        }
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
            self.device.begin_command_buffer(commands, &Default::default())?;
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

    pub fn run(&self, record: impl FnOnce(&ash::Device, vk::CommandBuffer)) {
        self.submit(self.record(record), vk::Fence::null()).unwrap();
        unsafe { self.device.queue_wait_idle(self.queue).unwrap() };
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
