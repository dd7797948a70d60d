#version 460
layout(local_size_x = 64) in;
layout(binding = 1) buffer Results { uint results[]; };
shared uint tile[64];
void main() {
    uint i = gl_LocalInvocationIndex;
    tile[i] = i; // <- data-race
#ifdef FIXED
    barrier();
#endif
    results[i] = tile[(i + 1) % 64]; // <- data-race
}
