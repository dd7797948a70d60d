#version 460
#pragma use_vulkan_memory_model
#extension GL_KHR_memory_scope_semantics : require
layout(local_size_x = 16) in;
layout(binding = 1) buffer Results { uint results[]; };
shared uint tile[16];
void main() {
    uint i = gl_LocalInvocationIndex;
    tile[i] = i; // <- data-race
    controlBarrier(gl_ScopeWorkgroup, gl_ScopeWorkgroup, gl_StorageSemanticsShared, gl_SemanticsRelease);
    results[i] = 0;
#ifdef FIXED
    memoryBarrier(gl_ScopeWorkgroup, gl_StorageSemanticsShared, gl_SemanticsAcquire);
#endif
    results[i] = tile[15 - i]; // <- data-race
}
