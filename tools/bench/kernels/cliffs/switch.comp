#version 450
// An interpreter whose program uses eight operations: all that it has, or the last of 64.
layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer A { float a[]; };
layout(binding = 1) writeonly buffer B { float b[]; };
#define PAIR(n) \
    case n: y = min(x, y) + (n) % 8; z = sqrt(abs(z + y)) + x; break; \
    case n + 1: x = x * 0.5 + a[i + step]; z = max(z, x) * 0.75 + (n) % 8; break;
#define EIGHT(n) PAIR(n) PAIR(n + 2) PAIR(n + 4) PAIR(n + 6)
void main() {
    uint i = gl_GlobalInvocationID.x;
    float x = a[i], y = 1, z = 2;
    for (uint step = 0; step < 64; step++) {
        switch (int(a[step]) + 56) {
#ifdef AWKWARD
            EIGHT(0) EIGHT(8) EIGHT(16) EIGHT(24) EIGHT(32) EIGHT(40) EIGHT(48)
#endif
            EIGHT(56)
        }
    }
    b[i] = x + y + z;
}
