#version 460
// write mask: 7
// blend: by alpha
layout(location = 0) out vec4 color;
void main() {
    vec4 shade;
    shade.rgb = vec3(0.5);
#ifdef FIXED
    shade.a = 1;
#endif
    color = shade; // <- undefined-value
}
