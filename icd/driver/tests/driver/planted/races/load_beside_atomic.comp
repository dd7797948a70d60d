#version 460
// The driver would otherwise keep these additions apart until the dispatch ends.
// workgroups: 4 1 1
layout(local_size_x = 64) in;
layout(binding = 0) buffer Data { uint data[]; };
layout(binding = 1) buffer Results { uint results[]; };
void main() {
    uint i = gl_GlobalInvocationID.x;
    atomicAdd(data[i % 4], 1); // <- data-race
#ifdef FIXED
    results[i] = data[4];
#else
    results[i] = data[3]; // <- data-race
#endif
}
