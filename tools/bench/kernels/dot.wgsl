// A grid-stride loop, then a tree in shared memory.
@group(0) @binding(0) var<storage> a: array<f32>;
@group(0) @binding(1) var<storage> b: array<f32>;
@group(0) @binding(2) var<storage, read_write> sums: array<f32>;

const SIZE = 256u;
var<workgroup> partial: array<f32, SIZE>;

@compute @workgroup_size(SIZE)
fn main(
    @builtin(global_invocation_id) id: vec3u,
    @builtin(local_invocation_index) me: u32,
    @builtin(workgroup_id) group: vec3u,
    @builtin(num_workgroups) groups: vec3u,
) {
    var sum = 0.0;
    for (var i = id.x; i < arrayLength(&a); i += groups.x * SIZE) {
        sum += a[i] * b[i];
    }
    partial[me] = sum;
    workgroupBarrier();
    for (var stride = SIZE / 2u; stride > 0u; stride /= 2u) {
        if me < stride {
            partial[me] += partial[me + stride];
        }
        workgroupBarrier();
    }
    if me == 0u {
        sums[group.x] = partial[0];
    }
}
