#version 460
// Volatile makes no access atomic.
// workgroups: 2 1 1
layout(local_size_x = 1) in;
layout(binding = 1) buffer Results { uint results[]; };
layout(binding = 0) volatile buffer Flag { uint flag; };
void main() {
    if (gl_WorkGroupID.x == 0) atomicExchange(flag, 1); // <- data-race
#ifdef FIXED
    else results[0] = atomicOr(flag, 0);
#else
    else results[0] = flag; // <- data-race
#endif
}
