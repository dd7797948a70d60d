#version 460
// The source is declared read-only, and is the memory that the target is bound to.
// workgroups: 2 1 1
layout(local_size_x = 8) in;
layout(binding = 0) buffer Data { uint data[]; };
#ifdef FIXED
layout(binding = 1) readonly buffer Source { uint source[]; };
#else
layout(binding = 2) readonly buffer Source { uint source[]; };
#endif
void main() {
    uint i = gl_GlobalInvocationID.x;
    uint next = source[i + 8]; // <- data-race
    data[i] = next + 1; // <- data-race
}
