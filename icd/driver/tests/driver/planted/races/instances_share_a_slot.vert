#version 460
// A vertex that several triangles name may be shaded again, which is no race.
// indices: 0 1 2 2 1 900 0 900 1 2 2 0
// instances: 2
layout(binding = 0) buffer Data { uint data[]; };
void main() {
#ifdef FIXED
    data[gl_VertexIndex * 2 + gl_InstanceIndex] = gl_VertexIndex;
#else
    data[gl_VertexIndex] = gl_InstanceIndex; // <- data-race
#endif
    gl_Position = vec4(0);
}
