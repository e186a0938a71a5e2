// The game of life in 8x8 workgroups, on a board whose edges wrap around.
@group(0) @binding(0) var<storage> before: array<u32>;
@group(0) @binding(1) var<storage, read_write> after: array<u32>;
@group(0) @binding(2) var<uniform> size: vec2u;

fn cell(x: u32, y: u32) -> u32 {
    return before[(y % size.y) * size.x + x % size.x];
}

@compute @workgroup_size(8, 8)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let x = id.x + size.x;
    let y = id.y + size.y;
    let neighbours = cell(x - 1, y - 1) + cell(x, y - 1) + cell(x + 1, y - 1)
        + cell(x - 1, y) + cell(x + 1, y)
        + cell(x - 1, y + 1) + cell(x, y + 1) + cell(x + 1, y + 1);
    let i = id.y * size.x + id.x;
    switch neighbours {
        case 2u: { after[i] = before[i]; }
        case 3u: { after[i] = 1u; }
        default: { after[i] = 0u; }
    }
}
