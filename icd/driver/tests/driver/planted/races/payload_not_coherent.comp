#version 460
// workgroups: 2 1 1
layout(local_size_x = 1) in;
layout(binding = 1) buffer Flags { uint flags[]; };
#ifdef FIXED
layout(binding = 0) coherent buffer Data { uint data[]; };
#else
layout(binding = 0) buffer Data { uint data[]; };
#endif
void main() {
    if (gl_WorkGroupID.x == 0) {
        data[0] = 7; // <- data-race
        memoryBarrierBuffer();
        atomicExchange(flags[0], 1);
    } else if (atomicOr(flags[0], 0) == 1) {
        memoryBarrierBuffer();
        data[1] = data[0]; // <- data-race
    }
}
