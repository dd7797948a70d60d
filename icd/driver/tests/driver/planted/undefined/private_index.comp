#version 460
layout(local_size_x = 8) in;
layout(binding = 0) buffer Data { uint data[]; };
uint cursor;
uint next() { return cursor++; }
void main() {
#ifdef FIXED
    cursor = 2 * gl_LocalInvocationIndex;
#endif
    uint at = next();
    data[at] = 1; // <- undefined-value
}
