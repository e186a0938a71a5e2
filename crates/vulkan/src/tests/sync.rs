//! Fences, semaphores, events and timestamps.

use ash::vk;

use super::gpu::Gpu;

#[test]
fn a_submission_waits_for_a_later_signal_from_the_host_and_holds_up_the_next() {
    let gpu = Gpu::new();
    let (device, buffer, semaphore) = (&gpu.device, gpu.buffer(&[0, 0]), [gpu.timeline(1)]);
    unsafe {
        let fill =
            |size, word| gpu.record(|device, commands| device.cmd_fill_buffer(commands, buffer.handle, 0, size, word));
        let (first, fence) = ([fill(8, 1)], device.create_fence(&Default::default(), None).unwrap());
        let mut values =
            vk::TimelineSemaphoreSubmitInfo::default().wait_semaphore_values(&[5]).signal_semaphore_values(&[9]);
        let info = vk::SubmitInfo::default()
            .wait_semaphores(&semaphore)
            .wait_dst_stage_mask(&[vk::PipelineStageFlags::TRANSFER])
            .command_buffers(&first)
            .signal_semaphores(&semaphore)
            .push_next(&mut values);
        device.queue_submit(gpu.queue, &[info], vk::Fence::null()).unwrap();
        gpu.submit(fill(4, 2), fence).unwrap();

        gpu.signal(semaphore[0], 4);
        assert_eq!(device.wait_for_fences(&[fence], true, 5_000_000), Err(vk::Result::TIMEOUT));
        assert_eq!((device.get_fence_status(fence), buffer.read()), (Ok(false), vec![0, 0]));
        std::thread::scope(|scope| {
            scope.spawn(|| gpu.signal(semaphore[0], 5));
            device
                .wait_semaphores(&vk::SemaphoreWaitInfo::default().semaphores(&semaphore).values(&[9]), u64::MAX)
                .unwrap();
        });
        device.wait_for_fences(&[fence], true, u64::MAX).unwrap();
        assert_eq!((device.get_semaphore_counter_value(semaphore[0]), buffer.read()), (Ok(9), vec![2, 1]));
    }
}

#[test]
fn a_binary_semaphore_can_be_used_again_and_a_wait_may_take_any_fence() {
    let gpu = Gpu::new();
    let device = &gpu.device;
    unsafe {
        let binary =
            [vk::SemaphoreSubmitInfo::default().semaphore(device.create_semaphore(&Default::default(), None).unwrap())];
        let fences = [(); 2].map(|()| device.create_fence(&Default::default(), None).unwrap());
        for _ in 0..2 {
            let info = vk::SubmitInfo2::default();
            let batches = [info.signal_semaphore_infos(&binary), info.wait_semaphore_infos(&binary)];
            device.queue_submit2(gpu.queue, &batches, fences[1]).unwrap();
            assert_eq!(device.wait_for_fences(&fences, false, u64::MAX), Ok(()));
            assert_eq!(device.wait_for_fences(&fences, true, 0), Err(vk::Result::TIMEOUT));
            device.reset_fences(&fences).unwrap();
            assert_eq!(device.get_fence_status(fences[1]), Ok(false));
        }
    }
}

#[test]
fn commands_wait_for_an_event_and_timestamps_follow_them() {
    let gpu = Gpu::new();
    let (device, copies, stage) = (&gpu.device, gpu.buffer(&[0; 4]), vk::PipelineStageFlags::ALL_COMMANDS);
    unsafe {
        let [start, end] = [(); 2].map(|()| device.create_event(&Default::default(), None).unwrap());
        let info = vk::QueryPoolCreateInfo::default().query_type(vk::QueryType::TIMESTAMP).query_count(2);
        let (queries, wide) = (device.create_query_pool(&info, None).unwrap(), vk::QueryResultFlags::TYPE_64);
        let commands = gpu.record(|device, commands| {
            device.cmd_reset_query_pool(commands, queries, 0, 2);
            device.cmd_write_timestamp(commands, stage, queries, 0);
            device.cmd_wait_events(commands, &[start], vk::PipelineStageFlags::HOST, stage, &[], &[], &[]);
            device.cmd_write_timestamp(commands, stage, queries, 1);
            device.cmd_copy_query_pool_results(
                commands,
                queries,
                0,
                2,
                copies.handle,
                0,
                8,
                vk::QueryResultFlags::WITH_AVAILABILITY,
            );
            device.cmd_set_event(commands, end, stage);
        });
        gpu.submit(commands, vk::Fence::null()).unwrap();
        let mut times = [0u64; 2];
        assert_eq!(device.get_query_pool_results(queries, 0, &mut times, wide), Err(vk::Result::NOT_READY));
        assert_eq!(device.get_event_status(end), Ok(false));
        device.set_event(start).unwrap();
        device.get_query_pool_results(queries, 0, &mut times, wide | vk::QueryResultFlags::WAIT).unwrap();
        device.device_wait_idle().unwrap();
        assert!(0 < times[0] && times[0] <= times[1]);
        assert_eq!(
            (device.get_event_status(end), copies.read()),
            (Ok(true), vec![times[0] as u32, 1, times[1] as u32, 1])
        );
    }
}

#[test]
fn a_host_wait_takes_any_or_all_of_its_timelines() {
    let gpu = Gpu::new();
    let semaphores = [gpu.timeline(0), gpu.timeline(u64::MAX - 1)];
    let all = vk::SemaphoreWaitInfo::default().semaphores(&semaphores).values(&[1, u64::MAX]);
    let any = all.flags(vk::SemaphoreWaitFlags::ANY);
    let wait = |info, nanoseconds| unsafe { gpu.device.wait_semaphores(&info, nanoseconds) };
    assert_eq!([wait(any, 0), wait(any, 1000)], [Err(vk::Result::TIMEOUT); 2]);
    std::thread::scope(|scope| {
        scope.spawn(|| gpu.signal(semaphores[1], u64::MAX));
        assert_eq!(wait(any, u64::MAX - 1), Ok(()));
    });
    assert_eq!(wait(all, 1000), Err(vk::Result::TIMEOUT));
    gpu.signal(semaphores[0], 7);
    assert_eq!(wait(all, 0), Ok(()));
}

#[test]
fn a_query_that_is_not_available_keeps_its_place_unwritten() {
    let gpu = Gpu::new();
    let (device, flags) = (&gpu.device, vk::QueryResultFlags::TYPE_64 | vk::QueryResultFlags::WITH_AVAILABILITY);
    unsafe {
        let info = vk::QueryPoolCreateInfo::default().query_type(vk::QueryType::TIMESTAMP).query_count(3);
        let queries = device.create_query_pool(&info, None).unwrap();
        device.reset_query_pool(queries, 0, 3);
        gpu.run(|device, commands| {
            device.cmd_write_timestamp2(commands, vk::PipelineStageFlags2::ALL_COMMANDS, queries, 2)
        });
        let mut results = [[9u64; 3]; 2];
        assert_eq!(device.get_query_pool_results(queries, 1, &mut results, flags), Err(vk::Result::NOT_READY));
        assert_eq!((results[0], &results[1][1..]), ([9, 0, 9], &[1, 9][..]));
        assert_eq!(device.get_query_pool_results(queries, 2, &mut results[..1], flags), Ok(()));
        assert_eq!(results[0], results[1]);
        device.reset_query_pool(queries, 2, 1);
        assert_eq!(device.get_query_pool_results(queries, 2, &mut results[..1], flags), Err(vk::Result::NOT_READY));
    }
}
