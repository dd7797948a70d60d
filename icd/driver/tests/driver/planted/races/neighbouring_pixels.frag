#version 460
// Helper invocations, here the demoted ones, would store where their neighbours do.
#extension GL_EXT_demote_to_helper_invocation : require
layout(binding = 0) buffer Data { uint data[]; };
layout(location = 0) out vec4 color;
void main() {
    uvec2 at = uvec2(gl_FragCoord.xy);
#ifdef FIXED
    if (at.x % 2 == 1) demote;
#endif
    data[at.y * 4 + at.x / 2] += at.x; // <- data-race
    color = dFdx(gl_FragCoord);
}
