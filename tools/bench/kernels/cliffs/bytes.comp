#version 460
#extension GL_EXT_shader_explicit_arithmetic_types : require
// RGBA to ABGR, by words or by bytes.
layout(local_size_x = 256) in;
#ifdef AWKWARD
#define ELEMENT uint8_t
#else
#define ELEMENT uint
#endif
layout(binding = 0) readonly buffer A { ELEMENT a[]; };
layout(binding = 1) buffer B { ELEMENT b[]; };
void main() {
    uint i = gl_GlobalInvocationID.x;
#ifdef AWKWARD
    for (uint c = 0; c < 4; c++) b[i * 4 + c] = a[i * 4 + 3 - c];
#else
    b[i] = pack32(unpack8(a[i]).wzyx);
#endif
}
