#version 460
layout(local_size_x = 8) in;
layout(binding = 0) buffer Data { uint data[]; };
void main() {
    double table[300];
#ifdef FIXED
    for (uint i = 0; i < 300; i++) table[i] = i;
#else
    for (uint i = 0; i < 299; i++) table[i] = i;
#endif
    double copy[300] = table;
    uint i = gl_LocalInvocationIndex;
    data[i] = uint(copy[i]);
    data[i + 8] = uint(copy[299 - i]); // <- undefined-value
}
