// More live values than registers: a query and its running sums stay live through loops that use only one of them.
const WIDTH = 4u;
const TILE = 8u;
alias Row = array<vec4f, WIDTH>;

@group(0) @binding(0) var<storage> queries: array<Row>;
@group(0) @binding(1) var<storage> keys: array<Row>;
@group(0) @binding(2) var<storage> values: array<Row>;
@group(0) @binding(3) var<storage, read_write> mixed: array<Row>;
@group(0) @binding(4) var<uniform> count: u32;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let q = queries[id.x];
    var sums = Row();
    var highest = -1e30;
    var total = 0.0;
    for (var first = 0u; first < count; first += TILE) {
        let length = min(TILE, count - first);
        var scores: array<f32, TILE>;
        let before = highest;
        for (var j = 0u; j < length; j++) {
            let k = keys[first + j];
            scores[j] = dot(q[0], k[0]) + dot(q[1], k[1]) + dot(q[2], k[2]) + dot(q[3], k[3]);
            highest = max(highest, scores[j]);
        }
        let fade = exp(before - highest);
        total *= fade;
        for (var i = 0u; i < WIDTH; i++) {
            sums[i] *= fade;
        }
        for (var j = 0u; j < length; j++) {
            let weight = exp(scores[j] - highest);
            total += weight;
            for (var i = 0u; i < WIDTH; i++) {
                sums[i] += weight * values[first + j][i];
            }
        }
    }
    for (var i = 0u; i < WIDTH; i++) {
        mixed[id.x][i] = sums[i] / total;
    }
}
