#version 460
// The last workgroup to finish adds up what all have written. Each must be done before it takes its ticket.
// workgroups: 6 1 1
layout(local_size_x = 16) in;
layout(binding = 0) coherent buffer Data { uint data[]; };
layout(binding = 1) buffer Flags { uint flags[]; };
shared bool is_last;
void main() {
    uint i = gl_LocalInvocationIndex;
    data[gl_GlobalInvocationID.x] = i; // <- data-race
    memoryBarrierBuffer();
#ifdef FIXED
    barrier();
#endif
    if (i == 0) is_last = atomicAdd(flags[0], 1) == gl_NumWorkGroups.x - 1;
    barrier();
    if (is_last) {
        uint sum = 0;
        for (uint group = 0; group < gl_NumWorkGroups.x; group++)
            sum += data[group * 16 + i]; // <- data-race
        flags[1 + i] = sum;
    }
}
