#version 460
layout(binding = 0) buffer Data { uint data[]; };
void main() {
    data[gl_VertexIndex] = gl_VertexIndex; // <- data-race
    gl_Position = vec4(gl_VertexIndex == 1 ? 3 : -1, gl_VertexIndex == 2 ? 3 : -1, 0, 1);
}
