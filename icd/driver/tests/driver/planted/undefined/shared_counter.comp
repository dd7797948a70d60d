#version 460
layout(local_size_x = 16) in;
layout(binding = 0) buffer Data { uint data[]; };
shared uint count;
void main() {
#ifdef FIXED
    if (gl_LocalInvocationIndex == 0) count = 0;
#endif
    barrier();
    uint place = atomicAdd(count, 1);
    data[place] = 1; // <- undefined-value
}
