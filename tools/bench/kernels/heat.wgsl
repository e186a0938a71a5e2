// A seven-point stencil in workgroups of 5x5x3.
@group(0) @binding(0) var<storage> before: array<f32>;
@group(0) @binding(1) var<storage, read_write> after: array<f32>;
@group(0) @binding(2) var<uniform> side: u32;

fn index(x: u32, y: u32, z: u32) -> u32 {
    return (z * side + y) * side + x;
}

@compute @workgroup_size(5, 5, 3)
fn main(@builtin(global_invocation_id) p: vec3u) {
    if any(p == vec3u(0)) || any(p >= vec3u(side - 1)) {
        return;
    }
    let here = before[index(p.x, p.y, p.z)];
    let around = before[index(p.x - 1, p.y, p.z)] + before[index(p.x + 1, p.y, p.z)]
        + before[index(p.x, p.y - 1, p.z)] + before[index(p.x, p.y + 1, p.z)]
        + before[index(p.x, p.y, p.z - 1)] + before[index(p.x, p.y, p.z + 1)];
    after[index(p.x, p.y, p.z)] = here + 0.1 * (around - 6.0 * here);
}
