#version 460
layout(local_size_x = 4) in;
layout(binding = 1) buffer Results { uint results[]; };
void main() {
    uint i = gl_LocalInvocationIndex;
#ifdef FIXED
    for (uint start = 0; start < 10; start += 4) {
#else
    for (uint start = 0; start + i < 10; start += 4) {
#endif
        results[start + i] = i;
        barrier(); // <- divergent-barrier
    }
}
