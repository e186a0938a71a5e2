// A row for each workgroup of 50, whose first invocation adds up the partial sums.
@group(0) @binding(0) var<storage, read_write> values: array<f32>;
@group(0) @binding(1) var<storage> gain: array<f32>;

const SIZE = 50u;
var<workgroup> partial: array<vec2f, SIZE>;
var<workgroup> mean: f32;
var<workgroup> scale: f32;

@compute @workgroup_size(SIZE)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) me: u32) {
    let columns = arrayLength(&gain);
    let row = group.x * columns;
    var moments = vec2f();
    for (var i = me; i < columns; i += SIZE) {
        let x = values[row + i];
        moments += vec2f(x, x * x);
    }
    partial[me] = moments;
    workgroupBarrier();
    if me == 0u {
        var total = vec2f();
        for (var i = 0u; i < SIZE; i++) {
            total += partial[i];
        }
        total /= f32(columns);
        mean = total.x;
        scale = inverseSqrt(total.y - total.x * total.x + 1e-5);
    }
    workgroupBarrier();
    for (var i = me; i < columns; i += SIZE) {
        values[row + i] = (values[row + i] - mean) * scale * gain[i];
    }
}
