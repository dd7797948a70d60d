#version 460
layout(location = 0) out float fog;
layout(location = 1) flat out uint material;
void main() {
    gl_Position = vec4(gl_VertexIndex == 1 ? 3 : -1, gl_VertexIndex == 2 ? 3 : -1, 0, 1);
    if (gl_VertexIndex == 0) material = 1;
    if (gl_VertexIndex != 2) fog = 0.5;
#ifdef FIXED
    fog = 0.5;
#endif
}
