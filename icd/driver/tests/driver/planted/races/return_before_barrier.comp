#version 460
// workgroups: 2 1 1
layout(local_size_x = 64) in;
layout(binding = 1) buffer Results { uint results[]; };
shared uint tile[64];
void main() {
    uint i = gl_LocalInvocationIndex, item = gl_GlobalInvocationID.x;
#ifndef FIXED
    if (item >= 100) return;
#endif
    tile[i] = item;
    barrier(); // <- divergent-barrier
    if (item < 100) results[item] = tile[i / 2];
}
