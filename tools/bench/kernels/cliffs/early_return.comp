#version 450
// A reduction, with or without a return before its barriers that no invocation takes.
layout(local_size_x = 256) in;
layout(binding = 0) readonly buffer A { float a[]; };
layout(binding = 1) buffer B { float b[]; };
layout(push_constant) uniform Push { uint n; };
shared float tile[256];
void main() {
    uint i = gl_GlobalInvocationID.x, me = gl_LocalInvocationIndex;
#ifdef AWKWARD
    if (i >= n) return;
#endif
    tile[me] = i < n ? a[i] : 0;
    barrier();
    for (uint span = 128; span > 0; span >>= 1) {
        if (me < span) tile[me] += tile[me + span];
        barrier();
    }
    if (me == 0) b[gl_WorkGroupID.x] = tile[0];
}
