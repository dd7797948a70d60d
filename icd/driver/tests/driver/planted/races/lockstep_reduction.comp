#version 460
// The last steps count on lanes running in step, which Vulkan does not promise.
#extension GL_KHR_shader_subgroup_basic : require
layout(local_size_x = 8) in;
layout(binding = 1) buffer Results { uint results[]; };
shared uint sums[8];
void main() {
    uint i = gl_LocalInvocationIndex;
    sums[i] = i;
    barrier();
    for (uint stride = 4; stride > 0; stride /= 2) {
        if (i < stride)
            sums[i] += sums[i + stride]; // <- data-race
#ifdef FIXED
        subgroupBarrier();
#endif
    }
    if (i == 0) results[0] = sums[0];
}
