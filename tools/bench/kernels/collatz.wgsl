// Workgroups of one invocation, each with a loop of its own length.
@group(0) @binding(0) var<storage, read_write> numbers: array<u32>;

fn steps_to_one(start: u32) -> u32 {
    var n = start;
    var steps = 0u;
    while n > 1u {
        if n % 2u == 0u {
            n /= 2u;
        } else {
            if n >= 0x55555555u {
                return 0xffffffffu;
            }
            n = 3u * n + 1u;
        }
        steps++;
    }
    return steps;
}

@compute @workgroup_size(1)
fn main(@builtin(global_invocation_id) id: vec3u) {
    numbers[id.x] = steps_to_one(numbers[id.x]);
}
