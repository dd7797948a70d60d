#version 460
layout(local_size_x = 8) in;
layout(binding = 0) buffer Data { uint data[]; };
// optimize: on
void main() {
    uint i = gl_LocalInvocationIndex;
    uvec4 parts;
    if (data[64] == 0) parts.x = i;
    if (data[65] == 1) parts.y = 2;
#ifdef FIXED
    else parts.y = 3;
#endif
    data[i] = parts.x;
    data[i + 8] = parts.y; // <- undefined-value
}
