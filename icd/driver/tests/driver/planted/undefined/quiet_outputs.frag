#version 460
// write mask: 3
layout(location = 0) in vec4 partly;
layout(location = 0) out vec4 color;
void main() {
    float unset;
    gl_FragDepth = unset;
    if (gl_FragCoord.x < 2) discard;
    color.rb = partly.xy;
    color.g = 0;
}
