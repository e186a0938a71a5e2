// An ordinary WebGPU program for Node, which knows nothing of Wavesmith. It shrinks a picture through a sampler, and
// sums the result across a subgroup. Beside it, run `npm install webgpu` and `wavesmith vulkan -- node with_dawn.mjs`.
import { create, globals } from 'webgpu';

const { GPUBufferUsage: Buffer, GPUTextureUsage: Texture, GPUMapMode } = globals;
const code = `
  enable subgroups;
  @group(0) @binding(0) var picture: texture_2d<f32>;
  @group(0) @binding(1) var bilinear: sampler;
  @group(0) @binding(2) var shrunk: texture_storage_2d<r32uint, write>;

  @compute @workgroup_size(4) fn main(@builtin(local_invocation_index) x: u32) {
    let grey = u32(round(255 * textureSampleLevel(picture, bilinear, vec2((f32(x) + 0.5) / 4, 0.5), 0).r));
    textureStore(shrunk, vec2(x, 0), vec4(grey));
    textureStore(shrunk, vec2(4, 0), vec4(subgroupAdd(grey)));
  }`;

const gpu = create([]);
const adapter = await gpu.requestAdapter();
const device = await adapter.requestDevice({ requiredFeatures: ['subgroups'] });

// Only the upper row is written, so Dawn has to clear the other.
const usage = Texture.TEXTURE_BINDING | Texture.COPY_DST | Texture.RENDER_ATTACHMENT;
const picture = device.createTexture({ size: [8, 2], format: 'r8unorm', usage });
device.queue.writeTexture({ texture: picture }, Uint8Array.of(0, 40, 80, 120, 160, 200, 240, 240), {}, [8, 1]);
const shrunk = device.createTexture({ size: [5, 1], format: 'r32uint', usage: Texture.STORAGE_BINDING | Texture.COPY_SRC });
const readable = device.createBuffer({ size: 20, usage: Buffer.MAP_READ | Buffer.COPY_DST });
const bilinear = device.createSampler({ magFilter: 'linear', minFilter: 'linear' });

const pipeline = device.createComputePipeline({ layout: 'auto', compute: { module: device.createShaderModule({ code }) } });
const entries = [picture.createView(), bilinear, shrunk.createView()].map((resource, binding) => ({ binding, resource }));
const encoder = device.createCommandEncoder();
const pass = encoder.beginComputePass();
pass.setPipeline(pipeline);
pass.setBindGroup(0, device.createBindGroup({ layout: pipeline.getBindGroupLayout(0), entries }));
pass.dispatchWorkgroups(1);
pass.end();
encoder.copyTextureToBuffer({ texture: shrunk }, { buffer: readable }, [5, 1]);
device.queue.submit([encoder.finish()]);

await readable.mapAsync(GPUMapMode.READ);
console.log(`${adapter.info.device}: ${new Uint32Array(readable.getMappedRange()).join(' ')}`);
// Dawn keeps Node running for as long as `gpu` lives.
process.exit();
