// An exclusive prefix sum of each run of 512, up a tree and down again.
@group(0) @binding(0) var<storage, read_write> values: array<u32>;

const COUNT = 512u;
var<workgroup> tree: array<u32, COUNT>;

@compute @workgroup_size(COUNT / 2u)
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) me: u32) {
    tree[2u * me] = values[2u * id.x];
    tree[2u * me + 1u] = values[2u * id.x + 1u];
    var offset = 1u;
    for (var nodes = COUNT / 2u; nodes > 0u; nodes >>= 1u) {
        workgroupBarrier();
        if me < nodes {
            tree[offset * (2u * me + 2u) - 1u] += tree[offset * (2u * me + 1u) - 1u];
        }
        offset *= 2u;
    }
    if me == 0u {
        tree[COUNT - 1u] = 0u;
    }
    for (var nodes = 1u; nodes < COUNT; nodes *= 2u) {
        offset >>= 1u;
        workgroupBarrier();
        if me < nodes {
            let left = offset * (2u * me + 1u) - 1u;
            let right = offset * (2u * me + 2u) - 1u;
            let sum = tree[left];
            tree[left] = tree[right];
            tree[right] += sum;
        }
    }
    workgroupBarrier();
    values[2u * id.x] = tree[2u * me];
    values[2u * id.x + 1u] = tree[2u * me + 1u];
}
