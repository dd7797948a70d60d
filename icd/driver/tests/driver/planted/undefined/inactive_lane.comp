#version 460
#extension GL_KHR_shader_subgroup_shuffle : require
layout(local_size_x = 8) in;
layout(binding = 0) buffer Data { uint data[]; };
void main() {
    uint i = gl_LocalInvocationIndex;
#ifdef FIXED
    uint neighbour = subgroupShuffleXor(3 * i, 1);
    if (i < 5) {
#else
    if (i < 5) {
        uint neighbour = subgroupShuffleXor(3 * i, 1);
#endif
        data[i] = neighbour; // <- undefined-value
    }
}
