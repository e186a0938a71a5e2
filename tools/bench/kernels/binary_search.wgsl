// A chain of gathers, each of which waits for the last.
@group(0) @binding(0) var<storage> sorted: array<u32>;
@group(0) @binding(1) var<storage> queries: array<u32>;
@group(0) @binding(2) var<storage, read_write> places: array<u32>;

@compute @workgroup_size(128)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= arrayLength(&queries) {
        return;
    }
    var low = 0u;
    var high = arrayLength(&sorted);
    while low < high {
        let middle = (low + high) / 2u;
        if sorted[middle] < queries[id.x] {
            low = middle + 1u;
        } else {
            high = middle;
        }
    }
    places[id.x] = low;
}
