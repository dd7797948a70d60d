#version 460
layout(location = 0) out vec4 color;
void main() {
#ifdef FIXED
    color = vec4(0);
#endif
    if (gl_FragCoord.x > 6) return;
    color = vec4(1);
} // <- undefined-value
