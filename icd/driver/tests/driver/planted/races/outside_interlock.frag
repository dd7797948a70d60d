#version 460
// vertices: 6
// commands: 2
#extension GL_ARB_fragment_shader_interlock : require
layout(pixel_interlock_ordered) in;
layout(binding = 3, r32ui) coherent uniform uimage2D picture;
layout(location = 0) out vec4 color;
void main() {
    color = vec4(1);
    ivec2 at = ivec2(gl_FragCoord.xy);
#ifndef FIXED
    uvec4 old = imageLoad(picture, at); // <- data-race
#endif
    beginInvocationInterlockARB();
#ifdef FIXED
    uvec4 old = imageLoad(picture, at);
#endif
    imageStore(picture, at, old * 3 + 1); // <- data-race
    endInvocationInterlockARB();
}
