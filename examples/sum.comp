#version 450
// Adds up a buffer with subgroup operations and one atomic for each subgroup.
//
//   wavesmith run examples/sum.comp --bind values=u32:1,2,3,4 --bind total=u32:0 --print total
#extension GL_KHR_shader_subgroup_arithmetic : require

layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer Input { uint values[]; };
layout(binding = 1) buffer Output { uint total; };

void main() {
    uint sum = subgroupAdd(values[gl_GlobalInvocationID.x]);
    if (subgroupElect()) {
        atomicAdd(total, sum);
    }
}
