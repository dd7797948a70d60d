#version 460
// Each call of a function has a barrier of its own.
layout(local_size_x = 16) in;
layout(binding = 1) buffer Results { uint results[]; };
void wait() {
    barrier(); // <- divergent-barrier
}
void main() {
    uint i = gl_LocalInvocationIndex;
#ifdef FIXED
    bool is_first = gl_WorkGroupID.x == 0;
#else
    bool is_first = i < 8;
#endif
    if (is_first) { results[i] = 1; wait(); } else { wait(); results[i] = 2; }
}
