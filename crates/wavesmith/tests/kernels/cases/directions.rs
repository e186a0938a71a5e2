//! Kernels whose memory runs along y or z, so that a CPU lays its waves and its rows of workgroups that way.

use crate::harness::{Case, cases};

cases! {
    single_invocations_along_y, a_column_along_z, y_is_contiguous, z_is_contiguous, tiles_with_y_contiguous,
    subgroups_keep_their_members,
}

/// Each invocation of the grid adds a number made of all its ids to its own element, z varying fastest. `more` is
/// another term, and `rule` gives that from the local index and the subgroup size.
fn grid(size: [u32; 3], groups: [u32; 3], more: &str, rule: fn(u32, u32) -> u32) -> Case {
    let ([x, y, z], [width, height, depth]) = (size, [0, 1, 2].map(|axis| size[axis] * groups[axis]));
    let text = format!(
        "@group(0) @binding(0) var<storage, read_write> out: array<u32>;
         var<workgroup> tile: array<u32, {x} * {y} * {z}>;
         fn mirrored(index: u32) -> u32 {{ tile[index] = index; workgroupBarrier(); return tile[{x} * {y} * {z} - 1 - index]; }}
         @compute @workgroup_size({x}, {y}, {z})
         fn main(@builtin(global_invocation_id) id: vec3u, @builtin(workgroup_id) group: vec3u,
                 @builtin(num_workgroups) count: vec3u, @builtin(local_invocation_index) index: u32) {{
             let at = (id.x * {height} + id.y) * {depth} + id.z;
             let ids = index + dot(group, vec3u(1 << 8, 1 << 12, 1 << 16)) + dot(count, vec3u(1 << 20, 1 << 22, 1 << 24));
             let term = {more};
             for (var round = 0u; round < count.x; round++) {{ out[at] += ids + term; }}
         }}"
    );
    let element = move |at: u32, lanes: u32| {
        let id = [at / depth / height, at / depth % height, at % depth];
        let index = (id[2] % z * y + id[1] % y) * x + id[0] % x;
        let terms = (0..3).map(|axis| ((id[axis] / size[axis]) << (8 + 4 * axis)) + (groups[axis] << (20 + 2 * axis)));
        (index + terms.sum::<u32>() + rule(index, lanes)) * groups[0]
    };
    let total = width * height * depth;
    Case::wgsl(&text)
        .groups(groups)
        .buffer(0, &vec![0u32; total as usize])
        .expect(0, move |outcome| (0..total).map(|at| element(at, outcome.lanes)).collect())
}

/// It never asks for x, and still runs once for each.
fn single_invocations_along_y() -> Case {
    Case::wgsl(
        "@group(0) @binding(0) var<storage, read_write> out: array<atomic<u32>>;
         @compute @workgroup_size(1)
         fn main(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) count: vec3u) {
             atomicAdd(&out[id.y], id.y * 100 + count.x * 10 + count.z);
         }",
    )
    .groups([2, 75, 3])
    .buffer(0, &[0u32; 80])
    .expect(0, |_| (0..80).map(|y| if y < 75 { 6 * (y * 100 + 23) } else { 0 }).collect())
}

fn a_column_along_z() -> Case {
    grid([1, 1, 1], [2, 3, 37], "0u", |_, _| 0)
}

fn y_is_contiguous() -> Case {
    grid([4, 12, 1], [3, 2, 1], "0u", |_, _| 0)
}

fn z_is_contiguous() -> Case {
    grid([2, 3, 8], [2, 1, 3], "0u", |_, _| 0)
}

fn tiles_with_y_contiguous() -> Case {
    grid([8, 16, 1], [2, 3, 1], "mirrored(index)", |index, _| 127 - index)
}

fn subgroups_keep_their_members() -> Case {
    grid([8, 16, 1], [2, 3, 1], "subgroupMin(index)", |index, lanes| index - index % lanes)
}
