#version 460
// Nothing makes a vertex shader's stores visible to the fragments of its draw.
layout(binding = 0) readonly buffer Data { uint data[]; };
layout(location = 0) out vec4 color;
void main() {
#ifdef FIXED
    color = vec4(data[3]);
#else
    color = vec4(data[2]); // <- data-race
#endif
}
