#version 460
// The writer is also the first reader, so only the others' loads conflict with it.
layout(local_size_x = 32) in;
layout(binding = 1) buffer Results { uint results[]; };
shared uint total;
void main() {
    uint i = gl_LocalInvocationIndex;
    if (i == 0) total = 5;
    barrier();
    results[i] = total; // <- data-race
#ifdef FIXED
    barrier();
#endif
    if (i == 0) total = results[0] + 1; // <- data-race
}
