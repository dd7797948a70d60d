#version 460
layout(local_size_x = 8) in;
layout(binding = 0) buffer Data { uint data[]; };
void main() {
    uint i = gl_LocalInvocationIndex;
    bool is_inside;
    if (i != 5) is_inside = i < 3;
#ifdef FIXED
    else is_inside = false;
#endif
    if (is_inside) data[i] = 1; // <- undefined-value
}
