#version 460
layout(local_size_x = 32) in;
layout(binding = 1) buffer Results { uint results[]; };
shared uint bins[32];
void main() {
    uint i = gl_LocalInvocationIndex;
    bins[i] = 0; // <- data-race
#ifdef FIXED
    barrier();
#endif
    atomicAdd(bins[i * 7 % 5], 1); // <- data-race
    barrier();
    results[i] = bins[i];
}
