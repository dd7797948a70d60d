#version 460
void main() {
    vec4 corner;
    corner.xyz = vec3(gl_VertexIndex, 0, 0);
#ifdef FIXED
    corner.w = 1;
#endif
    gl_Position = corner; // <- undefined-value
}
