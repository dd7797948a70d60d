#version 460
layout(local_size_x = 8) in;
layout(binding = 0) buffer Data { uint data[]; };
void divide(uint a, uint b, out uint quotient) {
#ifdef FIXED
    quotient = 0;
#endif
    if (b != 0) quotient = a / b;
}
void main() {
    uint i = gl_LocalInvocationIndex, result = 1;
    divide(12, i, result);
    data[i] = result; // <- undefined-value
}
