// Workgroups of one invocation on a 2D grid, with very little work in each.
@group(0) @binding(0) var<storage, read_write> pixels: array<f32>;

@compute @workgroup_size(1)
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) size: vec3u) {
    let i = id.y * size.x + id.x;
    pixels[i] = min(pixels[i] * 1.25, 1.0);
}
