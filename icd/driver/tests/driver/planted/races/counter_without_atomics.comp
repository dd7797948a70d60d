#version 460
// Each workgroup is one invocation, which the driver would otherwise pack into subgroups.
// workgroups: 3 1 1
layout(local_size_x = 1) in;
layout(binding = 0) buffer Data { uint data[]; };
void main() {
#ifdef FIXED
    atomicAdd(data[0], 1);
#else
    data[0]++; // <- data-race
#endif
}
