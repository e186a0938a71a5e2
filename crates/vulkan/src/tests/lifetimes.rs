//! Objects that are destroyed early, used again, or used from several threads.

use ash::vk;

use super::dispatch::ADD;
use super::gpu::{Gpu, STORAGE};

#[test]
fn layouts_and_unused_buffers_may_go_before_a_submission() {
    let gpu = Gpu::new();
    let (device, kernel) = (&gpu.device, gpu.kernel(ADD, &[STORAGE; 3]));
    let [input, output, unused] = [(); 3].map(|()| gpu.buffer(&[1]));
    let set = gpu.set(kernel, &[input.whole(), output.whole(), unused.whole()]);
    unsafe {
        device.destroy_descriptor_set_layout(kernel.set_layout, None);
        device.destroy_buffer(unused.handle, None);
        device.free_memory(unused.memory, None);
        let commands = gpu.record(|device, commands| {
            gpu.bind(commands, kernel, set, &[]);
            gpu.push(commands, kernel, 0, &[0, 10]);
            device.cmd_dispatch(commands, 1, 1, 1);
        });
        device.destroy_pipeline_layout(kernel.layout, None);
        gpu.submit(commands, vk::Fence::null()).unwrap();
        device.device_wait_idle().unwrap();
    }
    assert_eq!(output.read(), [11]);
}

#[test]
fn a_command_buffer_may_be_pending_twice_and_each_kind_of_reset_empties_it() {
    let gpu = Gpu::new();
    let (device, kernel) = (&gpu.device, gpu.kernel(ADD, &[STORAGE; 2]));
    let (buffer, gate) = (gpu.buffer(&[0]), gpu.timeline(0));
    let set = gpu.set(kernel, &[buffer.whole(); 2]);
    let add = |commands, amount| unsafe {
        gpu.bind(commands, kernel, set, &[]);
        gpu.push(commands, kernel, 0, &[0, amount]);
        device.cmd_dispatch(commands, 1, 1, 1);
    };
    let commands = gpu.record(|_, commands| add(commands, 1));
    gpu.hold_queue(gate, 1);
    (0..2).for_each(|_| gpu.submit(commands, vk::Fence::null()).unwrap());
    gpu.signal(gate, 1);
    unsafe {
        for amount in [10, 100, 1000] {
            device.device_wait_idle().unwrap();
            match amount {
                10 => device.reset_command_buffer(commands, Default::default()).unwrap(),
                100 => device.reset_command_pool(gpu.pool, Default::default()).unwrap(),
                _ => {}
            }
            device.begin_command_buffer(commands, &Default::default()).unwrap();
            add(commands, amount);
            device.end_command_buffer(commands).unwrap();
            gpu.submit(commands, vk::Fence::null()).unwrap();
        }
        device.device_wait_idle().unwrap();
    }
    assert_eq!(buffer.read(), [1112]);
}

#[test]
fn private_data_goes_with_its_object_or_its_slot() {
    let gpu = Gpu::new();
    let (device, layout) = (&gpu.device, gpu.set_layout(&[]));
    unsafe {
        let new_slot = || device.create_private_data_slot(&Default::default(), None).unwrap();
        let lasting = new_slot();
        device.set_private_data(device.handle(), lasting, u64::MAX).unwrap();
        // Each round is likely to get the addresses of the last.
        for round in 1..10 {
            let (brief, set) = (new_slot(), gpu.empty_set(layout));
            let fence = device.create_fence(&Default::default(), None).unwrap();
            let read = || {
                let of_fence = [lasting, brief].map(|slot| device.get_private_data(fence, slot));
                (of_fence, device.get_private_data(set, lasting), device.get_private_data(gpu.queue, brief))
            };
            assert_eq!(read(), ([0, 0], 0, 0));
            device.set_private_data(fence, lasting, round).unwrap();
            device.set_private_data(set, lasting, 20).unwrap();
            device.set_private_data(gpu.queue, brief, 30).unwrap();
            assert_eq!(read(), ([round, 0], 20, 30));
            device.destroy_fence(fence, None);
            match round % 2 {
                0 => device.free_descriptor_sets(gpu.sets, &[set]).unwrap(),
                _ => device.reset_descriptor_pool(gpu.sets, Default::default()).unwrap(),
            }
            device.destroy_private_data_slot(brief, None);
        }
        assert_eq!(device.get_private_data(device.handle(), lasting), u64::MAX);
        device.destroy_private_data_slot(lasting, None);
    }
}

/// The lock is for the queue and the pools, which Vulkan leaves the program to guard.
#[test]
fn threads_compile_signal_and_wait_on_one_device() {
    let (gpu, guard) = (Gpu::new(), std::sync::Mutex::new(()));
    let work = |amount| unsafe {
        let (kernel, buffer, gate) = (gpu.kernel(ADD, &[STORAGE; 2]), gpu.buffer(&[0]), gpu.timeline(0));
        let fence = gpu.device.create_fence(&Default::default(), None).unwrap();
        let held = guard.lock().unwrap();
        let commands = gpu.record(|device, commands| {
            gpu.bind(commands, kernel, gpu.set(kernel, &[buffer.whole(); 2]), &[]);
            gpu.push(commands, kernel, 0, &[0, amount]);
            device.cmd_dispatch(commands, 1, 1, 1);
        });
        drop(held);
        for round in 1..=50 {
            let held = guard.lock().unwrap();
            if round % 2 == 0 {
                gpu.hold_queue(gate, round);
            }
            gpu.submit(commands, fence).unwrap();
            drop(held);
            gpu.signal(gate, round);
            gpu.device.wait_for_fences(&[fence], true, u64::MAX).unwrap();
            gpu.device.reset_fences(&[fence]).unwrap();
            assert_eq!(buffer.read(), [round as u32 * amount]);
        }
    };
    std::thread::scope(|scope| (1..5).for_each(|amount| _ = scope.spawn(move || work(amount))));
}
