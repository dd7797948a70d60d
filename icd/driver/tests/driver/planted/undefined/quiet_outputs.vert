#version 460
layout(location = 0) out vec4 partly;
void main() {
    vec4 unset;
    gl_Position = unset;
    gl_Position = vec4(gl_VertexIndex == 1 ? 3 : -1, gl_VertexIndex == 2 ? 3 : -1, 0, 1);
    partly = vec4(1, unset.yzw);
}
