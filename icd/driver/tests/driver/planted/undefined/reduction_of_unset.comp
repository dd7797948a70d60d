#version 460
#extension GL_KHR_shader_subgroup_arithmetic : require
layout(local_size_x = 8) in;
layout(binding = 0) buffer Data { uint data[]; };
void main() {
    uint i = gl_LocalInvocationIndex, weight;
    if (i != 7) weight = i;
#ifdef FIXED
    else weight = 0;
#endif
    data[i] = subgroupExclusiveAdd(weight);
    uint total = subgroupAdd(weight);
    if (i == 0) data[8] = total; // <- undefined-value
}
