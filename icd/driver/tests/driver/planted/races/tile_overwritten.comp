#version 460
// The next round's stores overtake this round's loads.
// workgroups: 2 1 1
layout(local_size_x = 32) in;
layout(binding = 0) buffer Data { uint data[]; };
layout(binding = 1) buffer Results { uint results[]; };
shared uint tile[32];
void main() {
    uint i = gl_LocalInvocationIndex, sum = 0;
    for (uint round = 0; round < 3; round++) {
        tile[i] = data[round * 32 + i]; // <- data-race
        barrier();
        for (uint k = 0; k < 32; k++)
            sum += tile[k]; // <- data-race
#ifdef FIXED
        barrier();
#endif
    }
    results[gl_GlobalInvocationID.x] = sum;
}
