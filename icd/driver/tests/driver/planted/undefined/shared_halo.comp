#version 460
layout(local_size_x = 16) in;
layout(binding = 0) buffer Data { uint data[]; };
// workgroups: 3 1 1
shared uint tile[18];
void main() {
    uint i = gl_LocalInvocationIndex;
    tile[i + 1] = i;
    if (i == 0) tile[0] = 0;
    if (i == 0 && gl_WorkGroupID.x == 0) tile[17] = 0;
#ifdef FIXED
    if (i == 0) tile[17] = 0;
#endif
    barrier();
    uint sum = tile[i] + tile[i + 1] + tile[i + 2];
    data[gl_GlobalInvocationID.x] = sum; // <- undefined-value
}
