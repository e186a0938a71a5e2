#version 450
// A 256x256 product with 4x4 results for each invocation. Local x picks columns, or rows as in tinygrad.
#ifdef AWKWARD
layout(local_size_x = 8, local_size_y = 16) in;
#define ID gl_GlobalInvocationID.xy
#else
layout(local_size_x = 16, local_size_y = 8) in;
#define ID gl_GlobalInvocationID.yx
#endif
layout(binding = 0) readonly buffer A { float a[65536]; float b[65536]; };
layout(binding = 1) writeonly buffer C { float c[]; };
void main() {
    uint row = ID.x * 4, column = ID.y * 4;
    mat4 sums = mat4(0);
    for (uint k = 0; k < 256; k++) {
        uint j = k * 256 + column;
        vec4 y = vec4(b[j], b[j + 1], b[j + 2], b[j + 3]);
        for (uint r = 0; r < 4; r++) sums[r] += a[(row + r) * 256 + k] * y;
    }
    for (uint r = 0; r < 4; r++)
        for (uint j = 0; j < 4; j++) c[(row + r) * 256 + column + j] = sums[r][j];
}
