#version 450
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_EXT_shader_8bit_storage : require
// A parser: booleans and narrow integers that go round a loop, which each lane leaves at its own time.
layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer Starts { uint starts[]; };
layout(binding = 1) readonly buffer Text { uint8_t text[]; };
layout(binding = 2) writeonly buffer Summaries { uint summaries[]; };

const uint8_t QUOTE = uint8_t(34), COMMA = uint8_t(44), BACKSLASH = uint8_t(92);

void main() {
    uint line = gl_GlobalInvocationID.x;
    bool quoted = false, escaped = false, broken = false;
    uint8_t previous = COMMA, highest = uint8_t(0);
    uint16_t commas = uint16_t(0);
    for (uint at = starts[line]; at < starts[line + 1]; at++) {
        uint8_t c = text[at];
        if (escaped) {
            escaped = false;
        } else if (c == BACKSLASH) {
            escaped = true;
        } else if (c == QUOTE) {
            if (!quoted && previous != COMMA) {
                broken = true;
                break;
            }
            quoted = !quoted;
        } else if (c == COMMA && !quoted) {
            commas++;
        }
        highest = max(highest, c);
        previous = c;
    }
    summaries[line] = broken || quoted || escaped ? ~0u : uint(commas) << 8 | uint(highest);
}
