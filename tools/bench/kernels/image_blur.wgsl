// A 5x5 Gaussian filter from one RGBA8 image to another, with coordinates clamped to the edge.
@group(0) @binding(0) var input: texture_2d<f32>;
@group(0) @binding(1) var output: texture_storage_2d<rgba8unorm, write>;

const WEIGHTS = array(0.0625, 0.25, 0.375, 0.25, 0.0625);

@compute @workgroup_size(8, 8)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let last = vec2i(textureDimensions(input)) - 1;
    var sum = vec4f(0);
    for (var dy = 0; dy < 5; dy++) {
        for (var dx = 0; dx < 5; dx++) {
            let at = clamp(vec2i(id.xy) + vec2(dx, dy) - 2, vec2(0), last);
            sum += WEIGHTS[dy] * WEIGHTS[dx] * textureLoad(input, at, 0);
        }
    }
    textureStore(output, id.xy, sum);
}
