// A box filter in 8x8 workgroups, with coordinates clamped to the edge and a radius set at run time.
struct Params { size: vec2i, radius: i32 }

@group(0) @binding(0) var<storage> input: array<f32>;
@group(0) @binding(1) var<storage, read_write> output: array<f32>;
@group(0) @binding(2) var<uniform> params: Params;

@compute @workgroup_size(8, 8)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let here = vec2i(id.xy);
    if any(here >= params.size) {
        return;
    }
    var sum = 0.0;
    for (var dy = -params.radius; dy <= params.radius; dy++) {
        for (var dx = -params.radius; dx <= params.radius; dx++) {
            let at = clamp(here + vec2i(dx, dy), vec2i(0), params.size - 1);
            sum += input[at.y * params.size.x + at.x];
        }
    }
    let side = f32(2 * params.radius + 1);
    output[here.y * params.size.x + here.x] = sum / (side * side);
}
