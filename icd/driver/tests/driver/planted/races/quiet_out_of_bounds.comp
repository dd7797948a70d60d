#version 460
// Stores that are dropped reach no memory.
// workgroups: 2 1 1
layout(local_size_x = 16) in;
layout(binding = 0) buffer Data { uint data[]; };
layout(binding = 3, r32ui) uniform uimage2D picture;
void main() {
    data[4096 + gl_LocalInvocationIndex / 2] = gl_LocalInvocationIndex;
    imageStore(picture, ivec2(-1, 0), uvec4(gl_LocalInvocationIndex));
}
