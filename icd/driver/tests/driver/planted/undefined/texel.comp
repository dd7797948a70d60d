#version 460
layout(local_size_x = 8) in;
layout(binding = 0) buffer Data { uint data[]; };
layout(binding = 3, r32ui) uniform uimage2D picture;
void main() {
    uvec4 texel;
    ivec2 at;
    at.x = int(gl_LocalInvocationIndex);
#ifdef FIXED
    at.y = 1, texel.r = 5;
#endif
    imageStore(picture, ivec2(at.x, 0), texel); // <- undefined-value
    data[at.x] = imageLoad(picture, at).r; // <- undefined-value
}
