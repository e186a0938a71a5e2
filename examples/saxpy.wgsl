// y = a * x + y. Accesses outside a buffer do nothing, so the last workgroup needs no guard.
//
//   wavesmith run examples/saxpy.wgsl --bind x=f32:1,2,3 --bind y=f32:10,20,30 --push a=2 --print y

struct Parameters {
    a: f32,
}

var<immediate> parameters: Parameters;
@group(0) @binding(0) var<storage> x: array<f32>;
@group(0) @binding(1) var<storage, read_write> y: array<f32>;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    y[id.x] += parameters.a * x[id.x];
}
