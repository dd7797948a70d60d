#version 460
layout(location = 0) out vec4 color;
void main() {
    float x = gl_FragCoord.x * gl_FragCoord.y, slope = 0;
#ifdef FIXED
    slope = dFdx(x);
#else
    if (gl_FragCoord.x > 3) slope = dFdx(x);
#endif
    color = vec4(slope); // <- undefined-value
}
