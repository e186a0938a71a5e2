// Sorts each run of 256 keys in shared memory, with 36 barriers.
@group(0) @binding(0) var<storage, read_write> keys: array<u32>;

const SIZE = 256u;
var<workgroup> run: array<u32, SIZE>;

@compute @workgroup_size(SIZE)
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) me: u32) {
    run[me] = keys[id.x];
    workgroupBarrier();
    for (var span = 2u; span <= SIZE; span <<= 1u) {
        for (var gap = span >> 1u; gap > 0u; gap >>= 1u) {
            let partner = me ^ gap;
            if partner > me {
                let low = run[me];
                let high = run[partner];
                if (low > high) == ((me & span) == 0u) {
                    run[me] = high;
                    run[partner] = low;
                }
            }
            workgroupBarrier();
        }
    }
    keys[id.x] = run[me];
}
