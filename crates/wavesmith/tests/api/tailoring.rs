//! A form that is tailored to one dispatch serves only that one, and gives the general form's bits.

use wavesmith::internal::Probes;
use wavesmith::{FloatMode, Kernel, Options};

use crate::{compile, targets};

pub const STRIDED: &str = "
    struct Sizes { pitch: u32 }
    var<immediate> sizes: Sizes;
    @group(0) @binding(0) var<storage, read_write> data: array<f32>;

    @compute @workgroup_size(64)
    fn main(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) groups: vec3u) {
        let pitch = f32(sizes.pitch);
        var x = data[id.x] / pitch + inverseSqrt(pitch) * f32(id.x / sizes.pitch);
        for (var round = 0u; round < sizes.pitch; round++) {
            x = x * (pitch - 1.0) / f32(groups.x + round) + 0.1 * pitch;
        }
        data[id.x] = x + pow(pitch, 1.5) + (pitch + x) + 0.3;
    }";

fn bits(kernel: &Kernel, groups: u32, pitch: u32) -> Vec<u32> {
    let mut data = Vec::from_iter((0..64 * groups).map(|index| index as f32 / 7.0));
    kernel.dispatch([groups, 1, 1]).bind_mut(0, &mut data).push("pitch", pitch).run().unwrap();
    data.into_iter().map(f32::to_bits).collect()
}

#[test]
fn tailored_forms_give_the_bits_of_the_general_one() {
    for target in targets() {
        for mode in [FloatMode::Strict, FloatMode::Default, FloatMode::Fast] {
            let options = Options::new().target(target).float_mode(mode);
            let tailored =
                compile(STRIDED, &options.clone().probes(Probes { tailors_at_once: true, ..Probes::default() }));
            for (groups, pitch) in [(1, 3), (3, 3), (3, 1), (1, 7), (1, 3), (2, 2)] {
                let general = compile(STRIDED, &options);
                assert_eq!(bits(&tailored, groups, pitch), bits(&general, groups, pitch), "{target} {mode:?} {pitch}");
            }
        }
    }
}

#[test]
fn a_branch_that_goes_changes_no_zero() {
    let source = "
        var<immediate> pick: u32;
        @group(0) @binding(0) var<storage, read_write> data: array<f32>;
        @compute @workgroup_size(8)
        fn main(@builtin(local_invocation_index) me: u32) {
            var first = data[me];
            let second = data[me + 8];
            let third = data[me + 16];
            if pick == 1 { first = third; }
            data[me] = max(first, second);
            data[me + 8] = min(first, second);
        }";
    for (target, tailors_at_once) in targets().flat_map(|target| [(target, false), (target, true)]) {
        let kernel =
            compile(source, &Options::new().target(target).probes(Probes { tailors_at_once, ..Probes::default() }));
        let mut data = [[1.0f32; 8], [0.0; 8], [-0.0; 8]];
        kernel.dispatch([1; 3]).bind_mut(0, &mut data).push("pick", 1).run().unwrap();
        assert_eq!([data[0][0], data[1][0]].map(f32::is_sign_negative), [false, true], "{target}");
    }
}

const SIZED_BY_A_UNIFORM: &str = "
    @group(0) @binding(0) var<storage, read_write> data: array<u32>;
    @group(0) @binding(1) var<uniform> sizes: vec2u;
    @compute @workgroup_size(1) fn main() {
        data[0] = 100 / sizes.x;
        data[1] = sizes.x + sizes.y;
    }";

#[test]
fn a_form_serves_only_the_contents_of_the_uniform_buffer_that_it_was_made_for() {
    for target in targets() {
        let probes = Probes { tailors_at_once: true, ..Probes::default() };
        let kernel = compile(SIZED_BY_A_UNIFORM, &Options::new().target(target).probes(probes));
        let mut sizes = [0u32; 2];
        for (given, expected) in [([4, 1], [25, 5]), ([4, 2], [25, 6]), ([50, 2], [2, 52]), ([4, 1], [25, 5])] {
            let mut data = [0u32; 2];
            sizes.copy_from_slice(&given);
            kernel.dispatch([1; 3]).bind_mut(0, &mut data).bind(1, &sizes).run().unwrap();
            assert_eq!(data, expected, "{target}");
        }
        let mut data = [0u32; 2];
        kernel.dispatch([1; 3]).bind_mut(0, &mut data).bind(1, &sizes[..1]).run().unwrap();
        assert_eq!(data, [25, 4], "{target}: a word past the end is 0");
    }
}

#[test]
fn a_form_serves_only_the_64_bit_size_that_it_was_made_for() {
    let source = "
        @group(0) @binding(0) var<storage, read_write> data: array<u64>;
        @group(0) @binding(1) var<uniform> size: u64;
        @compute @workgroup_size(1) fn main() { data[0] *= size; }";
    for target in targets() {
        let probes = Probes { tailors_at_once: true, ..Probes::default() };
        let kernel = compile(source, &Options::new().target(target).probes(probes));
        for (words, expected) in [(&[5u32, 0][..], 15), (&[5, 1], 15 + (3 << 32)), (&[5], 0)] {
            let mut data = [3u64];
            kernel.dispatch([1; 3]).bind_mut(0, &mut data).bind(1, words).run().unwrap();
            assert_eq!(data, [expected], "{target}: {words:?}");
        }
    }
}

#[test]
fn forms_for_buffers_that_overlap_agree_too() {
    let source = "
        @group(0) @binding(0) var<storage, read_write> data: array<f32>;
        @group(0) @binding(1) var<uniform> first: u32;
        @compute @workgroup_size(1) fn main() {
            let pair = vec2(data[first + 1], data[first + 2]);
            data[1] = max(pair.x, pair.y);
            data[2] = min(pair.x, pair.y);
        }";
    for (target, tailors_at_once) in targets().flat_map(|target| [(target, false), (target, true)]) {
        let kernel =
            compile(source, &Options::new().target(target).probes(Probes { tailors_at_once, ..Probes::default() }));
        let mut data = [0.0f32, 0.0, -0.0];
        kernel.dispatch([1; 3]).bind_aliased([0, 1], &mut data).run().unwrap();
        assert_eq!([data[1], data[2]].map(f32::is_sign_negative), [false, true], "{target}");
    }
}
