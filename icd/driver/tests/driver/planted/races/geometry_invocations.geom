#version 460
// vertices: 6
layout(triangles, invocations = 2) in;
layout(triangle_strip, max_vertices = 3) out;
layout(binding = 0) buffer Data { uint data[]; };
void main() {
#ifdef FIXED
    data[gl_PrimitiveIDIn * 2 + gl_InvocationID] = gl_InvocationID;
#else
    data[gl_PrimitiveIDIn] = gl_InvocationID; // <- data-race
#endif
}
