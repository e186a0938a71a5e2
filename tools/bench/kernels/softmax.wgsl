// A row for each workgroup: an early return, loops that stride by the workgroup, and two trees.
struct Shape { rows: u32, columns: u32 }

@group(0) @binding(0) var<storage> input: array<f32>;
@group(0) @binding(1) var<storage, read_write> output: array<f32>;
@group(0) @binding(2) var<uniform> shape: Shape;

const SIZE = 128u;
var<workgroup> partial: array<f32, SIZE>;

@compute @workgroup_size(SIZE)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) me: u32) {
    if group.x >= shape.rows {
        return;
    }
    let row = group.x * shape.columns;

    var largest = -3.4e38f;
    for (var i = me; i < shape.columns; i += SIZE) {
        largest = max(largest, input[row + i]);
    }
    partial[me] = largest;
    workgroupBarrier();
    for (var stride = SIZE / 2u; stride > 0u; stride >>= 1u) {
        if me < stride {
            partial[me] = max(partial[me], partial[me + stride]);
        }
        workgroupBarrier();
    }
    largest = partial[0];
    workgroupBarrier();

    var sum = 0.0;
    for (var i = me; i < shape.columns; i += SIZE) {
        let weight = exp(input[row + i] - largest);
        output[row + i] = weight;
        sum += weight;
    }
    partial[me] = sum;
    workgroupBarrier();
    for (var stride = SIZE / 2u; stride > 0u; stride >>= 1u) {
        if me < stride {
            partial[me] += partial[me + stride];
        }
        workgroupBarrier();
    }

    for (var i = me; i < shape.columns; i += SIZE) {
        output[row + i] /= partial[0];
    }
}
