#version 460
layout(local_size_x = 8) in;
layout(binding = 0) buffer Data { uint data[]; };
void main() {
    float sum;
#ifdef FIXED
    sum = 0;
#endif
    for (uint i = 0; i < data[0] + 4; i++) sum += float(i);
    float half_of_it = sum / 2;
    data[1 + gl_LocalInvocationIndex] = uint(half_of_it); // <- undefined-value
}
