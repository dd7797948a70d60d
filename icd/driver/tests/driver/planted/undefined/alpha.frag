#version 460
layout(location = 0) out vec4 color;
void main() {
    float opacity;
#ifdef FIXED
    opacity = 1;
#endif
    color = vec4(0, 0, 0, opacity); // <- undefined-value
    color.rgb = vec3(0.5);
}
