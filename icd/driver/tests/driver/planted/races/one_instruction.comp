#version 460
// Two lanes store to one word at once.
layout(local_size_x = 8) in;
layout(binding = 0) buffer Data { uint data[]; };
void main() {
    uint i = gl_LocalInvocationIndex;
#ifdef FIXED
    data[i] = i;
#else
    data[min(i, 6)] = i; // <- data-race
#endif
}
