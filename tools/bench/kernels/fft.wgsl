// A radix-2 transform of each run of 256 complex numbers, in shared memory.
@group(0) @binding(0) var<storage, read_write> signal: array<vec2f>;

const BITS = 8u;
const POINTS = 1u << BITS;
const PI = 3.14159265358979;
var<workgroup> points: array<vec2f, POINTS>;

fn times(a: vec2f, b: vec2f) -> vec2f {
    return vec2f(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x);
}

@compute @workgroup_size(POINTS / 2u)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) me: u32) {
    let start = group.x * POINTS;
    for (var i = me; i < POINTS; i += POINTS / 2u) {
        points[reverseBits(i) >> (32u - BITS)] = signal[start + i];
    }
    workgroupBarrier();
    for (var span = 1u; span < POINTS; span *= 2u) {
        let k = me % span;
        let i = (me / span) * 2u * span + k;
        let angle = -PI * f32(k) / f32(span);
        let even = points[i];
        let odd = times(points[i + span], vec2f(cos(angle), sin(angle)));
        points[i] = even + odd;
        points[i + span] = even - odd;
        workgroupBarrier();
    }
    for (var i = me; i < POINTS; i += POINTS / 2u) {
        signal[start + i] = points[i];
    }
}
