// What the stand-in for the kernel driver shows of the last launch.
#include <stdint.h>

struct launch {
    uint32_t grid[3], workgroup[3];
    uint32_t lds_bytes, scratch_bytes;
    // What the runtime has set aside for each wave.
    uint32_t wave_scratch_bytes;
    uint32_t argument_bytes;
    uint8_t arguments[256];
    const uint8_t *code;
};

extern struct launch last_launch;
