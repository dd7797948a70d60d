#version 460
// Two triangles cover each pixel.
// vertices: 6
layout(binding = 3, r32ui) uniform uimage2D picture;
layout(location = 0) out vec4 color;
void main() {
    color = vec4(1);
    ivec2 at = ivec2(gl_FragCoord.xy);
#ifdef FIXED
    imageAtomicMax(picture, at, uint(gl_FragCoord.x));
#else
    imageStore(picture, at, uvec4(gl_FragCoord.x)); // <- data-race
#endif
}
