#version 450
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_EXT_shader_16bit_storage : require
#extension GL_EXT_shader_8bit_storage : require
// Quantised weights times a half-precision vector, as language models do it.
layout(local_size_x = 32) in;
struct Block { float16_t scale; int8_t weights[32]; };
layout(binding = 0) readonly buffer Matrix { Block blocks[]; };
layout(binding = 1) readonly buffer Vector { float16_t vector[]; };
layout(binding = 2) writeonly buffer Result { float result[]; };
layout(constant_id = 0) const uint BLOCKS_PER_ROW = 64;
shared float partial[32];

void main() {
    uint row = gl_WorkGroupID.x, me = gl_LocalInvocationID.x;
    float sum = 0.0;
    for (uint b = 0; b < BLOCKS_PER_ROW; b++) {
        uint at = row * BLOCKS_PER_ROW + b;
        sum += float(blocks[at].scale) * float(blocks[at].weights[me]) * float(vector[b * 32 + me]);
    }
    partial[me] = sum;
    barrier();
    for (uint half_width = 16; half_width > 0; half_width >>= 1) {
        if (me < half_width) partial[me] += partial[me + half_width];
        barrier();
    }
    if (me == 0) result[row] = partial[0];
}
