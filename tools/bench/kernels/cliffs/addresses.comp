#version 460
#extension GL_EXT_buffer_reference : require
// A matrix product, through descriptors or through device addresses.
layout(local_size_x = 16, local_size_y = 16) in;
#ifdef AWKWARD
layout(buffer_reference, std430) buffer Floats { float v[]; };
layout(push_constant) uniform Push { uint w; Floats a, b; };
#else
layout(binding = 0) readonly buffer A { float v[]; } a;
layout(binding = 1) buffer B { float v[]; } b;
layout(push_constant) uniform Push { uint w; };
#endif
void main() {
    uint x = gl_GlobalInvocationID.x, y = gl_GlobalInvocationID.y;
    float sum = 0;
    for (uint k = 0; k < w; k++) sum += a.v[y * w + k] * a.v[k * w + x];
    b.v[y * w + x] = sum;
}
