// Counts the boxes around each point in a bounding hierarchy. Every lane has its own depth of stack.
struct Bounds { low: vec2f, high: vec2f }

@group(0) @binding(0) var<storage> nodes: array<Bounds>;
@group(0) @binding(1) var<storage> points: array<vec2f>;
@group(0) @binding(2) var<storage, read_write> counts: array<u32>;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let p = points[id.x];
    let first_leaf = arrayLength(&nodes) / 2u;
    var stack: array<u32, 24>;
    stack[0] = 1u;
    var top = 1u;
    var count = 0u;
    while top > 0u {
        top--;
        let node = stack[top];
        if any(p < nodes[node].low) || any(p > nodes[node].high) {
            continue;
        }
        if node >= first_leaf {
            count++;
        } else {
            stack[top] = 2u * node;
            stack[top + 1u] = 2u * node + 1u;
            top += 2u;
        }
    }
    counts[id.x] = count;
}
