#version 450
// Marches along a ray, each step waiting for the last: always 32 steps, or until each ray is near the surface.
layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer A { float a[]; };
layout(binding = 1) writeonly buffer B { float b[]; };
void main() {
    uint i = gl_GlobalInvocationID.x;
    precise float t = 0;
    for (uint step = 0; step < 32; step++) {
        precise vec3 p = vec3(a[i] / 7, 0.25, 9 - t);
        precise float gap = sqrt(p.x * p.x + p.y * p.y + p.z * p.z) - 1;
#ifdef AWKWARD
        if (gap < 1e-6) break;
        t += gap / 2;
#else
        t += gap < 1e-6 ? 0 : gap / 2;
#endif
    }
    b[i] = t;
}
