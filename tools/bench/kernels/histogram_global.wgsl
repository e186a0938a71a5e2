// An atomic on a buffer for every sample.
@group(0) @binding(0) var<storage> samples: array<f32>;
@group(0) @binding(1) var<storage, read_write> bins: array<atomic<u32>>;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= arrayLength(&samples) {
        return;
    }
    let count = arrayLength(&bins);
    atomicAdd(&bins[min(u32(samples[id.x] * f32(count)), count - 1u)], 1u);
}
