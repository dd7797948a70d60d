#version 460
#extension GL_KHR_shader_subgroup_basic : require
layout(local_size_x = 16) in;
layout(binding = 1) buffer Results { uint results[]; };
shared uint tile[16];
void main() {
    uint i = gl_LocalInvocationIndex;
    tile[i] = i; // <- data-race
#ifdef FIXED
    barrier();
#else
    subgroupBarrier();
#endif
    results[i] = tile[i ^ 8]; // <- data-race
}
