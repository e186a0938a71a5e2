#version 460
#extension GL_EXT_shader_explicit_arithmetic_types : require
// Copies the bright pixels of a grey picture, by a choice of value or under a branch.
layout(local_size_x = 256) in;
layout(binding = 0) readonly buffer A { uint8_t a[]; };
layout(binding = 1) buffer B { uint8_t b[]; };
void main() {
    uint i = gl_GlobalInvocationID.x;
#ifdef AWKWARD
    if (a[i] > 40) b[i] = a[i];
#else
    b[i] = a[i] > 40 ? a[i] : uint8_t(0);
#endif
}
