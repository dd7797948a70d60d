#version 460
// A memory barrier makes nobody wait.
layout(local_size_x = 16) in;
layout(binding = 1) buffer Results { uint results[]; };
shared uint tile[16];
void main() {
    uint i = gl_LocalInvocationIndex;
    tile[i] = i; // <- data-race
    memoryBarrierShared();
#ifdef FIXED
    barrier();
#endif
    results[i] = tile[15 - i]; // <- data-race
}
