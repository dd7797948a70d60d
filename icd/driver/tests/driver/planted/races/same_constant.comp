#version 460
// Stores of one constant leave the same result in any order. Equal values that come from data are only luck.
// workgroups: 2 1 1
layout(local_size_x = 16) in;
layout(binding = 0) buffer Data { uint data[]; };
layout(binding = 1) buffer Results { uint results[]; };
void main() {
    if (data[gl_GlobalInvocationID.x] == 0)
#ifdef FIXED
        results[0] = 1;
#else
        results[0] = 1 + data[gl_GlobalInvocationID.x]; // <- data-race
#endif
}
