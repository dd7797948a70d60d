#version 460
layout(triangles) in;
layout(location = 0) in vec2 lifted[];
layout(location = 1) patch in float scale;
void main() {
    gl_Position = mat3x4(gl_in[0].gl_Position, gl_in[1].gl_Position, gl_in[2].gl_Position) * gl_TessCoord;
    gl_Position.x += scale * lifted[0].x;
    gl_Position.y += scale * lifted[1].y; // <- undefined-value
}
