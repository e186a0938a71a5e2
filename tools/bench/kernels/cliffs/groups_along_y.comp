#version 450
// Workgroups of one invocation, along x or along y.
layout(local_size_x = 1) in;
layout(binding = 0) readonly buffer A { float a[]; };
layout(binding = 1) buffer B { float b[]; };
void main() {
#ifdef AWKWARD
    uint i = gl_GlobalInvocationID.y;
#else
    uint i = gl_GlobalInvocationID.x;
#endif
    b[i] += 2 * a[i];
}
