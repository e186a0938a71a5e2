//! Counts each thread's heap. Every mapping belongs to an object there, so a leak of either kind shows.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use ash::vk;

use super::gpu::{Gpu, STORAGE, spirv};

thread_local!(static LIVE_BYTES: Cell<isize> = const { Cell::new(0) });

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        LIVE_BYTES.set(LIVE_BYTES.get() + layout.size() as isize);
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, start: *mut u8, layout: Layout) {
        LIVE_BYTES.set(LIVE_BYTES.get() - layout.size() as isize);
        unsafe { System.dealloc(start, layout) }
    }
}

fn make_use_and_destroy(gpu: &Gpu, code: &[u32]) {
    let (kernel, buffer) = (gpu.kernel_with(code, &[STORAGE], Default::default()).unwrap(), gpu.buffer(&[0]));
    let device = &gpu.device;
    unsafe {
        let fence = device.create_fence(&Default::default(), None).unwrap();
        let commands = gpu.record(|device, commands| {
            gpu.bind(commands, kernel, gpu.set(kernel, &[buffer.whole()]), &[]);
            device.cmd_dispatch(commands, 1, 1, 1);
        });
        gpu.submit(commands, fence).unwrap();
        device.wait_for_fences(&[fence], true, u64::MAX).unwrap();
        device.destroy_fence(fence, None);
        device.free_command_buffers(gpu.pool, &[commands]);
        device.reset_descriptor_pool(gpu.sets, vk::DescriptorPoolResetFlags::empty()).unwrap();
        device.destroy_pipeline(kernel.pipeline, None);
        device.destroy_pipeline_layout(kernel.layout, None);
        device.destroy_descriptor_set_layout(kernel.set_layout, None);
        device.destroy_buffer(buffer.handle, None);
        device.free_memory(buffer.memory, None);
        device.destroy_sampler(device.create_sampler(&Default::default(), None).unwrap(), None);
    }
}

/// The count is exact, so a few cycles prove as much as thousands.
#[test]
fn cycles_of_creation_and_destruction_leave_nothing() {
    let code = spirv(
        "@group(0) @binding(0) var<storage, read_write> output: u32;
        @compute @workgroup_size(1) fn main() { output = 1; }",
    );
    let live_after = |cycle: &dyn Fn()| {
        (0..20).for_each(|_| cycle());
        LIVE_BYTES.get()
    };
    let gpu = Gpu::new();
    for cycle in [&(|| make_use_and_destroy(&gpu, &code)) as &dyn Fn(), &|| make_use_and_destroy(&Gpu::new(), &code)] {
        assert_eq!(live_after(cycle), live_after(cycle));
    }
}
