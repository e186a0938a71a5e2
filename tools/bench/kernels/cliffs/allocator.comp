#version 450
// A loop between barriers that now and then takes a block, from its own range or from an atomic counter as in Vello.
layout(local_size_x = 256) in;
layout(binding = 0) readonly buffer A { uint counts[]; };
layout(binding = 1) buffer B { uint sums[]; };
layout(binding = 2) buffer C { uint used; };
shared uint tile[256];
void main() {
    uint i = gl_GlobalInvocationID.x, me = gl_LocalInvocationID.x, at = 0, limit = 64, sum = 0;
    for (uint step = 0; step < 64; step++) {
        tile[me] = counts[i] + step % 3;
        barrier();
        for (uint left = tile[255 - me]; left > 0; left--) {
            if (at + 2 > limit) {
#ifdef AWKWARD
                at = atomicAdd(used, 64);
#else
                at = limit;
#endif
                if (at > 1u << 30) break;
                limit = at + 64;
            }
            at += 2;
            sum += left;
        }
        barrier();
    }
    sums[i] = sum;
}
