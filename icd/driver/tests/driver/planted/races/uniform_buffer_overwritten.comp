#version 460
layout(local_size_x = 16) in;
layout(binding = 0) buffer Data { uint data[]; };
layout(binding = 7) uniform Settings { uint scale; };
void main() {
    uint i = gl_LocalInvocationIndex;
    uint value = i * scale; // <- data-race
#ifdef FIXED
    data[4 + i] = value;
#else
    data[i] = value; // <- data-race
#endif
}
