#version 460
layout(vertices = 3) out;
layout(location = 0) in vec2 lift[];
layout(location = 0) out vec2 lifted[];
layout(location = 1) patch out float scale;
void main() {
    gl_out[gl_InvocationID].gl_Position = gl_in[gl_InvocationID].gl_Position;
    lifted[gl_InvocationID] = lift[gl_InvocationID];
    if (gl_InvocationID == 0) {
        scale = 1;
        gl_TessLevelOuter[0] = gl_TessLevelOuter[1] = gl_TessLevelOuter[2] = gl_TessLevelInner[0] = 1;
    }
}
