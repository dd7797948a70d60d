#version 460
layout(location = 0) out vec2 lift;
void main() {
    gl_Position = vec4(gl_VertexIndex == 1 ? 3 : -1, gl_VertexIndex == 2 ? 3 : -1, 0, 1);
    lift.x = 0;
#ifdef FIXED
    lift.y = 0;
#endif
}
