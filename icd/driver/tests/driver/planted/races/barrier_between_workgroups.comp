#version 460
// No barrier reaches another workgroup.
// workgroups: 2 1 1
layout(local_size_x = 16) in;
layout(binding = 0) coherent buffer Data { uint data[]; };
layout(binding = 1) buffer Results { uint results[]; };
void main() {
    uint i = gl_GlobalInvocationID.x;
    data[i] = i; // <- data-race
    memoryBarrierBuffer();
    barrier();
#ifdef FIXED
    results[i] = data[i ^ 8];
#else
    results[i] = data[i ^ 16]; // <- data-race
#endif
}
