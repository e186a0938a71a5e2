#version 450
// A long loop for an eighth of the elements, run by whole workgroups or by one lane in every eight.
layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer A { uint a[]; };
layout(binding = 1) writeonly buffer B { uint b[]; };
#define MIX h = (h ^ h >> 15) * 0x2c1b3c6du + round; h = (h ^ h >> 12) * 0x297a2d39u;
void main() {
    uint i = gl_GlobalInvocationID.x;
#ifdef AWKWARD
    if (i % 8 != 0) return;
    i /= 8;
#else
    if (i >= gl_NumWorkGroups.x * 8) return;
#endif
    uint h = a[i] + i, rounds = a[0] + 32;
    for (uint round = 0; round < rounds; round++) {
        MIX MIX MIX MIX MIX MIX MIX MIX MIX MIX MIX MIX MIX MIX MIX MIX
    }
    b[i] = h;
}
