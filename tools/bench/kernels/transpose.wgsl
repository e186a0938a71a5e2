// A padded tile in shared memory, written by rows and read by columns.
@group(0) @binding(0) var<storage> input: array<f32>;
@group(0) @binding(1) var<storage, read_write> output: array<f32>;
@group(0) @binding(2) var<uniform> size: vec2u;

var<workgroup> tile: array<array<f32, 17>, 16>;

@compute @workgroup_size(16, 16)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_id) me: vec3u) {
    let source = group.xy * 16u + me.xy;
    if all(source < size) {
        tile[me.y][me.x] = input[source.y * size.x + source.x];
    }
    workgroupBarrier();
    let destination = group.yx * 16u + me.xy;
    if all(destination < size.yx) {
        output[destination.y * size.y + destination.x] = tile[me.x][me.y];
    }
}
