#version 460
#extension GL_EXT_shader_explicit_arithmetic_types : require
// Adds a bias for each channel to a tensor, with 32-bit or 64-bit indices.
#ifdef AWKWARD
#define INDEX uint64_t
#else
#define INDEX uint
#endif
layout(local_size_x = 256) in;
layout(binding = 0) readonly buffer A { float a[]; };
layout(binding = 1) buffer B { float b[]; };
layout(push_constant) uniform Push { INDEX plane, channels; };
void main() {
    INDEX i = INDEX(gl_WorkGroupID.x) * 256 + gl_LocalInvocationID.x;
    b[uint(i)] = a[uint(i)] + a[uint(i / plane % channels)];
}
