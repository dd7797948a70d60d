#version 460
// barrier() orders workgroup memory, and buffers only together with a memory barrier for them.
layout(local_size_x = 32) in;
layout(binding = 0) buffer Data { uint data[]; };
layout(binding = 1) buffer Results { uint results[]; };
void main() {
    uint i = gl_LocalInvocationIndex;
    data[i] = i; // <- data-race
#ifdef FIXED
    memoryBarrierBuffer();
#else
    memoryBarrierImage();
#endif
    barrier();
    results[i] = data[31 - i]; // <- data-race
}
