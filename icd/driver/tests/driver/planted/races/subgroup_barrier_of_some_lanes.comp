#version 460
// A subgroup barrier orders the active lanes, and no others.
#extension GL_KHR_shader_subgroup_basic : require
layout(local_size_x = 8) in;
layout(binding = 1) buffer Results { uint results[]; };
shared uint tile[8];
void main() {
    uint i = gl_LocalInvocationIndex;
    tile[i] = i; // <- data-race
    if (i < 4) {
        subgroupBarrier();
#ifdef FIXED
        results[i] = tile[3 - i];
#else
        results[i] = tile[7 - i]; // <- data-race
#endif
    }
}
