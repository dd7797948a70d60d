#version 460
// workgroups: 5 1 1
layout(local_size_x = 12) in;
layout(binding = 0) coherent buffer Data { uint data[]; };
layout(binding = 1) buffer Flags { uint flags[]; };
void main() {
    for (bool is_done = false; !is_done;) {
        if (atomicCompSwap(flags[0], 0, 1) == 0) {
            memoryBarrierBuffer();
#ifndef FIXED
            atomicExchange(flags[0], 0);
#endif
            data[0] += gl_GlobalInvocationID.x; // <- data-race
            memoryBarrierBuffer();
#ifdef FIXED
            atomicExchange(flags[0], 0);
#endif
            is_done = true;
        }
    }
}
