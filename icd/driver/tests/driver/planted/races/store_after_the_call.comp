#version 460
// The function's barrier protects its load from earlier stores, but not from the caller's next one.
layout(local_size_x = 32) in;
layout(binding = 1) buffer Results { uint results[]; };
shared uint tile[32];
uint neighbour(uint i) {
    barrier();
    uint value = tile[31 - i]; // <- data-race
#ifdef FIXED
    barrier();
#endif
    return value;
}
void main() {
    uint i = gl_LocalInvocationIndex;
    tile[i] = i;
    results[i] = neighbour(i);
    tile[i] = 2 * i; // <- data-race
}
