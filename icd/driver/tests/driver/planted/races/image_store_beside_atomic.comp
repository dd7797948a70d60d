#version 460
layout(local_size_x = 32) in;
layout(binding = 3, r32ui) uniform uimage2D picture;
void main() {
    if (gl_LocalInvocationIndex == 0)
        imageStore(picture, ivec2(3, 5), uvec4(0)); // <- data-race
#ifdef FIXED
    memoryBarrierImage();
#endif
    barrier();
    imageAtomicAdd(picture, ivec2(3, 5), 1); // <- data-race
}
