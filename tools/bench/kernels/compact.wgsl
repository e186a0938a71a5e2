// Keeps the values above a threshold, taking each place from one atomic counter.
@group(0) @binding(0) var<storage> values: array<f32>;
@group(0) @binding(1) var<storage, read_write> kept: array<f32>;
@group(0) @binding(2) var<storage, read_write> count: atomic<u32>;
@group(0) @binding(3) var<uniform> threshold: f32;

@compute @workgroup_size(256)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x < arrayLength(&values) && values[id.x] > threshold {
        kept[atomicAdd(&count, 1u)] = values[id.x];
    }
}
