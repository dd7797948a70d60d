#version 460
// vertices: 6
layout(vertices = 12) out;
layout(binding = 0) buffer Data { uint data[]; };
layout(binding = 1) buffer Results { uint results[]; };
void main() {
    uint first = gl_PrimitiveID * 12;
    data[first + gl_InvocationID] = gl_InvocationID; // <- data-race
    memoryBarrierBuffer();
#ifdef FIXED
    barrier();
#endif
    results[first + gl_InvocationID] = data[first + 11 - gl_InvocationID]; // <- data-race
    gl_TessLevelOuter[gl_InvocationID % 4] = 0;
}
