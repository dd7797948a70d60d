#version 460
layout(local_size_x = 8) in;
layout(binding = 0) buffer Data { uint data[]; };
void main() {
    uint limit;
#ifdef FIXED
    limit = 1;
#endif
    bool both = limit > 0 && data[8 + gl_LocalInvocationIndex] == 0;
    if (both) data[gl_LocalInvocationIndex] = 1; // <- undefined-value
}
