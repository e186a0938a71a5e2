// Edges of a packed RGBA8 image, with a guard on each load.
@group(0) @binding(0) var<storage> input: array<u32>;
@group(0) @binding(1) var<storage, read_write> output: array<u32>;
@group(0) @binding(2) var<uniform> size: vec2i;

fn luma(x: i32, y: i32) -> f32 {
    if x < 0 || y < 0 || x >= size.x || y >= size.y {
        return 0.0;
    }
    return dot(unpack4x8unorm(input[y * size.x + x]).rgb, vec3f(0.299, 0.587, 0.114));
}

@compute @workgroup_size(16, 16)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let x = i32(id.x);
    let y = i32(id.y);
    if x >= size.x || y >= size.y {
        return;
    }
    let across = luma(x + 1, y - 1) + 2.0 * luma(x + 1, y) + luma(x + 1, y + 1)
        - luma(x - 1, y - 1) - 2.0 * luma(x - 1, y) - luma(x - 1, y + 1);
    let down = luma(x - 1, y + 1) + 2.0 * luma(x, y + 1) + luma(x + 1, y + 1)
        - luma(x - 1, y - 1) - 2.0 * luma(x, y - 1) - luma(x + 1, y - 1);
    output[y * size.x + x] = pack4x8unorm(vec4f(vec3f(length(vec2f(across, down))), 1.0));
}
