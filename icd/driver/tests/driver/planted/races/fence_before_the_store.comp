#version 460
// A memory barrier that does not adjoin the control barrier covers only what its invocation did before it.
layout(local_size_x = 32) in;
layout(binding = 0) buffer Data { uint data[]; };
layout(binding = 1) buffer Results { uint results[]; };
void main() {
    uint i = gl_LocalInvocationIndex;
    if (i == 20) {
        memoryBarrierBuffer();
        data[0] = i; // <- data-race
#ifdef FIXED
        memoryBarrierBuffer();
#endif
    }
    barrier();
    results[i] = data[0]; // <- data-race
}
