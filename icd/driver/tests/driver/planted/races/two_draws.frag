#version 460
// commands: 2
layout(binding = 0) buffer Data { uint data[]; };
layout(push_constant) uniform Push { layout(offset = 8) uint command; };
layout(location = 0) out vec4 color;
void main() {
    color = vec4(1);
    uint pixel = uint(gl_FragCoord.y) * 8 + uint(gl_FragCoord.x);
#ifdef FIXED
    data[command * 64 + pixel] = command;
#else
    data[pixel] = command; // <- data-race
#endif
}
