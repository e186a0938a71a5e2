// Marches rays through a scene that is a postfix program, evaluated on a private stack.
struct Node { centre: vec3f, size: f32, kind: u32 }

const SPHERE = 0u;
const CUBE = 1u;
const UNION = 2u;
const FAR = 8.0;

@group(0) @binding(0) var<storage> scene: array<Node>;
@group(0) @binding(1) var<storage, read_write> depths: array<f32>;
@group(0) @binding(2) var<uniform> side: u32;

fn distance_to_scene(p: vec3f) -> f32 {
    var stack: array<f32, 8>;
    var top = 0u;
    for (var i = 0u; i < arrayLength(&scene); i++) {
        let node = scene[i];
        switch node.kind {
            case SPHERE: {
                stack[top] = distance(p, node.centre) - node.size;
                top++;
            }
            case CUBE: {
                let q = abs(p - node.centre) - node.size;
                stack[top] = length(max(q, vec3f(0.0))) + min(max(q.x, max(q.y, q.z)), 0.0);
                top++;
            }
            case UNION: {
                top--;
                stack[top - 1u] = min(stack[top - 1u], stack[top]);
            }
            default: {
                top--;
                stack[top - 1u] = max(stack[top - 1u], -stack[top]);
            }
        }
    }
    return stack[0];
}

@compute @workgroup_size(8, 8)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let direction = normalize(vec3f((vec2f(id.xy) + 0.5) / f32(side) - 0.5, 1.0));
    var depth = 0.0;
    for (var i = 0; i < 64 && depth < FAR; i++) {
        let gap = distance_to_scene(direction * depth);
        if gap < 0.001 {
            break;
        }
        depth += gap;
    }
    depths[id.y * side + id.x] = min(depth, FAR);
}
