#version 460
// workgroups: 1 1 2
layout(local_size_x = 8) in;
layout(binding = 0) buffer Data { uint data[]; };
void main() {
#ifdef FIXED
    data[gl_WorkGroupID.z * 8 + gl_LocalInvocationIndex] = gl_WorkGroupID.z;
#else
    data[gl_LocalInvocationIndex] = gl_WorkGroupID.z; // <- data-race
#endif
}
