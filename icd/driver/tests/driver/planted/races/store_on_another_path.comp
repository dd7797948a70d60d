#version 460
// The loads and the store are on paths that part after one barrier and meet before the next.
layout(local_size_x = 32) in;
layout(binding = 1) buffer Results { uint results[]; };
shared uint tile[32];
void main() {
    uint i = gl_LocalInvocationIndex;
    tile[i] = i;
    barrier();
    if (i < 16) {
        results[i] = tile[i + 16]; // <- data-race
#ifndef FIXED
    } else {
#else
    }
    barrier();
    if (i >= 16) {
#endif
        tile[i] = 2 * i; // <- data-race
    }
    barrier();
}
