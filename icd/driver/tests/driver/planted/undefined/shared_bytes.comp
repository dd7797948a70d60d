#version 460
#extension GL_EXT_shader_explicit_arithmetic_types : require
layout(local_size_x = 8) in;
layout(binding = 0) buffer Data { uint data[]; };
shared uint8_t bytes[8];
void main() {
    uint i = gl_LocalInvocationIndex;
    if (i != 6) bytes[i] = uint8_t(i);
#ifdef FIXED
    bytes[i] = uint8_t(i);
#endif
    barrier();
    data[i] = uint(bytes[i | 1]);
    data[i + 8] = uint(bytes[i & 6]); // <- undefined-value
}
