#version 460
// Neighbouring bytes are different locations, but a vector covers all of its own.
#extension GL_EXT_shader_explicit_arithmetic_types : require
layout(local_size_x = 16) in;
layout(binding = 0) buffer Bytes { uint8_t bytes[]; };
layout(binding = 2) buffer Vectors { uvec4 vectors[]; };
void main() {
    uint i = gl_LocalInvocationIndex;
    if (i == 9) vectors[1] = uvec4(i); // <- data-race
#ifdef FIXED
    bytes[i] = uint8_t(i);
#else
    bytes[i + 1] = uint8_t(i); // <- data-race
#endif
}
