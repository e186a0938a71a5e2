#version 460
#extension GL_KHR_shader_subgroup_arithmetic : require
// A float sum by compare-exchange, the only way in WGSL, for each subgroup or for each invocation.
layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer A { float a[]; };
layout(binding = 1) buffer B { uint total; };
void main() {
    float x = a[gl_GlobalInvocationID.x];
#ifndef AWKWARD
    x = subgroupAdd(x);
    if (!subgroupElect()) return;
#endif
    for (uint old = total;;) {
        uint seen = atomicCompSwap(total, old, floatBitsToUint(uintBitsToFloat(old) + x));
        if (seen == old) break;
        old = seen;
    }
}
