// Integer division and remainder by uniform values, in workgroups of 100.
struct Params { width: u32, buckets: u32, rounds: u32 }

@group(0) @binding(0) var<storage, read_write> output: array<u32>;
@group(0) @binding(1) var<uniform> params: Params;

fn scramble(seed: u32) -> u32 {
    let x = (seed ^ (seed >> 15u)) * 0x2c1b3c6du;
    return x ^ (x >> 12u);
}

@compute @workgroup_size(100)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= arrayLength(&output) {
        return;
    }
    let row = id.x / params.width;
    let column = id.x % params.width;
    var bucket = row;
    for (var i = 0u; i < params.rounds; i++) {
        bucket = scramble(bucket * 31u + column + i) % params.buckets;
    }
    output[id.x] = bucket;
}
