#version 450
// Twelve results for each invocation, in planes or as a record of 48 bytes. Each is 1, so the layout doesn't show.
layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer A { uint a[]; };
layout(binding = 1) writeonly buffer B { uint b[]; };
const uint FIELDS = 12, COUNT = 8256;
void main() {
    uint i = gl_GlobalInvocationID.x, fields[FIELDS];
    for (uint f = 0; f < FIELDS; f++) fields[f] = a[f * COUNT + i] / 8 + 1;
    for (uint f = 0; f < FIELDS; f++) {
#ifdef AWKWARD
        b[i * FIELDS + f] = fields[f];
#else
        b[f * COUNT + i] = fields[f];
#endif
    }
}
