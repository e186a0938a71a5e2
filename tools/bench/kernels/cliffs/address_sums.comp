#version 460
#extension GL_EXT_buffer_reference : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
// A guarded stream, through descriptors or through addresses that are computed as integers.
layout(local_size_x = 64) in;
#ifdef AWKWARD
layout(buffer_reference, std430, buffer_reference_align = 4) buffer Float { float value; };
layout(push_constant) uniform Push { uint n; uint64_t a, b; };
#define AT(array, i) Float(array + uint64_t(i) * 4).value
#else
layout(binding = 0) readonly buffer A { float a[]; };
layout(binding = 1) buffer B { float b[]; };
layout(push_constant) uniform Push { uint n; };
#define AT(array, i) array[i]
#endif
void main() {
    uint i = gl_GlobalInvocationID.x;
    if (i < n) AT(b, i) = 2 * AT(a, i) + 1;
}
