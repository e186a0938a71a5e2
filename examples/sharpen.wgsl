// Sharpens a picture while it rescales it to the size of the output:
//
//   wavesmith run examples/sharpen.wgsl --groups 64,48 --bind input=scene.png --bind bilinear=sampler:linear,clamp \
//       --bind output=zeros:u8:384x512x4 --save output=sharp.png

@group(0) @binding(0) var input: texture_2d<f32>;
@group(0) @binding(1) var bilinear: sampler;
@group(0) @binding(2) var output: texture_storage_2d<rgba8unorm, write>;

override strength = 1.0;

@compute @workgroup_size(8, 8)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let size = textureDimensions(output);
    if any(id.xy >= size) {
        return;
    }
    let pixel = 1 / vec2f(size);
    let centre = (vec2f(id.xy) + 0.5) * pixel;
    let colour = textureSampleLevel(input, bilinear, centre, 0);

    // What the colour has beyond the mean of its surroundings is the detail.
    var around = vec4f(0);
    for (var corner = 0; corner < 4; corner++) {
        let side = vec2f(vec2(corner & 1, corner >> 1)) * 2 - 1;
        around += textureSampleLevel(input, bilinear, centre + side * pixel, 0) / 4;
    }
    textureStore(output, id.xy, vec4(colour.rgb + strength * (colour.rgb - around.rgb), colour.a));
}
