#version 460
#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_EXT_shader_atomic_float : require
// A float sum, with one atomic for each subgroup or for each invocation.
layout(local_size_x = 256) in;
layout(binding = 0) readonly buffer A { float a[]; };
layout(binding = 1) buffer B { float total; };
void main() {
    float x = a[gl_GlobalInvocationID.x];
#ifdef AWKWARD
    atomicAdd(total, x);
#else
    x = subgroupAdd(x);
    if (subgroupElect()) atomicAdd(total, x);
#endif
}
