#version 460
layout(local_size_x = 8) in;
layout(binding = 0) buffer Data { uint data[]; };
layout(binding = 6, r32ui) uniform uimageBuffer texels;
void main() {
    uint i = gl_LocalInvocationIndex;
    uint value = imageLoad(texels, int(i)).x; // <- data-race
#ifdef FIXED
    data[i] = value + 1;
#else
    data[i + 1] = value + 1; // <- data-race
#endif
}
