#version 460
// Publishing within a workgroup, through workgroup memory.
layout(local_size_x = 16) in;
layout(binding = 1) buffer Results { uint results[]; };
shared uint payload, flag;
void main() {
    uint i = gl_LocalInvocationIndex;
    if (i == 0) flag = 0;
    barrier();
    if (i == 2) {
        payload = results[16];
        memoryBarrierShared();
        atomicExchange(flag, 1);
    } else if (atomicOr(flag, 0) == 1) {
        memoryBarrierShared();
        results[i] = payload;
    }
}
