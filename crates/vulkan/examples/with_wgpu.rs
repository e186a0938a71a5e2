//! An ordinary wgpu program with default limits, which knows nothing of Wavesmith. Run it with
//! `wavesmith vulkan -- cargo run --example with_wgpu`. An argument replaces the kernel's text.

use std::error::Error;
use std::pin::pin;
use std::task::{Context, Poll, Waker};

use wgpu::BufferUsages;
use wgpu::util::{BufferInitDescriptor, DeviceExt};

const SUM_OF_SQUARES: &str = "
    @group(0) @binding(0) var<storage> numbers: array<u32>;
    @group(0) @binding(1) var<storage, read_write> total: atomic<u32>;
    var<workgroup> partial: atomic<u32>;

    @compute @workgroup_size(256)
    fn main(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) local: u32) {
        if id.x < arrayLength(&numbers) { atomicAdd(&partial, numbers[id.x] * numbers[id.x]); }
        workgroupBarrier();
        if local == 0 { atomicAdd(&total, atomicLoad(&partial)); }
    }";

/// Outside a browser, wgpu's futures are ready at once.
fn now<T>(future: impl Future<Output = T>) -> T {
    match pin!(future).poll(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(value) => value,
        Poll::Pending => unreachable!(),
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let adapter = now(wgpu::Instance::default().request_adapter(&Default::default()))?;
    let (device, queue) = now(adapter.request_device(&Default::default()))?;
    let buffer = |words: &[u32], usage| {
        device.create_buffer_init(&BufferInitDescriptor { label: None, contents: bytemuck::cast_slice(words), usage })
    };
    let numbers = buffer(&Vec::from_iter(1..=1000), BufferUsages::STORAGE);
    let groups = buffer(&[4, 1, 1], BufferUsages::INDIRECT);
    let total = buffer(&[0], BufferUsages::STORAGE | BufferUsages::COPY_SRC);
    let readable = buffer(&[0], BufferUsages::MAP_READ | BufferUsages::COPY_DST);

    let source = wgpu::ShaderSource::Wgsl(std::env::args().nth(1).unwrap_or(SUM_OF_SQUARES.into()).into());
    let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
        label: None,
        layout: None,
        module: &device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source }),
        entry_point: None,
        compilation_options: Default::default(),
        cache: None,
    });
    let bindings = device.create_bind_group(&wgpu::BindGroupDescriptor {
        label: None,
        layout: &pipeline.get_bind_group_layout(0),
        entries: &[
            wgpu::BindGroupEntry { binding: 0, resource: numbers.as_entire_binding() },
            wgpu::BindGroupEntry { binding: 1, resource: total.as_entire_binding() },
        ],
    });

    let mut encoder = device.create_command_encoder(&Default::default());
    let mut pass = encoder.begin_compute_pass(&Default::default());
    pass.set_pipeline(&pipeline);
    pass.set_bind_group(0, &bindings, &[]);
    pass.dispatch_workgroups_indirect(&groups, 0);
    drop(pass);
    encoder.copy_buffer_to_buffer(&total, 0, &readable, 0, 4);
    queue.submit([encoder.finish()]);

    readable.map_async(wgpu::MapMode::Read, .., drop);
    device.poll(wgpu::PollType::wait_indefinitely())?;
    let sum: u32 = bytemuck::pod_read_unaligned(&readable.get_mapped_range(..)?);
    println!("{}: {sum}", adapter.get_info().name);
    Ok(())
}
