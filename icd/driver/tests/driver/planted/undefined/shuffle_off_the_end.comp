#version 460
#extension GL_KHR_shader_subgroup_shuffle_relative : require
layout(local_size_x = 8) in;
layout(binding = 0) buffer Data { uint data[]; };
void main() {
    uint i = gl_LocalInvocationIndex, below = subgroupShuffleUp(3 * i, 1);
#ifdef FIXED
    if (gl_SubgroupInvocationID == 0) below = 0;
#endif
    data[i] = below; // <- undefined-value
}
