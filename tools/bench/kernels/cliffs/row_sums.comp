#version 450
// An atomic sum for each row, which is known from the workgroup or found by division.
layout(local_size_x = 256) in;
layout(binding = 0) readonly buffer A { uint a[]; };
layout(binding = 1) buffer B { uint b[]; };
layout(push_constant) uniform Push { uint width; };
void main() {
#ifdef AWKWARD
    uint i = gl_GlobalInvocationID.x, row = i / width;
#else
    uint row = gl_WorkGroupID.x, i = row * width + gl_LocalInvocationID.x;
#endif
    atomicAdd(b[row], a[i]);
}
