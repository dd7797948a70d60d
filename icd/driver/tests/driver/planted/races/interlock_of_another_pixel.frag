#version 460
#extension GL_ARB_fragment_shader_interlock : require
layout(pixel_interlock_ordered) in;
layout(binding = 0) coherent buffer Data { uint data[]; };
layout(location = 0) out vec4 color;
void main() {
    color = vec4(1);
    uvec2 at = uvec2(gl_FragCoord.xy);
    beginInvocationInterlockARB();
#ifdef FIXED
    data[at.y * 8 + at.x]++;
#else
    data[at.y]++; // <- data-race
#endif
    endInvocationInterlockARB();
}
